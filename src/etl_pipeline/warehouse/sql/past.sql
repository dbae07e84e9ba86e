{% from "ledger.sql" import of_source with context %}

{% macro runs() %}
select {{ the.columns | join(", ") }} from pipeline_runs where {{ of_source() }}
{% if the.with_rows %}and rows_read > 0{% endif %}
{% if the.before %}and start_time < {{ bind(the.before) }}{% endif %}
{% if the.prefix %}and substr(run_id, 1, {{ the.prefix | length }}) = {{ bind(the.prefix) }}{% endif %}
{% if the.to_catch_up %}and run_type in ('manual', 'scheduled') and status in ('SUCCEEDED', 'SKIPPED', 'UNDONE'){% endif %}
{% if the.deliveries %}and run_type <> 'replay'{% endif %}
order by start_time desc limit {{ the.limit | int }}
{% endmacro %}

{% macro volumes() %}
select b.rows_read from pipeline_batches b
where {{ of_source() }} and status = 'SUCCEEDED' and replays is null and replaces_table = {{ bind(the.is_whole) }}
  and exists (select 1 from pipeline_runs r where r.run_id = b.run_id and r.run_type <> 'backfill')
order by end_time desc limit {{ the.limit | int }}
{% endmacro %}

{% macro spelled() %}
select 1 from pipeline_batches where {{ of_source() }} and status = 'SUCCEEDED' and deliveries like {{ bind(the.like) }}
limit 1
{% endmacro %}

{% macro newest_data() %}
select max(newest_data) from pipeline_batches where {{ of_source() }} and status = 'SUCCEEDED'
{% endmacro %}

{% macro latest_undo() %}
select max(undone_at) from pipeline_runs where {{ of_source() }} and undone_at is not null
{% if the.deliveries %}and run_type <> 'replay'{% endif %}
{% endmacro %}

{% macro run_by_hand() %}
select 1 from pipeline_runs
where {{ of_source() }} and start_time > {{ bind(the.since) }} and status in ('SUCCEEDED', 'SKIPPED')
  and run_type in ('manual', 'backfill')
limit 1
{% endmacro %}

{# A row that several deliveries brought counts once, while equal rows of one delivery each count. #}
{% macro errors_since() %}
select cause, sum(copies), sum(before) from (
    select cause, max(copies) as copies, max(case when batch_id = {{ bind(the.batch_id) }} then 0 else copies end) as before
    from (
        select r.cause, r.row_hash, r.batch_id, count(*) as copies
        from pipeline_rejects r
        where r.created_at > {{ bind(the.since) }} and r.run_id in (
            select run_id from pipeline_batches
            where {{ of_source() }} and status = 'SUCCEEDED' and end_time > {{ bind(the.since) }}
            union select cast({{ bind(the.run_id) }} as text)
        )
        group by 1, 2, 3
    ) by_batch
    group by cause, row_hash
) by_row
group by cause
{% endmacro %}

{% macro first_run() %}
select min(start_time) from pipeline_runs where {{ of_source() }}
{% endmacro %}

{% macro rejected_since() %}
select sum(rows_quarantined + rows_condemned) from pipeline_batches
where {{ of_source() }} and status = 'SUCCEEDED' and replays is null and end_time > {{ bind(the.since) }}
{% endmacro %}

{% macro latest_settings() %}
select config_hash from pipeline_runs where {{ of_source() }} and rows_read > 0 and run_type <> 'replay'
order by start_time desc limit 1
{% endmacro %}
