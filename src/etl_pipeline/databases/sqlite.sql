{% from "databases/database.sql" import create with context %}

{% macro has_table(table) %}
select exists (select 1 from sqlite_master where name = {{ bind(table) }} collate nocase and type <> 'trigger')
{% endmacro %}

{% macro find_columns(table) %}select name, lower(type) from pragma_table_info({{ bind(table) }}) order by cid{% endmacro %}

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
