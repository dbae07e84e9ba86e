{# A virtual table, such as a full-text index, is left out, and so are the tables that hold its data. #}
{% macro tables() %}
select 'main' as schema_name, t.name as table_name,
    (select json_group_array(name) from (select name from pragma_table_info(t.name) where pk > 0 order by pk)) as key,
    exists (select 1 from pragma_table_info(t.name) where name = '_pipeline_run_id') as is_a_copy
from pragma_table_list t where schema = 'main' and type = 'table' and substr(t.name, 1, 7) <> 'sqlite_' order by t.name
{% endmacro %}
