{% macro number(position) %}cast({{ position }} - cast('0/0' as pg_lsn) as bigint){% endmacro %}

{% macro lsn(number) %}cast('{{ "%X/%X" | format(number // 2**32, number % 2**32) }}' as pg_lsn){% endmacro %}

{# Amazon RDS gives the right to replicate by a role. #}
{% macro find_server() %}
select quote_ident(current_database()) as name, quote_ident(current_user) as login, current_setting('wal_level') as wal_level,
    pg_is_in_recovery() as is_standby, has_database_privilege(current_database(), 'create') as may_create,
    exists (
        select 1 from pg_roles where rolname = current_user and (rolsuper or rolreplication)
            or rolname = 'rds_replication' and pg_has_role(oid, 'member')
    ) as may_replicate,
    cast(current_setting('max_replication_slots') as integer) - (select count(*) from pg_replication_slots) as free_slots
{% endmacro %}

{% macro find_slot() %}
select coalesce({{ number("confirmed_flush_lsn") }}, 0) as position, restart_lsn is null or wal_status = 'lost' as is_lost,
    coalesce(cast(pg_current_wal_lsn() - restart_lsn as bigint), 0) as held_bytes,
    coalesce(plugin = 'pgoutput' and database = current_database(), false) as is_ours
from pg_replication_slots where slot_name = {{ bind(this.name) }}
{% endmacro %}

{# Row filters and lists of columns came with version 15. #}
{% macro find_publication() %}
select oid, pg_has_role(pubowner, 'usage') and not puballtables as is_ours,
    pubinsert and pubupdate and pubdelete and pubtruncate and not pubviaroot and not exists (
        select 1 from pg_publication_rel r where prpubid = p.oid and coalesce(to_json(r) ->> 'prqual', to_json(r) ->> 'prattrs') is not null
    ) as is_complete
from pg_publication p where pubname = {{ bind(this.name) }}
{% endmacro %}

{% macro named(tables) %}
select source, c.oid from unnest(
    {% for part in ("source", "schema_name", "table_name") %}cast({{ bind(tables | map(attribute=part) | list) }} as text[]){{ "," if not loop.last }}{% endfor %}
) asked (source, schema_name, table_name)
join pg_namespace n on nspname = schema_name join pg_class c on relnamespace = n.oid and relname = table_name
{% endmacro %}

{# A table gets a new file when it is rewritten, and a new entry when it is published again. #}
{% macro find_leaves(tables) %}
with recursive tree as (
    {{ named(tables) }}
    union all select source, inhrelid from tree join pg_inherits on inhparent = tree.oid join pg_class c on c.oid = inhrelid and relispartition
), published as materialized (
    select cast(relid as oid) from pg_publication p, pg_get_publication_tables(cast(pubname as text)) where pubname = {{ bind(this.name) }}
)
select source, c.oid, quote_ident(nspname) || '.' || quote_ident(relname) as name, array(
    select cast(attname as text) from pg_attribute where attrelid = c.oid and attnum > 0 and attgenerated = '' and (relreplident = 'f' or exists (
        select 1 from pg_index where indrelid = c.oid and indimmediate and indisvalid and attnum = any(indkey[0:indnkeyatts - 1])
          and (relreplident = 'd' and indisprimary or relreplident = 'i' and indisreplident)
    ))
) as identity, relkind = 'r' and relpersistence = 'p' as is_logged, pg_has_role(relowner, 'usage') as is_ours,
    c.oid in (select * from published) as is_published, concat_ws('/', c.oid, relfilenode, p.oid, r.oid) as shape
from tree join pg_class c using (oid) join pg_namespace n on n.oid = relnamespace
left join pg_publication p on pubname = {{ bind(this.name) }} left join pg_publication_rel r on prpubid = p.oid and prrelid = c.oid
where relkind <> 'p' order by c.oid
{% endmacro %}

{# Renaming one of an enum's labels changes rows too. #}
{% macro find_shapes(tables) %}
select source, concat_ws(' ', named.oid, (
    select string_agg(concat_ws('/', attnum, attname, atttypid, atttypmod, (
        select string_agg(enumlabel, ',' order by enumsortorder) from pg_enum where enumtypid in (t.oid, t.typelem, t.typbasetype)
    )), ' ' order by attnum)
    from pg_attribute join pg_type t on t.oid = atttypid where attrelid = named.oid and attnum > 0 and not attisdropped
)) from ({{ named(tables) }}) named
{% endmacro %}

{% macro published_besides(oids) %}
select quote_ident(nspname) || '.' || quote_ident(relname)
from pg_publication p join pg_publication_rel on prpubid = p.oid join pg_class c on c.oid = prrelid join pg_namespace n on n.oid = relnamespace
where pubname = {{ bind(this.name) }} and c.oid <> all(cast({{ bind(oids) }} as oid[]))
{% endmacro %}

{% macro published_without_identity() %}
select quote_ident(nspname) || '.' || quote_ident(relname)
from pg_publication p join pg_publication_rel on prpubid = p.oid join pg_class c on c.oid = prrelid join pg_namespace n on n.oid = relnamespace
where pubname = {{ bind(this.name) }} and relkind = 'r' and relreplident <> 'f' and not exists (
    select 1 from pg_index where indrelid = c.oid and indimmediate and (relreplident = 'd' and indisprimary or relreplident = 'i' and indisreplident)
) order by 1
{% endmacro %}

{% macro writers(oids) %}
select relation, virtualtransaction from pg_locks
where relation = any(cast({{ bind(oids) }} as oid[])) and mode = 'RowExclusiveLock'
  and database = (select oid from pg_database where datname = current_database())
{% endmacro %}

{% macro create_publication() %}create publication {{ this.name | name }}{% endmacro %}

{% macro alter_publication(action, table) %}alter publication {{ this.name | name }} {{ action }} table only {{ table }}{% endmacro %}

{% macro drop_publication() %}drop publication {{ this.name | name }}{% endmacro %}

{% macro limit(setting, seconds) %}select set_config({{ bind(setting) }}, '{{ (seconds * 1000) | int }}ms', true){% endmacro %}

{% macro create_slot() %}select slot_name from pg_create_logical_replication_slot({{ bind(this.name) }}, 'pgoutput'){% endmacro %}

{% macro drop_slot() %}select cast(pg_drop_replication_slot({{ bind(this.name) }}) as text){% endmacro %}

{% macro flushed() %}select {{ number("pg_current_wal_flush_lsn()") }}{% endmacro %}

{% macro snapshot() %}select cast(pg_current_snapshot() as text){% endmacro %}

{% macro peek(end) %}
select data from pg_logical_slot_peek_binary_changes(
    {{ this.name | literal }}, {{ lsn(end) }}, null, 'proto_version', '1', 'publication_names', {{ this.name | name | literal }}
)
{% endmacro %}

{% macro advance(position) %}
select cast(pg_replication_slot_advance(slot_name, {{ lsn(position) }}) as text) from pg_replication_slots
where slot_name = {{ bind(this.name) }} and confirmed_flush_lsn < {{ lsn(position) }}
{% endmacro %}
