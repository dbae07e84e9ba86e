{# Keys are compared as text in the quarantine, so their text must not depend on who connects. #}
{% macro configure_session() %}
select set_config('TimeZone', 'UTC', false),
       set_config('DateStyle', 'ISO, YMD', false),
       set_config('client_encoding', 'UTF8', false),
       set_config('extra_float_digits', '1', false),
       set_config('jit', 'off', false)
       {% if the.schema %}, set_config('search_path', {{ bind(the.schema | lower | name) }}, false){% endif %}
{% endmacro %}

{% macro find_schema() %}
select 1 from pg_namespace where nspname = {{ bind(the.schema | lower) }}
{% endmacro %}

{% macro create_schema() %}
create schema {{ the.schema | lower | name }}
{% endmacro %}

{% macro find_table() %}
select 1 from pg_class c join pg_namespace n on n.oid = c.relnamespace
where c.relname = {{ bind(the.table) }} and n.nspname = current_schema()
{% endmacro %}

{% macro copy() %}
copy {{ the.table | name }} ({{ the.columns | names }}) from stdin (format csv)
{% endmacro %}

{% macro lock() %}
select pg_advisory_lock(cast({{ bind(the.number) }} as bigint))
{% endmacro %}

{% macro unlock() %}
select pg_advisory_unlock(cast({{ bind(the.number) }} as bigint))
{% endmacro %}

{% macro find_key() %}
select conname from pg_constraint where conrelid = to_regclass({{ bind(the.table | name) }}) and contype = 'p'
{% endmacro %}

{% macro find_columns() %}
select attname, format_type(atttypid, atttypmod), attnotnull from pg_attribute
where attrelid = to_regclass({{ bind(the.table | name) }}) and attnum > 0 and not attisdropped
{% endmacro %}

{% macro drop_constraint() %}
alter table {{ the.table | name }} drop constraint {{ the.constraint | name }}
{% endmacro %}

{% macro change_type() %}
alter table {{ the.table | name }} alter column {{ the.column | name }} type {{ db.sql_type(the.type) }} using null
{% endmacro %}

{% macro allow_null() %}
alter table {{ the.table | name }} alter column {{ the.column | name }} drop not null
{% endmacro %}

{% macro analyze() %}
analyze {{ the.table | name }} ({{ the.columns | names }})
{% endmacro %}

{% macro set_defaults() %}
alter table {{ the.table | name }}
{% for column, literal in the.defaults.items() %}
    alter column {{ column | name }} set default {{ literal }}{{ "," if not loop.last }}
{% endfor %}
{% endmacro %}
