{% from "databases/database.sql" import is_in with context %}
{% from "ledger/history.sql" import is_held with context %}
{% set own = "pipeline = o.column1 and source = o.column2" %}
{% set loads = "pipeline_runs where " ~ own ~ " and run_type <> 'replay'" %}
{% set committed = "pipeline_batches where " ~ own ~ " and status = 'SUCCEEDED'" %}
{% set open = "pipeline_reject_counts where " ~ own ~ " and status = 'quarantined'" %}

{% macro listed(owners) %}
(values {% for pipeline, source in owners %}({{ bind(pipeline) }}, {{ bind(source) }}){{ "," if not loop.last }}{% endfor %}) o
{% endmacro %}

{% macro facts(owners, builder, since, has_dates) %}
{% set built %}coalesce((
    select start_time from pipeline_runs where pipeline = o.column1 and source = {{ bind(builder) }}
      and status in ('SUCCEEDED', 'SKIPPED') order by start_time desc limit 1
), '1970-01-01'){% endset %}
select o.column1 as pipeline, o.column2 as source,
    (select run_id from {{ loads }} order by start_time desc limit 1) as last_run,
    (select run_id from {{ loads }} and status <> 'RUNNING' order by start_time desc limit 1) as last_ended,
    coalesce(
        (select end_time from {{ loads }} and run_type <> 'backfill' and status in ('SUCCEEDED', 'SKIPPED', 'UNDONE')
         order by start_time desc limit 1),
        (select min(start_time) from pipeline_runs where {{ own }})
    ) as up_to_date_at,
    (select max(end_time) from {{ committed }}) is not null as has_loaded,
    (select end_time from {{ committed }} and replays is null order by end_time desc limit 1) as loaded_at,
    (select max(end_time) from pipeline_batches where {{ own }} and status = 'UNDONE') is not null as has_undone_load,
    (select 1 from pipeline_files where {{ own }} limit 1) is not null as has_seen_files,
    {{ is_held(own) }} as is_held,
    (select max(newest_data) from {{ committed }}) as newest_data,
    (select cursor_column from pipeline_watermarks where {{ own }}) as cursor_column,
    (select mark from pipeline_watermarks where {{ own }}) as mark,
    (select coalesce(sum(rejects), 0) from {{ open }}) as open_rejects,
    (select cause from {{ open }} order by rejects desc, cause limit 1) as commonest_cause,
    (select coalesce(sum(rows_quarantined + rows_condemned), 0) from {{ committed }} and replays is null and end_time > {{ bind(since) }})
        as daily_rejects,
    {% if has_dates %}
    (select max(source_date) from _pipeline_dates where {{ own }} and status = 'loaded') as last_loaded_date,
    (select failures from _pipeline_outages where {{ own }}) as failures,
    (select failed_at from _pipeline_outages where {{ own }}) as failed_at,
    (select held_bytes from _pipeline_slots where {{ own }}) as held_bytes,
    (select checked_at from _pipeline_source_tables where {{ own }}) as checked_at,
    {% endif %}
    (select min(end_time) from {{ committed }} and end_time > {{ built }} and rows_inserted + rows_updated + rows_deleted + rows_removed > 0)
        as unbuilt_load,
    (select min(undone_at) from pipeline_runs where {{ own }} and undone_at > {{ built }}) as unbuilt_undo
from {{ listed(owners) }}
{% endmacro %}

{% macro runs(ids) %}select * from pipeline_runs where run_id {{ is_in(ids) }}{% endmacro %}

{% macro owed(owners) %}
select pipeline, source, source_date, status from {{ listed(owners) }} join _pipeline_dates on {{ own }}
where status <> 'loaded' order by source_date
{% endmacro %}

{% macro backlogs(owners) %}
select pipeline, source, table_name, destination, error, count(*) as change_sets, min(number) as oldest
from (select d.* from {{ listed(owners) }} join pipeline_deliveries d on {{ own }}) d join _pipeline_change_sets using (pipeline, source, table_name)
where number > change_set group by 1, 2, 3, 4, 5 order by 3, 4
{% endmacro %}
