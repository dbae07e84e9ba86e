{% from "table.sql" import create with context %}

{% macro find_table() %}
select 1 from sqlite_master where name = {{ bind(the.table) }} collate nocase and type in ('table', 'view', 'index')
{% endmacro %}

{% macro find_attachments() %}
select sql from sqlite_master
where tbl_name = {{ bind(the.table) }} and type in ('index', 'trigger') and sql is not null
{% for column in the.gone %}
  and not exists (select 1 from pragma_index_info(sqlite_master.name) i where i.name = {{ bind(column) }})
{% endfor %}
{% endmacro %}

{% macro insert() %}
insert into {{ the.table | name }} ({{ the.columns | names }}) values ({{ ", ".join("?" * the.columns | length) }})
{% endmacro %}

{% macro find_columns() %}
select name, lower(type) from pragma_table_info({{ bind(the.table) }}) order by cid
{% endmacro %}

{% macro find_value_types() %}
select {% for column in the.columns %}group_concat(distinct typeof({{ column | name }})){{ ", " if not loop.last }}{% endfor %}
from {{ the.table | name }}
{% endmacro %}

{% macro reshape() %}
create temporary table _reshaped as select * from {{ the.table | name }};
drop table {{ the.table | name }};
{{ create() | trim }};
insert into {{ the.table | name }} ({{ the.columns | names }}) select {{ the.columns | names }} from _reshaped;
drop table _reshaped
{% endmacro %}
