{# `r` is a stored reject. `_chosen` holds the ids of those that are being changed. #}
{% from "table.sql" import is_parent_of with context %}
{% set json = db.types["json"] %}
{% set state = ["status", "attempts", "reasons", "cause", "missing_parent", "row_key", "row_version", "closed_at", "fields", "sealed", "is_edited"] %}

{% macro of_source() %}r.pipeline = {{ bind(the.pipeline) }} and r.source = {{ bind(the.source) }}{% endmacro %}

{% macro among(ids) %}{% if ids %}r.id in ({{ ids | map("int") | join(", ") }}){% else %}false{% endif %}{% endmacro %}

{% macro appended(array, item) %}
cast(substr(cast({{ array }} as text), 1, length(cast({{ array }} as text)) - 1) || ',' || {{ item }} || ']' as {{ json }})
{% endmacro %}

{% macro noted() %}history = {{ appended("r.history", bind(the.event)) }}{% endmacro %}

{% macro selected() %}
{% set wanted = the.selection %}
r.pipeline = {{ bind(the.pipeline) }}
{% for column in ["source", "status", "cause", "batch_id"] if wanted[column] is not none %}
and r.{{ column }} = {{ bind(wanted[column]) }}
{% endfor %}
{% if wanted.run_id and wanted.run_id | length < 36 %}
and r.run_id in (select run_id from pipeline_runs where substr(run_id, 1, {{ wanted.run_id | length }}) = {{ bind(wanted.run_id) }})
{% elif wanted.run_id %}and r.run_id = {{ bind(wanted.run_id) }}
{% endif %}
{% if wanted.ids is not none %}and {{ among(wanted.ids) }}{% endif %}
{% if wanted.up_to %}and r.id <= {{ bind(wanted.up_to) }}{% endif %}
{% if the.causes is not none %}and r.cause in ({% for cause in the.causes %}{{ bind(cause) }}, {% endfor %}''){% endif %}
{% if wanted.text %}
and (replace(r.raw, {{ bind(wanted.text) }}, '') <> r.raw or replace(r.file, {{ bind(wanted.text) }}, '') <> r.file)
{% endif %}
{% endmacro %}

{% macro find() %}
select {{ the.columns | names("r") }} from pipeline_rejects r where {{ selected() }}
{% if the.past %}and r.id {{ "<" if the.newest_first else ">" }} {{ bind(the.past) }}{% endif %}
order by r.id {{ "desc" if the.newest_first }} limit {{ the.limit | int }}
{% endmacro %}

{% macro causes() %}
select source, status, cause, rejects from pipeline_reject_counts
where pipeline = {{ bind(the.pipeline) }} and rejects > 0 {% if the.source %}and source = {{ bind(the.source) }}{% endif %}
order by rejects desc, cause
{% endmacro %}

{% macro choose() %}create temporary table _chosen as select r.id from pipeline_rejects r{% endmacro %}

{% macro choose_selected() %}
{{ choose() }} where {{ selected() }}
{% endmacro %}

{# Where rows are read again, a dismissed or mended reject is what keeps its row from coming back. #}
{% macro choose_expired() %}
{{ choose() }} where {{ of_source() }} and closed_at < {{ bind(the.moment) }}
{% if the.rereads %}and status = 'resolved' and not is_edited{% endif %}
{% endmacro %}

{% macro add_to_counts(query) %}
insert into pipeline_reject_counts (pipeline, source, status, cause, rejects)
{{ query }}
on conflict (pipeline, source, status, cause) do update set rejects = pipeline_reject_counts.rejects + excluded.rejects
{% endmacro %}

{% macro count_chosen() %}
{% set query %}
select pipeline, source, status, cause, {{ the.sign | int }} * count(*) from pipeline_rejects
where id in (select id from _chosen) group by 1, 2, 3, 4
{% endset %}
{{ add_to_counts(query) }}
{% endmacro %}

{% macro remember() %}
insert into _undo_pipeline_rejects (changed_by, changed_at, id, {{ state | names }})
select {{ bind(the.run_id) }}, {{ bind(the.now) }}, id, {{ state | names }} from pipeline_rejects
where id in (select id from _chosen)
on conflict do nothing
{% endmacro %}

{% macro close() %}
update pipeline_rejects as r set status = {{ bind(the.status) }}, closed_at = {{ bind(the.now) }}, {{ noted() }}
where id in (select id from _chosen)
{% endmacro %}

{% macro delete() %}
delete from pipeline_rejects where id in (select id from _chosen)
{% endmacro %}

{% macro choose_edited() %}
{{ choose() }} where id in (select id from {{ the.edits | name }})
{% endmacro %}

{% macro edit() %}
update pipeline_rejects as r
set fields = e.fields, sealed = e.sealed, is_edited = true, history = {{ appended("r.history", "e.event") }}
from {{ the.edits | name }} e where r.id = e.id
{% endmacro %}

{# What somebody has dismissed since stays dismissed. #}
{% macro choose_remembered() %}
{{ choose() }} where status <> 'dismissed'
  and id in (select id from _undo_pipeline_rejects where changed_by = {{ bind(the.run_id) }})
{% endmacro %}

{% macro restore() %}
update pipeline_rejects as r set {% for column in state %}{{ column }} = u.{{ column }}, {% endfor %}{{ noted() }}
from _undo_pipeline_rejects u
where u.changed_by = {{ bind(the.run_id) }} and u.id = r.id and r.id in (select id from _chosen)
{% endmacro %}

{# The value is cast only where it is known to be of this column. #}
{% macro with_parent() %}
{% set own %}r.cause like {{ bind("ORPHAN in " ~ the.column ~ ";%") }} or r.cause = {{ bind("ORPHAN in " ~ the.column) }}{% endset %}
{% set value = "case when " ~ own ~ " then cast(r.missing_parent as " ~ the.type ~ ") end" %}
select distinct r.id from pipeline_rejects r join {{ the.parent.table | name }} p on {{ is_parent_of(value) }}
where {{ selected() }}
{% endmacro %}

{% macro loaded_beside() %}
select _source_line{% for column in the.columns %}, cast({{ column | name }} as text){% endfor %} from {{ the.table | name }}
where _source_file = {{ bind(the.file) }} and _extracted_at = {{ bind(the.delivered_at) }}
{% endmacro %}
