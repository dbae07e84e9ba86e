{% from "databases/database.sql" import is_live, same, time with context %}
{% from "write/order.sql" import is_older with context %}
{% from "write/strategies/base.sql" import has_outcome, is_same_row, is_superseded, notes_sighting, stage, table with context %}
{% set plan = this.plan %}

{# The one join that gives each staged row its outcome. `g` is the tombstone of its key. #}
{% macro compare() %}
{% set is_stored, is_live = "t." ~ plan.key[0] | name ~ " is not null", is_live("t", plan.types) %}
select s.{{ db.row_id }} as _place, coalesce({{ "g._pipeline_run_id" if this.tombstones else "null" }}, t._pipeline_run_id) as _run, case
    {% if this.tombstones %}
    when s._row_hash = g._row_hash then case when {{ is_older(plan.order, "g", "s") }} then 'deletes again' else 'unchanged' end
    when g._row_hash is not null and {{ is_older(plan.order, "s", "g", plan.loses_ties) }} then 'superseded'
    {% endif %}
    when {{ is_live }} and {{ is_superseded() }} then 'superseded'
    {% if plan.source.has_delete_rows %}when s._is_delete then case when {{ is_stored }} and {{ is_live }} then 'ends' else 'deletes nothing' end{% endif %}
    when not {{ is_stored }} then 'new'
    when not ({{ is_live }}) then 'revived'
    {% if this.may_note_sightings %}when {{ is_same_row() }} and {{ is_older(plan.order, "t", "s") }} then 'seen again'{% endif %}
    when {{ is_same_row() }} then 'unchanged'
    else 'changed'
end as _outcome
from {{ stage() }} s {{ (db.left_look_up if this.stage.prefers_index_look_ups else "left join {0} {1} on {2}").format(table(), "t", same(plan.key, "t", "s")) }}
{% if this.tombstones %}left join {{ this.tombstones | name }} g on {{ same(plan.key, "g", "s") }}{% endif %}
{% endmacro %}

{% macro count_outcomes() %}select _outcome, _run, count(*) from _outcomes group by 1, 2{% endmacro %}

{% macro sightings() %}select * from {{ stage() }} s where {{ has_outcome(["seen again"]) }} and {{ notes_sighting("s") }}{% endmacro %}

{% macro live_keys() %}select {{ plan.key | names }} from {{ table() }} t where {{ is_live("t", plan.types) }}{% endmacro %}

{% macro absent() %}select *, {{ time(plan.batch.moment) }} as _deleted_at from _absent{% endmacro %}
