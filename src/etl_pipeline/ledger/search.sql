{% from "databases/database.sql" import is_in with context %}

{% macro condition(wanted, causes) %}
r.pipeline = {{ bind(this.pipeline) }}
{% for column in ["source", "status", "cause", "batch_id"] if wanted[column] is not none %}
and r.{{ column }} = {{ bind(wanted[column]) }}
{% endfor %}
{% if wanted.run_id and wanted.run_id | length < 36 %}
and r.run_id in (select run_id from pipeline_runs where substr(run_id, 1, {{ wanted.run_id | length }}) = {{ bind(wanted.run_id) }})
{% elif wanted.run_id %}and r.run_id = {{ bind(wanted.run_id) }}
{% endif %}
{% if wanted.ids is not none %}and r.id in ({{ wanted.ids | map("int") | join(", ") or "null" }}){% endif %}
{% if wanted.up_to %}and r.id <= {{ bind(wanted.up_to) }}{% endif %}
{% if causes is not none %}and r.cause {{ is_in(causes) }}{% endif %}
{% if wanted.text %}
and (replace(r.raw, {{ bind(wanted.text) }}, '') <> r.raw or replace(r.file, {{ bind(wanted.text) }}, '') <> r.file)
{% endif %}
{% endmacro %}

{% macro find(condition, limit, past, newest_first) %}
select * from pipeline_rejects r where {{ sql(condition) }}
{% if past %}and r.id {{ "<" if newest_first else ">" }} {{ bind(past) }}{% endif %}
order by r.id {{ "desc" if newest_first }} limit {{ limit | int }}
{% endmacro %}

{% macro counts(source) %}
select * from pipeline_reject_counts
where pipeline = {{ bind(this.pipeline) }} and rejects > 0 {% if source %}and source = {{ bind(source) }}{% endif %}
order by rejects desc, cause
{% endmacro %}
