{% macro find_table() %}
select 1 from sqlite_master where name = {{ bind(the.table) }} collate nocase and type in ('table', 'view')
{% endmacro %}

{% macro find_attachments() %}
select sql from sqlite_master
where tbl_name = {{ bind(the.table) }} and type in ('index', 'trigger') and sql is not null
{% endmacro %}

{% macro insert() %}
insert into {{ the.table | name }} ({{ the.columns | names }}) values ({{ ", ".join("?" * the.columns | length) }})
{% endmacro %}
