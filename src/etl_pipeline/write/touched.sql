{% from "databases/database.sql" import all_as_text, same with context %}
{% set key, table = this.key | names, this.table | name %}

{% macro written_by(run_id) %}t._pipeline_run_id = {{ bind(run_id) }}{% endmacro %}

{% macro kept_for(log, run_id) %}select {{ key }} from {{ log | name }} where _changed_by = {{ bind(run_id) }}{% endmacro %}

{% macro stored(condition) %}select {{ key }}, 1 = 1 as _was_stored from {{ table }} t where {{ sql(condition) }}{% endmacro %}

{% macro coming(rows) %}
select {{ key }}, exists (select 1 from {{ table }} t where {{ same(this.key, "t", "s") }}) as _was_stored from ({{ sql(rows) }}) s
{% endmacro %}

{% macro insert(keys) %}insert into {{ this.name }} {{ sql(keys) }}{% endmacro %}

{% macro deletes(types) %}select {{ all_as_text(types, "t") }} from (select distinct {{ key }} from {{ this.name }} where _was_stored) t{% endmacro %}

{% macro rows(types) %}select {{ all_as_text(types, "t") }} from {{ table }} t where ({{ key }}) in (select {{ key }} from {{ this.name }}){% endmacro %}
