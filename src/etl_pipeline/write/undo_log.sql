{% set table, log = this.table | name, this.name | name %}

{# A row that the run wrote itself, in an earlier batch, is not what it found. #}
{% macro copy(condition, run_id, columns) %}
insert into {{ log }} (_changed_by, {{ columns | names }}) select {{ bind(run_id) }}, {{ columns | names }} from {{ table }} t
where {{ sql(condition) }} and coalesce(_pipeline_run_id, '') <> {{ bind(run_id) }}
{% endmacro %}

{% macro put_back(run_id, columns, kept, key) %}
insert into {{ table }} ({{ kept | names }}) {{ db.overriding }} select {{ kept | names }} from {{ log }} where _changed_by = {{ bind(run_id) }}
{% for column in columns if key and column not in key %}
{{ "on conflict (" ~ key | names ~ ") do update set" if loop.first else "," }}
{{ column | name }} = {{ "excluded." ~ column | name if column in kept else "null" }}
{% endfor %}
{% endmacro %}

{% macro delete_written(run_id) %}delete from {{ table }} where _pipeline_run_id = {{ bind(run_id) }}{% endmacro %}

{% macro delete_kept(run_id) %}delete from {{ log }} where _changed_by = {{ bind(run_id) }}{% endmacro %}

{% macro changers(run_id) %}select distinct _changed_by from {{ log }} where _pipeline_run_id = {{ bind(run_id) }}{% endmacro %}
