{% from "ledger/records.sql" import of_source with context %}

{% macro get() %}select * from pipeline_watermarks where {{ of_source() }}{% endmacro %}

{% macro delete() %}delete from pipeline_watermarks where {{ of_source() }}{% endmacro %}
