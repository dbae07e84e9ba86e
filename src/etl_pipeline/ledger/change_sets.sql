{% from "ledger/records.sql" import of_source with context %}

{% macro of_table(table) %}{{ of_source() }} and table_name = {{ bind(table) }}{% endmacro %}

{% macro all(table) %}select content from _pipeline_change_sets where {{ of_table(table) }} order by number{% endmacro %}

{% macro drop_before(table, number) %}delete from _pipeline_change_sets where {{ of_table(table) }} and number < {{ bind(number) }}{% endmacro %}

{% macro latest(table) %}select max(number) from _pipeline_change_sets where {{ of_table(table) }}{% endmacro %}

{% macro positions(table) %}select destination, address, change_set, run_id, error from pipeline_deliveries where {{ of_table(table) }}{% endmacro %}

{% macro forget(records, table) %}delete from {{ records | name }} where {{ of_table(table) }}{% endmacro %}

{% macro ledger_began() %}select applied_at from pipeline_format order by version limit 1{% endmacro %}
