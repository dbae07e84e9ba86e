{% from "ledger/records.sql" import of_source with context %}

{% macro get() %}select * from _pipeline_outages where {{ of_source() }}{% endmacro %}

{% macro clear() %}delete from _pipeline_outages where {{ of_source() }}{% endmacro %}
