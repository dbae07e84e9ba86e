{% from "databases/database.sql" import is_in with context %}
{% from "ledger/records.sql" import of_source with context %}

{% macro committed() %}pipeline_batches b where {{ of_source() }} and status = 'SUCCEEDED'{% endmacro %}

{% macro find_runs(limit, before, prefix, only) %}
select * from pipeline_runs where {{ of_source() }}
{% if before %}and start_time < {{ bind(before) }}{% endif %}
{% if prefix %}and substr(run_id, 1, {{ prefix | length }}) = {{ bind(prefix) }}{% endif %}
{% if only != "any" %}and run_type <> 'replay'{% endif %}
{% if only == "that loaded" %}and rows_read > 0{% elif only == "that read" %}and rows_read + failed_read > 0{% endif %}
order by start_time desc limit {{ limit | int }}
{% endmacro %}

{% macro latest_load(dated) %}
select b.fingerprint, b.table_name, b.replaces_table as replaced_table, b.source_date as dated,
       b.end_time as ended_at, r.start_time as planned_at,
       r.run_type = 'backfill' or exists (
           select 1 from pipeline_runs where {{ of_source() }} and undone_at > b.end_time and start_time < r.start_time
       ) as is_partial
from (
    select * from pipeline_batches where {{ of_source() }} and status = 'SUCCEEDED' and replays is null
    {% if dated %}and source_date = {{ bind(dated) }}{% endif %} order by end_time desc limit 1
) b join pipeline_runs r on r.run_id = b.run_id
{% endmacro %}

{% macro undone_snapshots() %}
select source_date, fingerprint from (
    select *, row_number() over (partition by source_date order by end_time desc) as age from pipeline_batches
    where {{ of_source() }} and status in ('SUCCEEDED', 'UNDONE') and replaces_table
) loads where age = 1 and status = 'UNDONE'
{% endmacro %}

{% macro has_loaded_since(moment) %}
select exists (
    select 1 from pipeline_runs r
    where {{ of_source() }} and start_time > {{ bind(moment) }} and run_type in ('manual', 'scheduled')
      and exists (select 1 from pipeline_batches b where b.run_id = r.run_id and b.status = 'SUCCEEDED')
)
{% endmacro %}

{# `own` picks a source's records. #}
{% macro is_held(own) %}
exists (
    select 1 from (
        select max(undone_at) as at from pipeline_runs where {{ own }} and undone_at is not null and run_type <> 'replay'
    ) undone where undone.at is not null and not exists (
        select 1 from pipeline_runs where {{ own }} and start_time > undone.at
          and status in ('SUCCEEDED', 'SKIPPED') and run_type in ('manual', 'backfill')
    )
)
{% endmacro %}

{% macro awaits_a_person() %}select {{ is_held(of_source()) }}{% endmacro %}

{% macro latest_undo() %}select max(undone_at) from pipeline_runs where {{ of_source() }} and undone_at is not null{% endmacro %}

{% macro tries(run_id) %}
select run_id from pipeline_runs where {{ of_source() }}
  and dag_run_id = (select dag_run_id from pipeline_runs where run_id = {{ bind(run_id) }}) order by start_time desc
{% endmacro %}

{% macro known_runs(run_ids) %}select run_id from pipeline_runs where run_id in ({{ run_ids | map("literal") | join(", ") }}){% endmacro %}

{% macro unknown_writers(table, after, also_at) %}
select distinct _pipeline_run_id from {{ table | name }} t
where ({{ "_extracted_at > " ~ bind(after) if after else "1 = 1" }} {% if also_at %}or _extracted_at {{ is_in(also_at) }}{% endif %})
  and _pipeline_run_id is not null and not exists (select 1 from pipeline_runs r where r.run_id = t._pipeline_run_id)
{% endmacro %}

{% macro intervals() %}
select interval_start, interval_end, dag_run_id from pipeline_runs r where {{ of_source() }} and interval_start is not null
{% endmacro %}

{% macro first_scheduled_interval() %}{{ intervals() }} and run_type = 'scheduled' order by interval_start limit 1{% endmacro %}

{% macro last_scheduled_interval() %}{{ intervals() }} and run_type = 'scheduled' order by start_time desc limit 1{% endmacro %}

{% macro dates_of_runs(run_ids) %}
select run_id, min(source_date), max(source_date) from (
    select run_id, source_date from pipeline_batches where run_id {{ is_in(run_ids) }} and source_date is not null
    {% if db.has_table("_pipeline_dates") %}
    union all select run_id, source_date from _pipeline_dates where {{ of_source() }} and run_id {{ is_in(run_ids) }}
    {% endif %}
) dates group by run_id
{% endmacro %}

{% macro failed_intervals() %}
{{ intervals() }} and status in ('FAILED', 'RUNNING') and not exists (
    select 1 from pipeline_runs l where {{ of_source() }} and start_time > r.start_time and status = 'SUCCEEDED'
      and l.interval_start = r.interval_start and l.interval_end = r.interval_end
)
{% endmacro %}

{% macro failed_dates() %}
select source_date from pipeline_batches f where {{ of_source() }} and status = 'FAILED' and source_date is not null
  and not exists (select 1 from {{ committed() }} and b.end_time > f.start_time and b.file = f.file)
{% endmacro %}

{% macro latest_config_hash() %}select config_hash from ({{ find_runs(1, none, "", "that loaded") }}) latest{% endmacro %}

{% macro has_decimal_commas() %}
select exists (select 1 from {{ committed() }} and deliveries like '%"decimal_mark":","%')
{% endmacro %}

{% macro newest_data() %}select max(newest_data) from {{ committed() }}{% endmacro %}

{% macro volumes(is_whole, limit) %}
select rows_read from {{ committed() }} and replays is null and replaces_table = {{ bind(is_whole) }}
  and exists (select 1 from pipeline_runs r where r.run_id = b.run_id and r.run_type <> 'backfill')
order by end_time desc limit {{ limit | int }}
{% endmacro %}

{# A row that several deliveries brought counts once, while equal rows of one delivery each count. #}
{% macro causes_since(since, run_id, batch_id) %}
select cause, sum(copies), sum(before) from (
    select cause, max(copies) as copies, max(case when batch_id = {{ bind(batch_id) }} then 0 else copies end) as before
    from (
        select cause, row_hash, batch_id, count(*) as copies from pipeline_rejects
        where created_at > {{ bind(since) }} and run_id in (
            select run_id from {{ committed() }} and end_time > {{ bind(since) }} union select cast({{ bind(run_id) }} as text)
        ) group by 1, 2, 3
    ) by_batch group by cause, row_hash
) by_row group by cause
{% endmacro %}
