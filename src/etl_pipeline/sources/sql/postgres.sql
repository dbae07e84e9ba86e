{# Its key is its primary key, or else the index that is its replica identity. #}
{% macro tables() %}
select nspname as schema_name, relname as table_name, cast(to_json(array(
    select attname from (
        select indkey[0:indnkeyatts - 1] as numbers from pg_index
        where indrelid = c.oid and (indisprimary or indisreplident) order by indisprimary desc limit 1
    ) i, unnest(numbers) with ordinality k (number, place) join pg_attribute on attrelid = c.oid and attnum = number order by place
)) as text) as key,
    exists (select 1 from pg_attribute where attrelid = c.oid and attname = '_pipeline_run_id') as is_a_copy
from pg_class c join pg_namespace n on n.oid = relnamespace
where relkind in ('r', 'p') and not relispartition and nspname !~ '^(pg_|information_schema$)'
  and not exists (select 1 from pg_depend where classid = cast('pg_class' as regclass) and objid = c.oid and deptype = 'e')
order by nspname <> 'public', nspname, relname
{% endmacro %}

{% macro is_partitioned(schema, table) %}
select relkind = 'p' from pg_class c join pg_namespace n on n.oid = relnamespace where nspname = {{ bind(schema) }} and relname = {{ bind(table) }}
{% endmacro %}

{# `e` is an array's element, and else the type itself. #}
{% macro find_types(oids, sizes) %}
select case when t.typnamespace = cast('pg_catalog' as regnamespace) then t.typname else '' end as name,
    format_type(t.oid, size) as spelled, t.typcategory = 'A' as is_array,
    t.typcategory in ('A', 'C') or t.typname in ('hstore', 'record') as is_nested,
    e.typnamespace = cast('pg_catalog' as regnamespace) and e.typtype in ('b', 'r', 'm')
        and e.typname !~ '^(reg|pg_|aclitem|money|char$)' and t.typname !~ '^(int2|oid)vector$' or t.typname = 'money' as is_portable
from unnest(cast({{ bind(oids) }} as oid[]), cast({{ bind(sizes) }} as integer[])) with ordinality asked (type, size, place)
join pg_type t on t.oid = asked.type join pg_type e on e.oid = case when t.typcategory = 'A' then t.typelem else t.oid end
order by place
{% endmacro %}
