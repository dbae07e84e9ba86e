{% macro of_source() %}pipeline = {{ bind(the.pipeline) }} and source = {{ bind(the.source) }}{% endmacro %}

{% macro format() %}
select max(version) from pipeline_format
{% endmacro %}

{# Writes a row, or brings up to date the one that has its key. #}
{% macro put() %}
insert into {{ the.table | name }} ({{ the.row | names }})
values ({% for value in the.row.values() %}{{ bind(value) }}{{ ", " if not loop.last }}{% endfor %})
{% if the.key %}
on conflict ({{ the.key | names }}) do update set
    {% for column in the.row if column not in the.key %}
    {{ column | name }} = excluded.{{ column | name }}{{ "," if not loop.last }}
    {% endfor %}
{% endif %}
{% endmacro %}

{% macro close_dead() %}
update {{ the.table | name }} set status = 'FAILED', end_time = {{ bind(the.now) }}, error = {{ bind(the.error) }}
where {{ of_source() }} and status = 'RUNNING'
{% endmacro %}

{# A run that died shows what its committed batches did. #}
{% macro add_up_runs() %}
update pipeline_runs set
    {% for column in the.counts %}
    {{ column }} = (
        select coalesce(sum(b.{{ column }}), 0) from pipeline_batches b where b.run_id = pipeline_runs.run_id
    ){{ "," if not loop.last }}
    {% endfor %}
where {{ of_source() }} and status = 'RUNNING'
{% endmacro %}

{% macro committed_batches() %}
select batch_id, file, {{ the.counts | join(", ") }} from pipeline_batches
where run_id = {{ bind(the.run_id) }} and status = 'SUCCEEDED'
{% endmacro %}

{% macro latest_batch() %}
select fingerprint, table_name, replaces_table, end_time, (select r.start_time from pipeline_runs r where r.run_id = b.run_id)
from pipeline_batches b
where {{ of_source() }} and status = 'SUCCEEDED'
order by end_time desc limit 1
{% endmacro %}

{% macro files() %}
select file, fingerprint, status, stamp, delivered_at from pipeline_files where {{ of_source() }}
{% if the.like %}
and fingerprint in (
    select cast({{ bind(the.like.fingerprint) }} as text)
    union all
    select fingerprint from pipeline_files where {{ of_source() }} and file = {{ bind(the.like.file) }}
)
{% endif %}
{% endmacro %}

{% macro pending_before() %}
select 1 from pipeline_files p
where {{ of_source() }} and status = 'PENDING' and delivered_at < {{ bind(the.moment) }}
  and not exists (
    select 1 from pipeline_files where {{ of_source() }} and fingerprint = p.fingerprint and status = 'LOADED'
  )
limit 1
{% endmacro %}

{% macro withdraw_file() %}
update pipeline_files set status = 'WITHDRAWN'
where {{ of_source() }} and status = 'LOADED' and file = {{ bind(the.file) }}
{% endmacro %}

{% macro forget_files() %}
delete from pipeline_files where {{ of_source() }} and status in ('LOADED', 'REPEAT')
{% endmacro %}

{% macro schema() %}
select version, pipeline, source, columns, key_columns from schema_versions
where table_name = {{ bind(the.table) }}
order by version desc limit 1
{% endmacro %}
