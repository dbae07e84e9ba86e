{% from "databases/database.sql" import foreign_key with context %}

{% macro oid(table) %}to_regclass({{ bind(table | name) }}){% endmacro %}

{# Keys are compared as text in the quarantine, so their text must not depend on who connects.
   The keepalives free the lock of a machine that has vanished in two minutes, and not in two hours.
   A lock_timeout that the role or the server sets is kept. #}
{% macro configure_session(lock_timeout) %}
select set_config(name, value, false) from (values
    ('TimeZone', 'UTC'), ('DateStyle', 'ISO, YMD'), ('client_encoding', 'UTF8'), ('extra_float_digits', '1'),
    ('standard_conforming_strings', 'on'), ('idle_in_transaction_session_timeout', '0'), ('jit', 'off'),
    ('IntervalStyle', 'postgres'), ('bytea_output', 'hex'),
    ('tcp_keepalives_idle', '60'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '6'),
    ('lock_timeout', coalesce(nullif(current_setting('lock_timeout'), '0'), {{ bind(lock_timeout) }}))
    {% if db.schema %}, ('search_path', {{ bind([db.schema, db.ledger_schema] | select | names) }}){% endif %}
) settings (name, value)
{% endmacro %}

{% macro swap_lock_timeout(lock_timeout) %}
select usual from (select current_setting('lock_timeout') as usual offset 0) earlier
where set_config('lock_timeout', {{ bind(lock_timeout) }}, true) is not null
{% endmacro %}

{% macro widen_search_path() %}
select ours from (select setting as ours, reset_val from pg_settings where name = 'search_path' offset 0) earlier
where set_config('search_path', concat_ws(', ', nullif(ours, ''), nullif(reset_val, '')), true) is not null
{% endmacro %}

{% macro swap_search_path(schemas) %}
select usual from (select current_setting('search_path') as usual offset 0) earlier
where set_config('search_path', {{ bind(schemas | names) }}, true) is not null
{% endmacro %}

{% macro set_search_path(path) %}select set_config('search_path', {{ bind(path) }}, true){% endmacro %}

{% macro advisory(action, number) %}select pg_advisory_{{ action }}(cast({{ bind(number) }} as bigint)){% endmacro %}

{% macro lock_table(table) %}lock table {{ table | name }} in access exclusive mode{% endmacro %}

{% macro default_schemas(of_ledger) %}
select current_schema(), (
    select name from unnest(current_schemas(false)) with ordinality path (name, place)
    where name <> {{ bind(of_ledger) }} and to_regclass(quote_ident(name) || '._pipeline_schemas') is null order by place limit 1
)
{% endmacro %}

{% macro schema_of(table) %}coalesce(cast({{ bind(db.schema_of(table)) }} as name), current_schema()){% endmacro %}

{% macro named(table) %}
select c.oid from pg_class c join pg_namespace n on n.oid = c.relnamespace
where c.relname = {{ bind(table) }} and n.nspname = {{ schema_of(table) }}
{% endmacro %}

{% macro has_table(table) %}select exists ({{ named(table) }}){% endmacro %}

{# Before version 14, a range of pages is found by reading them all. #}
{% macro size_if_plain(table) %}
select pg_relation_size(oid) / cast(current_setting('block_size') as integer) as pages, pg_relation_size(oid) as bytes
from pg_class c
where oid = {{ oid(table) }} and cast(current_setting('server_version_num') as integer) >= 140000
  and relkind = 'r' and not (relhastriggers or relhasrules or relrowsecurity or relhassubclass) and relchecks = 0
  and not exists (select 1 from pg_index where indrelid = c.oid and not indisprimary and (indisunique or indisexclusion))
  and not exists (
      select 1 from pg_attribute left join pg_collation l on l.oid = attcollation
      where attrelid = c.oid and attnum > 0 and (not l.collisdeterministic or attnotnull and not exists (
          select 1 from pg_index where indrelid = c.oid and indisprimary and attnum = any(indkey)
      ))
  )
{% endmacro %}

{% macro referring_tables(table) %}
select distinct cast(cast(conrelid as regclass) as text) from pg_constraint where contype = 'f' and confrelid = {{ oid(table) }}
{% endmacro %}

{# The statistics hold sample values too. #}
{% macro vacuum(table) %}vacuum (analyze) {{ table | name }}{% endmacro %}

{# Each with its type and collation, as PostgreSQL spells them. #}
{% macro columns_with_statistics(table) %}
select a.attname, concat_ws(' collate ', format_type(atttypid, atttypmod), cast(nullif(attcollation, 0) as regcollation))
from pg_attribute a join pg_stats s on s.attname = a.attname
where a.attrelid = {{ oid(table) }} and s.tablename = {{ bind(table) }} and s.schemaname = {{ schema_of(table) }}
{% endmacro %}

{% macro restate_type(table, column, kind) %}alter table {{ table | name }} alter column {{ column | name }} type {{ kind }}{% endmacro %}

{% macro is_temporary(table) %}select relpersistence = 't' from pg_class where oid = {{ oid(table) }}{% endmacro %}

{% macro temporary_copy(table, schema, with_rows) %}
{% set original = schema | name ~ "." ~ table | name %}
create temporary table {{ table | name }} (like {{ original }} including all excluding generated excluding identity);
{% if with_rows %}insert into {{ table | name }} select * from {{ original }}{% endif %}
{% endmacro %}

{# A published table refuses updates and deletes unless something identifies its rows to the subscribers. #}
{% macro lacks_replica_identity(table) %}
select exists (
    select 1 from pg_class c
    where oid = {{ oid(table) }} and relreplident = 'd' and relpersistence = 'p'
      and not exists (select 1 from pg_index where indrelid = c.oid and indisprimary)
      and exists (select 1 from pg_publication_tables where schemaname = {{ schema_of(table) }} and tablename = c.relname)
)
{% endmacro %}

{% macro set_replica_identity(table) %}alter table {{ table | name }} replica identity full{% endmacro %}

{% macro copy_in(table, columns) %}copy {{ table | name }} ({{ columns | names }}) from stdin (format binary){% endmacro %}

{% macro analyze(table, columns) %}analyze {{ table | name }} ({{ columns | names }}){% endmacro %}

{% macro find_columns(table) %}
select attname, format_type(atttypid, atttypmod), attnotnull from pg_attribute
where attrelid = {{ oid(table) }} and attnum > 0 and not attisdropped order by attnum
{% endmacro %}

{# A domain counts as the type that it is made from. #}
{% macro describe(table) %}
select attname, format_type(t.oid, greatest(atttypmod, d.typtypmod)), t.typname, format_type(t.oid, -1), attnotnull or d.typnotnull,
    (select array_agg(cast(enumlabel as text)) from pg_enum where enumtypid = t.oid)
from pg_attribute join pg_type d on d.oid = atttypid join pg_type t on t.oid = coalesce(nullif(d.typbasetype, 0), d.oid)
where attrelid = {{ oid(table) }} and attnum > 0 and not attisdropped and attgenerated = '' order by attnum
{% endmacro %}

{# A numeric of no stated size keeps the zeros that it is given. #}
{% macro retype(table, columns) %}
alter table {{ table | name }} {% for column in columns %}
alter column {{ column.name | name }} type {{ column.cast_to }}
using {{ "trim_scale" if column.cast_to == "numeric" and column.type.is_number }}(cast({{ column.name | name }} as {{ column.cast_to }})){{ "," if not loop.last }}
{% endfor %}
{% endmacro %}

{% macro is_view(table) %}select relkind in ('v', 'm') from pg_class where oid = {{ oid(table) }}{% endmacro %}

{% macro fits_partitions(table, key) %}
select not exists (
    select 1 from pg_partitioned_table, unnest(partattrs) as part (number) left join pg_attribute on attrelid = {{ oid(table) }} and attnum = number
    where partrelid = {{ oid(table) }} and not coalesce(attname = any({{ bind(key | list) }}), false)
)
{% endmacro %}

{% macro has_unique_index(table, columns) %}
select exists (
    select 1 from pg_index where indrelid = {{ oid(table) }} and indisunique and indimmediate and indisvalid and indpred is null
      and indnkeyatts = {{ columns | length }} and indnkeyatts = (
          select count(*) from pg_attribute
          where attrelid = indrelid and attnum = any(indkey[0:indnkeyatts - 1]) and attname = any({{ bind(columns | list) }})
      )
)
{% endmacro %}

{# The primary key, and the foreign keys that we named. #}
{% macro find_constraints(table) %}
select conname, contype, array(select attname from pg_attribute where attrelid = conrelid and attnum = any(conkey))
from pg_constraint where conrelid = {{ oid(table) }} and (contype = 'p' or contype = 'f' and conname ~ '_[0-9a-f]{8}$')
{% endmacro %}

{# Not if a view uses the column. #}
{% macro can_retype(table, column) %}
select not exists (
    select 1 from pg_depend d join pg_attribute a on a.attrelid = d.refobjid and a.attnum = d.refobjsubid
    where d.classid = cast('pg_rewrite' as regclass) and a.attname = {{ bind(column) }} and d.refobjid in ({{ named(table) }})
)
{% endmacro %}

{% macro alterations(table, definition, columns, constraints) %}
{% set alter = "alter table " ~ table | name %}
{% set has_key = constraints | selectattr(1, "eq", "p") | sum(2, start=[]) | sort == definition.key | sort %}
{% for constraint, kind, _ in constraints if kind == "f" or not has_key %}{{ alter }} drop constraint {{ constraint | name }};
{% endfor %}
{% for column in columns if column not in definition.columns %}{{ alter }} drop column {{ column | name }};
{% endfor %}
{% for column, kind in definition.columns.items() %}
    {% set stored, was_required = columns.get(column, (none, false)) %}
    {% set is_required = column in definition.key or column in definition.not_null %}
    {% if not stored %}{{ alter }} add column {{ column | name }} {{ kind }};
    {% elif kind != stored %}{{ alter }} alter column {{ column | name }} type {{ kind }} using cast(cast({{ column | name }} as text) as {{ kind }});
    {% endif %}
    {% if is_required != was_required %}{{ alter }} alter column {{ column | name }} {{ "set" if is_required else "drop" }} not null;
    {% endif %}
{% endfor %}
{% if definition.key and not has_key %}{{ alter }} add primary key ({{ definition.key | names }});
{% endif %}
{% for link in definition.foreign_keys if not db.is_dry_run %}{{ alter }} add {{ foreign_key(table, link) }};
{% endfor %}
{% endmacro %}
