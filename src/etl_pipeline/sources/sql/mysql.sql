{% macro table_names() %}
select table_schema, table_name from information_schema.tables
where table_schema = database() and table_type in ('BASE TABLE', 'SYSTEM VERSIONED') order by table_name
{% endmacro %}

{# With no primary key, a unique index on columns that cannot be null counts as one. #}
{% macro key_columns() %}
select table_name, column_name from information_schema.columns
where table_schema = database() and column_key = 'PRI' order by ordinal_position
{% endmacro %}

{% macro copies() %}
select table_name from information_schema.columns where table_schema = database() and column_name = '_pipeline_run_id'
{% endmacro %}

{% macro column_names(table) %}
select column_name from information_schema.columns
where table_schema = database() and table_name = {{ bind(table) }} order by ordinal_position
{% endmacro %}

{% macro checks(table) %}
select replace(check_clause, '"', '`') from information_schema.check_constraints where constraint_schema = database() and table_name = {{ bind(table) }}
{% endmacro %}
