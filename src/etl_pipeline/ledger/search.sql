{% from "databases/database.sql" import is_in with context %}

{% macro condition(wanted, allowed, named) %}
r.pipeline = {{ bind(this.pipeline) }}
{{ of_sources(wanted.source) }}
{% for column in ["status", "cause", "batch_id", "closed_at"] if wanted[column] is not none %}
and r.{{ column }} = {{ bind(wanted[column]) }}
{% endfor %}
{% if wanted.run_id and wanted.run_id | length < 36 %}
and r.run_id in (select run_id from pipeline_runs where substr(run_id, 1, {{ wanted.run_id | length }}) = {{ bind(wanted.run_id) }})
{% elif wanted.run_id %}and r.run_id = {{ bind(wanted.run_id) }}
{% endif %}
{% if wanted.ids is not none %}and r.id in ({{ wanted.ids | map("int") | join(", ") or "null" }}){% endif %}
{% if wanted.up_to %}and r.id <= {{ bind(wanted.up_to) }}{% endif %}
{% for column, values in allowed.items() %}and r.{{ column }} {{ is_in(values) }} {% endfor %}
{% if wanted.text %}
and ({{ db.has_text.format("r.raw", bind(wanted.text)) }} or r.file {{ is_in(named) }})
{% endif %}
{% endmacro %}

{% macro find(condition, limit, past, newest_first) %}
select * from pipeline_rejects r where {{ sql(condition) }}
{% if past %}and r.id {{ "<" if newest_first else ">" }} {{ bind(past) }}{% endif %}
order by r.id {{ "desc" if newest_first }} limit {{ limit | int }}
{% endmacro %}

{% macro groups(condition, is_counted, has_rules) %}
select source, status, cause, file, {{ "coalesce(rules, '[]')" if has_rules else "'[]'" }} as stored_rules,
       {{ "sum(rejects)" if is_counted else "count(*)" }} as rejects
from {{ "_pipeline_reject_groups" if is_counted else "pipeline_rejects" }} r where {{ sql(condition) }} group by 1, 2, 3, 4, 5
{% endmacro %}

{% macro of_sources(source) %}
{% if source and source.endswith("*") %}and substr(source, 1, {{ source | length - 1 }}) = {{ bind(source[:-1]) }}
{% elif source %}and source = {{ bind(source) }}{% endif %}
{% endmacro %}

{% macro counts(source) %}
select * from pipeline_reject_counts
where pipeline = {{ bind(this.pipeline) }} and rejects > 0 {{ of_sources(source) }}
order by rejects desc, cause
{% endmacro %}
