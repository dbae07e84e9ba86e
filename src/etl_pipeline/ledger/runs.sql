{% from "ledger/records.sql" import of_source with context %}

{% macro deliveries(batch_id) %}
select deliveries from pipeline_batches
where batch_id = (select coalesce(replays, batch_id) from pipeline_batches where batch_id = {{ bind(batch_id) }})
{% endmacro %}

{% macro record_undo(run_id, by) %}
update pipeline_runs set status = 'UNDONE', undone_at = {{ bind(this.now) }}, undone_by = {{ bind(by) }}
where run_id = {{ bind(run_id) }}
{% endmacro %}

{% macro committed(run_id, counts) %}
select batch_id, file, {{ counts | names }} from pipeline_batches where run_id = {{ bind(run_id) }} and status = 'SUCCEEDED'
{% endmacro %}

{# A run that died shows what its committed batches did. #}
{% macro add_up_running(counts) %}
update pipeline_runs set ({{ counts | names }}) = (
    select {% for column in counts %}coalesce(sum(b.{{ column }}), 0){{ ", " if not loop.last }}{% endfor %}
    from pipeline_batches b where b.run_id = pipeline_runs.run_id
) where {{ of_source() }} and status = 'RUNNING'
{% endmacro %}

{% macro fail_running(table, error) %}
update {{ table | name }} set status = 'FAILED', end_time = {{ bind(this.now) }}, error = {{ bind(error) }}
where {{ of_source() }} and status = 'RUNNING'
{% endmacro %}
