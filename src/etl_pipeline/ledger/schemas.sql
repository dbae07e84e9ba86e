{% macro find(table) %}
{% set versions %}from schema_versions where table_name = {{ bind(table) }}{% endset %}
select *, coalesce((select change = 'adopt' {{ versions }} and change in ('adopt', 'create') order by version desc limit 1), 1 = 0) as is_adopted
{{ versions }} order by version desc limit 1
{% endmacro %}

{% macro rename_owner(table, owner) %}
update {{ table | name }} set pipeline = {{ bind(this.pipeline) }}, source = {{ bind(this.source) }}
where pipeline = {{ bind(owner.pipeline) }} and source = {{ bind(owner.source) }}
{% endmacro %}

{% macro was_migrated(table, since_version) %}
select exists (
    select 1 from schema_versions where table_name = {{ bind(table) }} and version > {{ bind(since_version) }} and run_id = 'migration'
)
{% endmacro %}

{# For a person to read and run, so its values are written out. #}
{% macro migration(statements, row) %}
-- {{ row.table_name }}: {{ row.change | replace("\n", " ") }}.
-- This is never applied by itself. Check what reads the table, and then run this file as a whole.
-- Stored values that do not fit may be rounded or lost.
begin;
{%- if db.schema %}
set local search_path to {{ [db.schema, db.ledger_schema] | select | names }};
{%- endif %}
{%- for statement in statements %}
{{ statement }};
{%- endfor %}
insert into schema_versions (pipeline, source, {{ row | names }}, run_id, applied_at)
values ({% for value in [this.pipeline, this.source] + row.values() | list %}{{ value | literal }}, {% endfor %}'migration', current_timestamp);
commit;
{% endmacro %}

{% macro note_rows(table, has_rows) %}
{% if has_rows %}insert into _pipeline_filled_tables values ({{ bind(table) }}) on conflict do nothing
{% else %}delete from _pipeline_filled_tables where table_name = {{ bind(table) }}{% endif %}
{% endmacro %}

{% macro was_emptied(table) %}
select exists (select 1 from _pipeline_filled_tables where table_name = {{ bind(table) }})
   and not exists (select 1 from {{ table | name }})
{% endmacro %}
