{% from "databases/database.sql" import same with context %}
{% set table, log = this.table | name, this.name | name %}

{# A row that the run wrote itself, in an earlier batch, is not what it found. #}
{% macro copy(condition, run_id, columns) %}
insert into {{ log }} (_changed_by, {{ columns | names }}) select {{ bind(run_id) }}, {{ columns | names }} from {{ table }} t
where {{ sql(condition) }} and coalesce(_pipeline_run_id, '') <> {{ bind(run_id) }}
{% endmacro %}

{% macro update_back(run_id, columns, kept, key) %}
update {{ table }} as t set {% for column in columns if column not in key %}
{{ column | name }} = {{ "k." ~ column | name if column in kept else "null" }}{{ "," if not loop.last }}
{% endfor %}
from {{ log }} k where k._changed_by = {{ bind(run_id) }} and {{ same(key, "t", "k") }}
{% endmacro %}

{% macro insert_back(run_id, kept, key) %}
insert into {{ table }} ({{ kept | names }}) {{ db.overriding }} select {{ kept | names }} from {{ log }} k where _changed_by = {{ bind(run_id) }}
{% if key %}and not exists (select 1 from {{ table }} t where {{ same(key, "t", "k") }}){% endif %}
{% endmacro %}

{% macro delete_written(run_id) %}delete from {{ table }} where _pipeline_run_id = {{ bind(run_id) }}{% endmacro %}

{% macro delete_kept(run_id) %}delete from {{ log }} where _changed_by = {{ bind(run_id) }}{% endmacro %}

{% macro changers(run_id) %}select distinct _changed_by from {{ log }} where _pipeline_run_id = {{ bind(run_id) }}{% endmacro %}

{% macro has_kept(run_id) %}select exists (select 1 from {{ log }} where _changed_by = {{ bind(run_id) }}){% endmacro %}
