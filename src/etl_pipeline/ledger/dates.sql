{% from "databases/database.sql" import time with context %}
{% from "ledger/history.sql" import committed with context %}
{% from "ledger/records.sql" import of_source with context %}

{% macro record_absent(date, run_id) %}
insert into _pipeline_dates (pipeline, source, source_date, status, run_id)
select {{ bind(this.pipeline) }}, {{ bind(this.source) }}, {{ time(date) }}, 'missing', {{ bind(run_id) }}
where not exists (select 1 from {{ committed() }} and source_date = {{ bind(date) }})
on conflict (pipeline, source, source_date) do update set status = 'missing', run_id = excluded.run_id
where _pipeline_dates.status not in ('loaded', 'undone')
{% endmacro %}

{% macro record_undo(run_id) %}
update _pipeline_dates as d set status = 'undone'
where {{ of_source() }} and status = 'loaded'
  and source_date in (select source_date from pipeline_batches where run_id = {{ bind(run_id) }} and status = 'UNDONE')
  and not exists (select 1 from {{ committed() }} and b.source_date = d.source_date)
{% endmacro %}

{% macro owed() %}select source_date from _pipeline_dates where {{ of_source() }} and status <> 'loaded'{% endmacro %}

{% macro known() %}
select source_date, 'loaded' as status, 0 as place from {{ committed() }} and source_date is not null
{% if db.has_table("_pipeline_dates") %}union all select source_date, status, 1 from _pipeline_dates where {{ of_source() }}{% endif %}
{% endmacro %}

{% macro between(start, end) %}
select source_date, status from ({{ known() }}) dates
where source_date >= {{ bind(start) }} and source_date < {{ bind(end) }} order by place
{% endmacro %}

{% macro bounds() %}select min(source_date), max(source_date) from ({{ known() }}) dates{% endmacro %}
