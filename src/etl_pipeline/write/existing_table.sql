{% from "databases/database.sql" import any_null with context %}
{% set table, key = this.name | name, this.source.key %}

{% macro count_keyless() %}select count(*) from {{ table }} where {{ any_null(key) }}{% endmacro %}

{% macro repeated_keys() %}select {{ key | names }} from {{ table }} group by {{ key | names }} having count(*) > 1 order by {{ key | names }} limit 5{% endmacro %}

{% macro greatest(column, until) %}
select max({{ column | name }}) from {{ table }} {% if until %}where {{ db.sortable_time.format(column | name) }} <= {{ db.sortable_time.format(bind(until)) }}{% endif %}
{% endmacro %}

{% macro forget_lineage() %}
update {{ table }} set _row_hash = null, _pipeline_run_id = null where _row_hash is not null or _pipeline_run_id is not null
{% endmacro %}
