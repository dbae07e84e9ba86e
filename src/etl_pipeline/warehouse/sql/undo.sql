{% from "ledger.sql" import of_source with context %}

{% macro record() %}
update pipeline_batches set undo = {{ bind(the.undo) }} where batch_id = {{ bind(the.batch_id) }}
{% endmacro %}

{% macro batches() %}
select batch_id, run_id, table_name, replaces_table, replays, undo from pipeline_batches
where {{ of_source() }} and status = 'SUCCEEDED'
  and end_time >= (select min(end_time) from pipeline_batches where run_id = {{ bind(the.run_id) }} and status = 'SUCCEEDED')
order by end_time
{% endmacro %}

{% macro expired() %}
select distinct run_id, table_name from pipeline_batches
where {{ of_source() }} and undo is not null and (
    end_time <= {{ bind(the.moment) }} or end_time <= (
        select end_time from pipeline_batches where {{ of_source() }} and undo is not null and replaces_table
        order by end_time desc limit 1 offset {{ the.snapshots | int }}
    )
)
{% endmacro %}

{% macro expire() %}
update pipeline_batches set undo = null where run_id = {{ bind(the.run_id) }}
{% endmacro %}

{% macro forget_rejects() %}
delete from _undo_pipeline_rejects where changed_by = {{ bind(the.run_id) }}
{% endmacro %}

{% macro reject_changers() %}
select distinct later.changed_by from _undo_pipeline_rejects own join _undo_pipeline_rejects later on later.id = own.id
where own.changed_by = {{ bind(the.run_id) }} and later.changed_at > own.changed_at
{% endmacro %}

{% macro migrated() %}
select 1 from schema_versions where table_name = {{ bind(the.table) }} and version > {{ bind(the.version) }} and run_id = 'migration'
{% endmacro %}

{% macro undo_files() %}
update pipeline_files set status = 'UNDONE'
where {{ of_source() }} and status = 'LOADED' and batch_id = {{ bind(the.batch_id) }}
{% endmacro %}

{% macro undo_batches() %}
update pipeline_batches set status = 'UNDONE' where run_id = {{ bind(the.run_id) }} and status = 'SUCCEEDED'
{% endmacro %}

{% macro undo_run() %}
update pipeline_runs set status = 'UNDONE', undone_at = {{ bind(the.now) }}, undone_by = {{ bind(the.by) }}
where run_id = {{ bind(the.run_id) }}
{% endmacro %}
