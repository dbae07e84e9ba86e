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
select b.fingerprint, b.table_name, b.replaces_table, r.run_type = 'backfill',
       exists (select 1 from pipeline_runs where {{ of_source() }} and undone_at > b.end_time and start_time < r.start_time),
       b.end_time, r.start_time, b.source_date
from (
    select * from pipeline_batches where {{ of_source() }} and status = {{ bind(the.status) }} and replays is null
    order by end_time desc limit 1
) b join pipeline_runs r on r.run_id = b.run_id
{% endmacro %}

{% macro loaded_since() %}
select 1 from pipeline_runs r
where {{ of_source() }} and start_time > {{ bind(the.moment) }} and run_type in ('manual', 'scheduled')
  and exists (select 1 from pipeline_batches b where b.run_id = r.run_id and b.status = 'SUCCEEDED')
limit 1
{% endmacro %}

{% macro scheduled_since() %}
select interval_start from pipeline_runs
where {{ of_source() }} and run_type = 'scheduled' and interval_start is not null
order by interval_start limit 1
{% endmacro %}

{% macro mark() %}
select mark from pipeline_watermarks where {{ of_source() }} and cursor_column = {{ bind(the.cursor) }}
{% endmacro %}

{% macro whole_mark() %}
select cursor_column, mark, run_id, updated_at from pipeline_watermarks where {{ of_source() }}
{% endmacro %}

{% macro deliveries() %}
select deliveries from pipeline_batches where batch_id = {{ bind(the.batch_id) }}
{% endmacro %}

{% macro forget_mark() %}
delete from pipeline_watermarks where {{ of_source() }}
{% endmacro %}

{# `|| ''` keeps a look-up off the index of sources. With no statistics, a source is taken to have one file. #}
{% macro is_own(alias="") -%}
{{ alias }}pipeline || '' = {{ bind(the.pipeline) }} and {{ alias }}source || '' = {{ bind(the.source) }}
{%- endmacro %}

{% macro files() %}
select file, fingerprint, status, stamp, delivered_at, mark, batch_id from pipeline_files
{% if the.like %}
{% set contents %}
select cast({{ bind(the.like.fingerprint) }} as text)
union all
select fingerprint from pipeline_files where {{ is_own() }} and file = {{ bind(the.like.file) }}
{% endset %}
where {{ is_own() }} and fingerprint {{ db.among.format(contents) }}
{% else %}where {{ of_source() }}
{% endif %}
{% endmacro %}

{% macro pending_before() %}
select 1 from pipeline_files p
where {{ is_own() }} and status = 'PENDING' and delivered_at < {{ bind(the.moment) }} and 0 = (
    select count(*) from pipeline_files where {{ is_own() }} and fingerprint = p.fingerprint and status = 'LOADED'
)
limit 1
{% endmacro %}

{% macro withdraw_file() %}
update pipeline_files set status = 'WITHDRAWN'
where {{ is_own() }} and status = 'LOADED' and file = {{ bind(the.file) }}
{% endmacro %}

{% macro forget_files() %}
delete from pipeline_files where {{ of_source() }} and status in ('LOADED', 'REPEAT')
{% endmacro %}

{% macro schema() %}
select version, pipeline, source, columns, key_columns from schema_versions
where table_name = {{ bind(the.table) }}
order by version desc limit 1
{% endmacro %}

{# For a person to read and run, so its values are written out. #}
{% macro migration() %}
-- {{ the.table }}: {{ the.change | replace("\n", " ") }}.
-- This is never applied by itself. Check what reads the table, and then run this file as a whole.
-- Stored values that do not fit may be rounded or lost.
begin;
{%- if db.schema %}
set local search_path to {{ db.schema | lower | name }};
{%- endif %}
{%- for statement in the.statements %}
{{ statement }};
{%- endfor %}
insert into schema_versions ({{ the.row | names }}, applied_at)
values ({% for value in the.row.values() %}{{ value | string | literal }}, {% endfor %}current_timestamp);
commit;
{% endmacro %}
