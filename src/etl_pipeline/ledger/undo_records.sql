{% from "ledger/records.sql" import of_source with context %}

{% macro save(batch_id, record) %}
update pipeline_batches set undo = {{ bind(record.model_dump_json()) }} where batch_id = {{ bind(batch_id) }}
{% endmacro %}

{% macro batches_since(run_id) %}
select batch_id, run_id, table_name, replaces_table, replays, undo from pipeline_batches
where {{ of_source() }} and status = 'SUCCEEDED'
  and end_time >= (select min(end_time) from pipeline_batches where run_id = {{ bind(run_id) }} and status = 'SUCCEEDED')
order by end_time
{% endmacro %}

{% macro expired(moment, kept_snapshots) %}
select distinct run_id, table_name from pipeline_batches
where {{ of_source() }} and undo is not null and (
    end_time <= {{ bind(moment) }} or end_time <= (
        select max(end_time) from pipeline_batches where {{ of_source() }} and undo is not null and replaces_table
        group by run_id order by 1 desc limit 1 offset {{ kept_snapshots | int }}
    )
)
{% endmacro %}

{% macro record_undo(run_id) %}
update pipeline_batches set status = 'UNDONE' where run_id = {{ bind(run_id) }} and status = 'SUCCEEDED'
{% endmacro %}

{% macro forget(run_id) %}update pipeline_batches set undo = null where run_id = {{ bind(run_id) }}{% endmacro %}
