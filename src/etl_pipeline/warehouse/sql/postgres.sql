{% from "table.sql" import foreign_key with context %}

{# Keys are compared as text in the quarantine, so their text must not depend on who connects.
   The keepalives set the lock of a machine that has vanished free in two minutes, and not in two hours. #}
{% macro configure_session() %}
select set_config('TimeZone', 'UTC', false),
       set_config('DateStyle', 'ISO, YMD', false),
       set_config('client_encoding', 'UTF8', false),
       set_config('standard_conforming_strings', 'on', false),
       set_config('extra_float_digits', '1', false),
       set_config('tcp_keepalives_idle', '60', false),
       set_config('tcp_keepalives_interval', '10', false),
       set_config('tcp_keepalives_count', '6', false),
       set_config('idle_in_transaction_session_timeout', '0', false),
       set_config('jit', 'off', false)
       {% if the.schema %}, set_config('search_path', {{ bind(the.schema | lower | name) }}, false){% endif %}
{% endmacro %}

{% macro find_schema() %}
select 1 from pg_namespace where nspname = {{ bind(the.schema | lower) }}
{% endmacro %}

{% macro current_schema() %}select current_schema(){% endmacro %}

{% macro create_schema() %}
create schema {{ the.schema | lower | name }}
{% endmacro %}

{% macro find_table() %}
select 1 from pg_class c join pg_namespace n on n.oid = c.relnamespace
where c.relname = {{ bind(the.table) }} and n.nspname = current_schema()
{% endmacro %}

{% macro copy() %}
copy {{ the.table | name }} ({{ the.columns | names }}) from stdin (format binary)
{% endmacro %}

{% macro lock() %}
select pg_advisory_lock(cast({{ bind(the.number) }} as bigint))
{% endmacro %}

{% macro try_lock() %}
select pg_try_advisory_lock(cast({{ bind(the.number) }} as bigint))
{% endmacro %}

{% macro unlock() %}
select pg_advisory_unlock(cast({{ bind(the.number) }} as bigint))
{% endmacro %}

{% macro find_constraints() %}
select conname, contype, array(select attname from pg_attribute where attrelid = conrelid and attnum = any(conkey))
from pg_constraint where conrelid = to_regclass({{ bind(the.table | name) }})
{% endmacro %}

{% macro find_columns() %}
select attname, format_type(atttypid, atttypmod), attnotnull from pg_attribute
where attrelid = to_regclass({{ bind(the.table | name) }}) and attnum > 0 and not attisdropped
order by attnum
{% endmacro %}

{% macro find_views() %}
select 1 from pg_depend d join pg_attribute a on a.attrelid = d.refobjid and a.attnum = d.refobjsubid
where d.classid = cast('pg_rewrite' as regclass) and a.attname = {{ bind(the.column) }}
  and d.refobjid = to_regclass({{ bind(the.table | name) }})
{% endmacro %}

{% macro reshape() %}
{% set alter = "alter table " ~ the.table | name %}
{% set shape = the.shape %}
{% for link in the.links %}{{ alter }} drop constraint {{ link | name }};
{% endfor %}
{% if the.key_name and not the.has_key %}{{ alter }} drop constraint {{ the.key_name | name }};
{% endif %}
{% for column in the.types if column not in shape.columns %}{{ alter }} drop column {{ column | name }};
{% endfor %}
{% for column, type in shape.columns.items() %}
    {% set is_required = column in shape.key or column in shape.not_null %}
    {% if column not in the.types %}{{ alter }} add column {{ column | name }} {{ type }};
    {% elif type != the.types[column] %}{{ alter }} alter column {{ column | name }} type {{ type }} using cast(cast({{ column | name }} as text) as {{ type }});
    {% endif %}
    {% if is_required != (column in the.required) %}{{ alter }} alter column {{ column | name }} {{ "set" if is_required else "drop" }} not null;
    {% endif %}
{% endfor %}
{% if shape.key and not the.has_key %}{{ alter }} add primary key ({{ shape.key | names }});
{% endif %}
{% for link in shape.links %}{{ alter }} add {{ foreign_key(link) }};
{% endfor %}
{% endmacro %}

{% macro analyze() %}
analyze {{ the.table | name }} ({{ the.columns | names }})
{% endmacro %}
