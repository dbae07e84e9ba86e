{# An event's `_kind` is 'row', 'delete' or 'unread'. Its `_origin` is 0 for a stored version, 1 for a row of the
   log, 2 for one that the log implies, and 3 for one of this batch. `l` is a row of the log, `d` a delivery. #}
{% from "databases/database.sql" import same, time with context %}
{% from "write/order.sql" import is_older, sorted, with_epoch with context %}
{% from "write/strategies/base.sql" import has_outcome, is_superseded, live_copy, notes_sighting, stage, table with context %}
{% set plan, order, batch = this.plan, this.timeline_order, this.plan.batch %}
{% set key, sightings, deliveries = plan.key | names, this.log.sightings | name, this.log.deliveries | name %}
{% set first_term, is_delete = order.terms | first, "s._is_delete" if plan.source.has_delete_rows else "1 = 0" %}
{% set earliest = batch.deliveries | min(attribute="delivered_at") %}

{# These columns of `alias`, or with no alias nulls, apart from those that `others` has an expression for. #}
{% macro picked(columns, alias, others={}) %}
{% for column in columns %}
{{ others.get(column) or (alias ~ "." ~ column | name if alias else "cast(null as " ~ plan.staged_type(db, column) ~ ")") }} as {{ column | alias }}{{ "," if not loop.last }}
{% endfor %}
{% endmacro %}

{% macro event(alias, others={}) %}{{ picked(this.event_columns, alias, others) }}{% endmacro %}

{# An event of the key `k` that stands before all the rows of a snapshot. #}
{% macro of_snapshot(date, extracted_at, moment) %}
{{ plan.key | names("k") }}, {% set others = {"_extracted_at": extracted_at, "_source_line": "0", "_valid_from": moment} %}
{{ picked(this.event_columns[plan.key | length:], none, dict(others, _source_date=date, _source_file="''", _row_hash="''")) }}
{% endmacro %}

{% macro of_this_snapshot() %}{{ of_snapshot(order.is_dated and time(batch.dated), time(earliest.delivered_at), time(batch.moment)) }}{% endmacro %}

{% macro held_at(moment) %}t._valid_from <= {{ moment }} and (t._is_current or t._valid_to > {{ moment }}){% endmacro %}

{% macro keys_in_force() %}select {{ key }} from {{ table() }} t where {{ held_at(time(batch.moment)) }}{% endmacro %}

{% macro stale_rows() %}
select s.{{ db.row_id }} from {{ stage() }} s join {{ table() }} t on {{ same(plan.key, "t", "s") }}
where {{ held_at(time(batch.dated or plan.delivered_by)) if plan.source.is_snapshot else "t._is_current" }} and {{ is_superseded() }}
{% endmacro %}

{% macro move_to_end_of_snapshot() %}
update {{ stage() }} set _extracted_at = {{ bind(plan.delivered_by) }}, _valid_from = {{ bind(batch.dated or plan.delivered_by) }}
{% endmacro %}

{% macro unread_keys(has_stale_rows) %}
select distinct {{ key }} from _staged_rejects
{% if has_stale_rows %}union select {{ key }} from {{ stage() }} where {{ db.row_id }} in ({{ stale_rows() }}){% endif %}
{% endmacro %}

{% macro unread() %}select {{ of_this_snapshot() }}, 'unread' as _kind from _unread k{% endmacro %}

{% macro delivery(is_complete) %}
select {{ this.number }} as _number, {{ time(batch.dated) }} as _source_date, {{ time(earliest.delivered_at) }} as _extracted_at,
       {{ time(batch.deliveries | map(attribute="delivered_at") | max) }} as _last_extracted_at, {{ is_complete | lower }} as _is_complete,
       {{ (earliest.file if batch.deliveries | length == 1 else none) | literal }} as _source_file, {{ batch.fingerprint | literal }} as _fingerprint
{% endmacro %}

{# All but the keys whose staged rows only continue their current version. #}
{% macro changing_keys(is_complete) %}
select distinct {{ plan.key | names("s") }} from {{ stage() }} s left join {{ table() }} t on {{ live_copy() }}
where not coalesce(s._row_hash = t._row_hash, 1 = 0) or {{ is_older(order, "s", "t") }}
{% if is_complete %}union select {{ key }} from _absent{% endif %}
{% endmacro %}

{# A stored version's lineage is that of its first sighting, but format 1 moved it on to the last. So where the
   timeline goes by lineage, the version starts at `_valid_from`. What the log implies for dates before the
   batch's own cannot change a version, and is left out. #}
{% macro events(is_complete) %}
{% set start = "case when t._valid_from < t.{0} then t._valid_from else t.{0} end".format(first_term) %}
select {{ event("t", {} if order.own else {first_term: start}) }}, 'row' as _kind, 0 as _origin,
       t.{{ db.row_id }} as _place, t._valid_to as _stored_to, t._pipeline_run_id as _run
from _keys k cross join {{ table() }} t where {{ same(plan.key, "t", "k") }}
union all select {{ event("l") }}, l._kind, 1, null, null, l._pipeline_run_id
from _keys k cross join {{ sightings }} l where {{ same(plan.key, "l", "k") }}
{% if order.is_dated %}
{% set moment = "case when l." ~ this.stage.clock | name ~ " is null then d._source_date else l._valid_from end" if this.stage.clock %}
union all select {{ event("l", {
    "_source_date": "d._source_date", "_extracted_at": "d._extracted_at", "_source_file": "coalesce(d._source_file, l._source_file)",
    "_source_line": "null", "_valid_from": moment or "d._source_date"
}) }}, l._kind, 2, null, null, null
from _keys k cross join {{ sightings }} l cross join {{ deliveries }} d
where {{ same(plan.key, "l", "k") }} and d._number > l._first and d._number <= l._last and {{ is_from_this_date() }}
{% endif %}
union all select {{ event("s") }}, case when {{ is_delete }} then 'delete' else 'row' end, 3, s.{{ db.row_id }}, null, null
from {{ stage() }} s join _keys k on {{ same(plan.key, "s", "k") }}
{% if is_complete %}union all select {{ of_this_snapshot() }}, 'delete', 3, null, null, null from _absent k{% endif %}
{% endmacro %}

{% macro is_from_this_date() %}d._source_date >= {{ time(batch.deliveries | map(attribute="dated") | select | min | default(none)) }}{% endmacro %}

{% macro add_implied_absences() %}
insert into _events ({{ this.event_columns | names }}, _kind, _origin)
select {{ of_snapshot("d._source_date", "d._extracted_at", "d._source_date") }}, 'delete', 2
from _keys k cross join {{ deliveries }} d left join _events e
  on {{ same(plan.key, "e", "k") }} and e._source_date = d._source_date and e._extracted_at between d._extracted_at and d._last_extracted_at
where d._is_complete and {{ is_from_this_date() }} and e._kind is null
{% endmacro %}

{# A border starts or ends a version. No event's `_time` is later than that of one after it, so intervals meet.
   A staged row that stands just before the stored start of its own version moves that start. #}
{% macro timeline() %}
select *, case
    when _origin < 3 or _place is null then null
    when _kind = 'row' and not _is_border then 'unchanged'
    when _kind = 'row' and _next_stored < coalesce(_next_border, _next_stored + 1) then 'updated'
    when _kind = 'row' then case when _kind_before = 'row' and not _is_late then 'updated' else 'inserted' end
    when _kind_before = 'delete' and _hash_before = _row_hash then 'unchanged'
    when _is_late and not _is_border then 'superseded'
    else 'deleted'
end as _outcome from (
    select *, min(case when _is_border then _time end) over later as _until,
           min(case when _is_border then _position end) over later as _next_border,
           min(case when _origin = 0 then _position end) over later as _next_stored,
           coalesce(min(_origin) over later, 3) < 3 as _is_late
    from (
        select *, min(_valid_from) over (partition by {{ key }} order by _position desc) as _time,
               _kind <> _kind_before or (_kind = 'row' and _row_hash <> _hash_before) as _is_border
        from (
            select *, row_number() over w as _position, lag(_kind, 1, 'delete') over w as _kind_before, lag(_row_hash) over w as _hash_before
            from {{ with_epoch(order, plan.key, "select * from _events where _kind <> 'unread'") }}
            window w as (partition by {{ key }} order by {{ sorted(order, false) }}, _origin, _stored_to nulls last)
        ) positioned
    ) bordered
    window later as (partition by {{ key }} order by _position desc rows between unbounded preceding and 1 preceding)
) bounded
{% endmacro %}

{% macro outcomes() %}
select s.{{ db.row_id }} as _place, coalesce(e._outcome, 'unchanged') as _outcome from {{ stage() }} s
left join (select _place, _outcome from _timeline where _origin = 3) e on e._place = s.{{ db.row_id }}
{% endmacro %}

{% macro count_outcomes() %}select _outcome, count(*) from _outcomes group by 1{% endmacro %}

{% macro is_absence() %}_origin = 3 and _place is null and _is_border{% endmacro %}

{% macro count_ended() %}
select (select count(*) from (
    select {{ key }} from _timeline where _origin = 0 and _stored_to is null
    except select {{ key }} from _timeline where _kind = 'row' and _is_border and _until is null
) ended), (select count(*) from _timeline where {{ is_absence() }})
{% endmacro %}

{% macro runs_in_timeline() %}select distinct _run from _events where _run is not null{% endmacro %}

{% set interval = {"_valid_from": "e._time", "_valid_to": "e._until", "_is_current": "e._until is null"} %}

{% macro stored_versions(are_kept) %}
select {{ key }}, _place as {{ db.row_id }}, {{ picked(interval, none, interval) }} from _timeline e where _origin = 0 and
{{ "_is_border and (_time <> _valid_from or not coalesce(_until = _stored_to, _until is null and _stored_to is null))" if are_kept else "not _is_border" }}
{% endmacro %}

{% macro new_versions() %}
select {{ picked(plan.types, "s", interval) }} from _timeline e cross join {{ stage() }} s
where s.{{ db.row_id }} = e._place and e._outcome in ('inserted', 'updated')
{% endmacro %}

{# A late row has come between two sightings of a version, so the later one starts a version with the same values. #}
{% macro reopened_versions() %}
select {{ event("e", interval) }}, {{ picked(plan.types | reject("in", this.event_columns) | list, "t", interval) }}
from _timeline e cross join (
    select {{ key }}, _row_hash, max(_place) as _place from _timeline where _origin = 0 group by {{ key }}, _row_hash
) v cross join {{ table() }} t
where e._origin in (1, 2) and e._kind = 'row' and e._is_border and {{ same(plan.key, "v", "e") }} and v._row_hash = e._row_hash
  and t.{{ db.row_id }} = v._place and {{ same(plan.key, "t", "v") }}
{% endmacro %}

{% macro reopened() %}select * from _reopened{% endmacro %}

{% macro events_to_remember() %}
select * from _timeline where _origin = 0 and not _is_border
   or _kind = 'delete' and (_origin > 1 and _is_border or _outcome <> 'unchanged' {{ "or _outcome = 'unchanged'" if this.may_note_sightings }})
{% endmacro %}

{% macro is_sighting() %}{{ has_outcome(["unchanged"]) }} and not {{ is_delete }} and {{ notes_sighting("s") }}{% endmacro %}

{% macro continued_sightings() %}
select {{ plan.key | names("l") }}, l._row_hash, l.{{ db.row_id }} as {{ db.row_id }}, {{ this.number }} as _last from {{ stage() }} s cross join {{ sightings }} l
where {{ is_sighting() }} and {{ same(plan.key, "l", "s") }} and l._row_hash = s._row_hash and l._last = {{ this.number - 1 }}
{% endmacro %}

{# With no dates, one sighting after the last file that may yet load is enough. #}
{% macro new_sightings() %}
{% set number = "cast(" ~ (this.number or "null") ~ " as bigint)" %}
select {{ event("s") }}, 'row' as _kind, {{ number }} as _first, {{ number }} as _last from {{ stage() }} s
left join {{ sightings }} l on {{ same(plan.key, "l", "s") }} and l._row_hash = s._row_hash and
{% if plan.awaited_since and not this.may_have_ties %}l._extracted_at > {{ bind(plan.awaited_since) }}
{% else %}l._last = {{ number }}{% endif %}
where {{ is_sighting() }} and l._kind is null
{% endmacro %}

{% macro is_change() %}_outcome in ('inserted', 'updated', 'deleted'){% endmacro %}

{% macro changed_events() %}select _source_file, _source_line, _next_border is null as _is_final from _timeline where {{ is_change() }}{% endmacro %}

{% macro other_keys() %}
select {{ key }} from _timeline where {{ is_change() }} or {{ is_absence() }}
except select {{ key }} from _timeline where {{ is_change() }} and _next_border is null
{% endmacro %}

{% macro is_out_of_order() %}
{% set versions %}select {{ this.event_columns | names }} from {{ table() }}{% endset %}
select exists (select 1 from (
    select _valid_from, lag(_valid_from) over (partition by {{ key }} order by {{ sorted(order, false) }}) as _before
    from {{ with_epoch(order, plan.key, versions) }}
) ordered where _before > _valid_from)
{% endmacro %}

{# The later sightings that lineage shows, a delete for each version that no other follows, and the tombstones.
   Format 1 closed a version at its own start where the next one began earlier. #}
{% macro start_log(tombstones) %}
{% set clock = this.stage.clock or ("_source_date" if order.is_dated and not order.own else "_extracted_at") %}
{% set time_of = "date(t.{})" if plan.types[clock].kind == "date" else "t.{}" %}
{% set end = "case when {0} = t.{1} or {2} then {3} else t.{1} end".format(
    time_of.format("_valid_from"), clock | name, "1 = 0" if order.own else "1 = 1", time_of.format("_valid_to")
) %}
insert into {{ sightings }} ({{ this.event_columns | names }}, _kind, _pipeline_run_id)
select {{ event("t", {clock: end, "_valid_from": "t._valid_to", "_source_line": "t._source_line + 1", "_row_hash": "''"}) }}, 'delete', t._pipeline_run_id
from {{ table() }} t left join {{ table() }} n on {{ same(plan.key, "n", "t") }} and n._valid_from = t._valid_to and n._row_hash <> t._row_hash
where not t._is_current and n._row_hash is null and (t._valid_to > t._valid_from or not exists (
    select 1 from {{ table() }} e where {{ same(plan.key, "e", "t") }} and e._valid_from < t._valid_to and e._extracted_at > t._extracted_at
))
{% if not order.own %}
union all select {{ event("t", {"_valid_from": "t." ~ clock}) }}, 'row', _pipeline_run_id from {{ table() }} t where t._valid_from < t.{{ clock }}
{% endif %}
{% if tombstones %}
union all select {{ event("g", {"_valid_from": "g." ~ (clock if plan.types[clock].kind == "timestamp" else "_extracted_at") | name}) }},
       'delete', _pipeline_run_id from {{ tombstones | name }} g
{% endif %}
{% endmacro %}
