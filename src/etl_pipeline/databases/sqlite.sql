{% from "databases/database.sql" import create with context %}

{% macro referring_tables(table) %}
select distinct m.name from sqlite_master m, pragma_foreign_key_list(m.name) k
where m.type = 'table' and k."table" = {{ bind(table) }} collate nocase
{% endmacro %}

{% macro checkpoint() %}pragma wal_checkpoint(truncate){% endmacro %}

{% macro has_table(table) %}
select exists (select 1 from sqlite_master where name = {{ bind(table) }} collate nocase and type <> 'trigger')
{% endmacro %}

{% macro find_columns(table) %}select name, lower(type) from pragma_table_info({{ bind(table) }}) order by cid{% endmacro %}

{% macro is_view(table) %}select type = 'view' from sqlite_master where name = {{ bind(table) }} collate nocase{% endmacro %}

{% macro describe(table) %}select name, lower(type), "notnull" from pragma_table_info({{ bind(table) }}) order by cid{% endmacro %}

{% macro sample(table, column) %}
select value from (select {{ column | name }} as value from {{ table | name }} limit 1000) where value is not null limit 1
{% endmacro %}

{% macro respell(table, column, spelling) %}
update {{ table | name }} set {{ column | name }} = replace(replace({{ column | name }}, ' ', {{ bind(spelling[0]) }}), '+00:00', {{ bind(spelling[1]) }})
{% endmacro %}

{% macro count_unlike(table, column, globs) %}
select count(*) from {{ table | name }} where {% for glob in globs %}{{ column | name }} not glob {{ bind(glob) }}{{ " and " if not loop.last }}{% endfor %}
{% endmacro %}

{# An integer primary key has no index of its own. #}
{% macro has_unique_index(table, columns) %}
{% set is_key %}count(*) = {{ columns | length }} and sum(name in ({{ columns | map("literal") | join(", ") }})) = count(*){% endset %}
select (select {{ is_key }} from pragma_table_info({{ bind(table) }}) where pk) or exists (
    select 1 from pragma_index_list({{ bind(table) }}) i where i."unique" and not i.partial and (select {{ is_key }} from pragma_index_info(i.name))
)
{% endmacro %}

{% macro find_value_types(table, columns) %}
select {% for column in columns %}group_concat(distinct typeof({{ column | name }})){{ ", " if not loop.last }}{% endfor %}
from {{ table | name }}
{% endmacro %}

{% macro find_indexes_and_triggers(table, without) %}
select sql from sqlite_master
where tbl_name = {{ bind(table) }} and type in ('index', 'trigger') and sql is not null
{% for column in without %}
  and not exists (select 1 from pragma_index_info(sqlite_master.name) i where i.name = {{ bind(column) }})
{% endfor %}
{% endmacro %}

{% macro insert(table, columns) %}
insert into {{ table | name }} ({{ columns | names }}) values ({{ ", ".join("?" * columns | length) }})
{% endmacro %}

{% macro rebuild(table, definition, columns) %}
create temporary table _rebuilt as select * from {{ table | name }};
drop table {{ table | name }};
{{ create(table, definition, false) | trim }};
insert into {{ table | name }} ({{ columns | names }}) select {{ columns | names }} from _rebuilt;
drop table _rebuilt
{% endmacro %}
