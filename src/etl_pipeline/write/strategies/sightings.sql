{% set deliveries = this.deliveries | name %}

{% macro next_number() %}select coalesce(max(_number), 0) + 1 from {{ deliveries }}{% endmacro %}

{% macro logged_snapshots() %}select _source_date as date, _fingerprint as fingerprint from {{ deliveries }} order by _number{% endmacro %}

{% macro unlogged_snapshots() %}
with latest as (
    select * from pipeline_batches
    where table_name = {{ bind(this.table) }} and status = 'SUCCEEDED' and replays is null and source_date is not null
    order by end_time desc limit 1
)
select source_date as date, null as fingerprint, null as run_id from latest union all select source_date, fingerprint, run_id from latest
{% endmacro %}

{% macro note_unlogged_snapshots() %}
insert into {{ deliveries }} (_number, _source_date, _fingerprint, _pipeline_run_id) select 0, * from ({{ unlogged_snapshots() }}) s
{% endmacro %}
