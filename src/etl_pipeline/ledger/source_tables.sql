{% from "databases/database.sql" import is_in with context %}
{% from "ledger/records.sql" import of_source with context %}

{% macro of_database() %}pipeline = {{ bind(this.pipeline) }} and database_source = {{ bind(this.source) }}{% endmacro %}

{% macro select() %}
select source, schema_name, table_name, key_columns, is_dropped, checkpoint from _pipeline_source_tables
{% endmacro %}

{% macro rows() %}{{ select() }} where {{ of_database() }} order by source{% endmacro %}

{% macro of_other_owners(copies) %}
{{ select() }} where not ({{ of_database() }}) and (pipeline, database_source) in (
    select pipeline, database_source from _pipeline_source_tables join schema_versions s using (pipeline, source)
    where s.table_name {{ is_in(copies) }}
) order by source
{% endmacro %}

{% macro forget(table) %}
delete from _pipeline_source_tables where {{ of_database() }} and (
    source = {{ bind(table.source) }}
    or (schema_name = {{ bind(table.schema_name) }} and table_name = {{ bind(table.table_name) }})
)
{% endmacro %}

{% macro forget_checkpoints(names) %}
update _pipeline_source_tables set checkpoint = null where {{ of_database() }} and source {{ is_in(names) }}
{% endmacro %}

{% macro advance(moves) %}
update _pipeline_source_tables set checkpoint = m.column3, checked_at = {{ bind(this.now) }}
from (values {% for move in moves %}({{ move | map("literal") | join(", ") }}){{ ", " if not loop.last }}{% endfor %}) m
where {{ of_database() }} and source = m.column1 and checkpoint = m.column2
{% endmacro %}

{% macro get() %}select checkpoint from _pipeline_source_tables where {{ of_source() }}{% endmacro %}

{% macro set(checkpoint) %}update _pipeline_source_tables set checkpoint = {{ bind(checkpoint) }} where {{ of_source() }}{% endmacro %}
