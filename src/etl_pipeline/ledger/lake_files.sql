{% from "ledger/records.sql" import of_source with context %}

{% macro displace(run_id, wanted, batches) %}
update pipeline_lake_files set wanted = {{ bind(wanted) }}, displaced_by = {{ bind(run_id) }}
where {{ of_source() }} and wanted = 'published'
{% for batch_id, file in batches or () %}{{ "and (" if loop.first else "or" }} source_file = {{ bind(file) }} and batch_id in (
    select batch_id from pipeline_batches where {{ of_source() }} and {{ bind(batch_id) }} in (batch_id, replays)
){{ ")" if loop.last }}{% endfor %}
{% endmacro %}

{% macro settle_displaced(run_id, wanted) %}
update pipeline_lake_files set wanted = {{ bind(wanted) }}, displaced_by = null
where {{ of_source() }} and wanted = 'parked' and displaced_by = {{ bind(run_id) }}
{% endmacro %}

{% macro withdraw(run_id) %}update pipeline_lake_files set wanted = 'gone' where run_id = {{ bind(run_id) }}{% endmacro %}

{% macro markers(run_id) %}
select name, metrics from pipeline_lake_files where run_id = {{ bind(run_id) }} and metrics is not null and wanted = 'published'
{% endmacro %}

{% macro parked_batches() %}select batch_id from pipeline_lake_files where {{ of_source() }} and wanted = 'parked'{% endmacro %}

{% macro parquet_files() %}select * from pipeline_lake_files where {{ of_source() }} and metrics is null{% endmacro %}

{% macro due() %}select * from pipeline_lake_files where {{ of_source() }} and state <> wanted{% endmacro %}

{% macro set_state(is_moving) %}
update pipeline_lake_files set state = {{ "'moving'" if is_moving else "wanted" }} where {{ of_source() }} and state <> wanted
{% endmacro %}

{% macro forget_gone() %}delete from pipeline_lake_files where {{ of_source() }} and wanted = 'gone' and state = 'gone'{% endmacro %}
