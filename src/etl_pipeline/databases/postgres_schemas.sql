{% set relations %}pg_class c join pg_namespace n on n.oid = c.relnamespace{% endset %}

{% macro exists(schema) %}select exists (select 1 from pg_namespace where nspname = {{ bind(schema) }}){% endmacro %}

{% macro add(schema) %}create schema {{ schema | name }}{% endmacro %}

{% macro has_ledger(schema) %}
select exists (select 1 from {{ relations }} where relname = 'pipeline_format' and nspname = {{ bind(schema) }})
{% endmacro %}

{% macro has_tables_beside() %}
select exists (
    select 1 from {{ this.of_ledger | name }}.schema_versions v, {{ relations }}
    where v.pipeline = {{ bind(this.pipeline) }} and relname = v.table_name and nspname = {{ bind(this.of_ledger) }}
)
{% endmacro %}

{% macro separate_ledgers() %}
select nspname from {{ relations }}
where relname = '_pipeline_schemas' and has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select')
{% endmacro %}

{% macro table_schemas(ledger) %}select pipeline, table_schema from {{ ledger | name }}._pipeline_schemas{% endmacro %}

{% macro note() %}
create table if not exists {{ this.of_ledger | name }}._pipeline_schemas (pipeline text primary key, table_schema text not null);
insert into {{ this.of_ledger | name }}._pipeline_schemas values ({{ this.pipeline | literal }}, {{ this.of_tables | literal }}) on conflict do nothing
{% endmacro %}

{% macro tables(schema, pattern) %}
select relname from {{ relations }} where relkind = 'r' and nspname = {{ bind(schema) }} and relname ~ {{ bind(pattern) }} order by 1
{% endmacro %}

{% macro move(schema, tables) %}
begin; create schema if not exists {{ this.of_ledger | name }};
{% for table in tables %}alter table {{ schema | name }}.{{ table | name }} set schema {{ this.of_ledger | name }}; {% endfor %}
{% if this.of_ledger == this.of_tables %}drop table {{ this.of_ledger | name }}._pipeline_schemas;{% endif %}
commit;
{% endmacro %}
