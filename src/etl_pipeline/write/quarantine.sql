{# `s` is a staged row, and `r` a stored reject. #}
{% from "databases/database.sql" import is_in, time with context %}
{% from "ledger/records.sql" import is_own, of_source with context %}
{% from "ledger/rejects.sql" import add_to_counts, add_to_groups, appended with context %}
{% from "write/order.sql" import is_older with context %}
{% from "write/strategies/base.sql" import known with context %}
{% set plan, json = this.plan, db.types["json"] %}

{% macro whole_key(key=plan.key) %}
({% for column in key %}replace(cast(s.{{ column | name }} as text), '|', '\|'){{ " || ' | ' || " if not loop.last }}{% endfor %})
{% endmacro %}

{# The key as one text, cut to a length that an index can hold. Null if a part is missing. Where rows with no
   key are read again, a row's hash stands for its key. #}
{% macro key_text() %}{{ "substr(" ~ whole_key() ~ ", 1, " ~ key_chars ~ ")" if plan.key else "s._row_hash" if plan.source.rereads else "null" }}{% endmacro %}

{# A row that lacks a part of its key is filed under its hash. #}
{% macro row_key(hash) %}{{ "coalesce(" ~ key_text() ~ ", " ~ hash ~ ")" if plan.key else key_text() }}{% endmacro %}

{# Tells apart the keys that `key_text` has cut. #}
{% macro key_digest() %}
{% if plan.key %}case when length({{ whole_key() }}) >= {{ key_chars }} then {{ db.digest.format(whole_key()) }} end{% else %}null{% endif %}
{% endmacro %}

{% macro look_up(condition) %}{{ db.look_up.format("pipeline_rejects", "r", condition ~ " and " ~ is_own("r")) }}{% endmacro %}

{# Overlapping windows bring the same bad rows again, and so does a file that replaces its earlier content.
   The first are all known. Of the second, the open ones have been resolved, and the dismissed ones are known. #}
{% macro mark_known() %}
{% set stored %}
select r.row_hash as hash from (select distinct _row_hash from _staged_rejects) s
{{ look_up("r.row_hash = s._row_hash and (r.is_edited or r.status = 'dismissed')") }}
where r.status || '' {{ "<> 'resolved'" if plan.source.rereads else "= 'dismissed'" }}
{% if plan.earlier_contents %}and r.delivered_at {{ is_in(plan.earlier_contents) }}{% endif %}
{% if plan.source.rereads %}
union all select r.row_hash from (select distinct {{ row_key("s._row_hash") }} as row_key from _staged_rejects s) s
{{ look_up("r.row_key = s.row_key") }} where r.status || '' in ('quarantined', 'condemned') and not r.is_edited
{% endif %}
{% endset %}
update _staged_rejects set _is_known = true where {{ db.row_id }} in ({{ known("_staged_rejects", stored, plan.source.rereads) }})
{% endmacro %}

{# A backfill reads files that have loaded, and so the very lines whose rejects have been resolved since. #}
{% macro mark_resolved_known() %}
update _staged_rejects set _is_known = true where _is_known is null and (_extracted_at, _source_line, _cause) in (
    select r.delivered_at, r.line, r.cause from (select distinct {{ row_key("s._row_hash") }} as row_key from _staged_rejects s) s
    {{ look_up("r.row_key = s.row_key") }} where r.status || '' = 'resolved' and not r.is_edited
)
{% endmacro %}

{% macro mark_all_known() %}update _staged_rejects set _is_known = true{% endmacro %}

{# The stored rejects of the same record. A fix may have filed one under another key. #}
{% macro originals(aggregate, states) %}
(select {{ aggregate }} from (
    {% for filed in ["r.row_key = " ~ row_key("s._row_hash"), "(r.is_edited or r.status = 'dismissed')"] %}
    select r.run_id from pipeline_rejects r
    where {{ filed }} and r.row_hash = s._row_hash and {{ is_own("r") }} and r.status || '' in {{ states }}
    {{ "union all" if not loop.last }}
    {% endfor %}
) r)
{% endmacro %}

{# A keyed row that fails just as it did in an earlier delivery. #}
{% macro condemn_repeats(reason) %}
update _staged_rejects as s
set _condemned = true, _cause = _cause || '; DUPLICATE_FAILURE',
    _reasons = cast({{ appended("_reasons", bind(reason.model_dump_json())) }} as text)
where _is_known is null and not _condemned and {{ originals("count(*)", "('quarantined', 'dismissed')") }} > 0
{% endmacro %}

{% macro runs_repeated() %}
select distinct {{ originals("min(r.run_id)", "('quarantined')") }} from _staged_rejects s where _condemned
{% endmacro %}

{% macro insert(status, entry) %}
insert into pipeline_rejects (
    pipeline, source, run_id, batch_id, file, line, raw, fields, sealed, row_hash, row_key, key_digest, row_version,
    source_date, delivered_at, status, attempts, reasons, cause, rules, missing_parent, history, created_at, closed_at, parent_key
)
select {{ bind(this.pipeline) }}, {{ bind(this.source) }}, {{ bind(plan.run_id) }}, {{ bind(plan.batch.id) }}, _source_file,
       _source_line, _raw, _fields, _sealed, _row_hash, {{ row_key("_row_hash") }}, {{ key_digest() }}, cast(_version as text),
       {{ "_source_date" if plan.order.is_dated else "null" }}, _extracted_at, {{ bind(status) }}, 1, cast(_reasons as {{ json }}),
       _cause, _rules, _missing_parent, cast({{ bind("[" ~ entry ~ "]") }} as {{ json }}), {{ time(this.rejects.now) }},
       {{ time(none if status == "quarantined" else this.rejects.now) }},
       {{ whole_key(plan.source.parent_key) if plan.source.parent else "null" }}
from _staged_rejects s where _is_known is null and {{ "not" if status == "quarantined" }} _condemned
order by _extracted_at, _source_line
{% endmacro %}

{% macro count_stored() %}
{% set query %}
select {{ bind(this.pipeline) }}, {{ bind(this.source) }}, case when _condemned then 'condemned' else 'quarantined' end, _cause, count(*)
from _staged_rejects where _is_known is null group by 3, 4
{% endset %}
{{ add_to_counts(query) }}
{% endmacro %}

{% macro group_stored() %}
{% set rejects %}
select {% for name in ["pipeline", "source"] %}cast({{ bind(this[name]) }} as text) as {{ name }}, {% endfor %}
       cast({{ bind(plan.run_id) }} as text) as run_id, case when _condemned then 'condemned' else 'quarantined' end as status,
       _cause as cause, _rules as rules, _source_file as file
from _staged_rejects where _is_known is null
{% endset %}
{{ add_to_groups(rejects, 1) }}
{% endmacro %}

{# Open, or out of attempts. #}
{% macro is_awaited(status) %}
{{ status }} in ('quarantined', 'condemned') and ({{ status }} = 'quarantined' or r.cause like '%MAX_ATTEMPTS')
{% endmacro %}

{% macro awaited() %}
select id, row_key, key_digest, row_hash, row_version, source_date, delivered_at, line, missing_parent from pipeline_rejects r
where {{ of_source() }} and {{ is_awaited("r.status") }}
{% endmacro %}

{# A snapshot that comes late takes the place of none that has a later date. #}
{% macro replaced_ids() %}
select id from ({{ awaited() }}) r {% if plan.earlier_contents %}where delivered_at {{ is_in(plan.earlier_contents) }}
{% elif not plan.starts_afresh %}where source_date <= {{ bind(plan.batch.dated) }}{% endif %}
{% endmacro %}

{# Of a child: those that their parent no longer has, and those whose parent is gone. #}
{% macro dropped_ids(parents) %}
select id from pipeline_rejects r where {{ of_source() }} and {{ is_awaited("r.status") }} and (
    parent_key in (select {{ whole_key(plan.source.parent_key) }} from {{ parents | name }} s)
    and row_hash not in (select _row_hash from _staged_rejects)
    {% if plan.batch.has_lost_parents %}
    or id in (
        select id from pipeline_rejects r where {{ of_source() }} and parent_key is not null and not exists (
            select 1 from {{ plan.source.parent.table | name }} s where {{ whole_key(plan.source.parent.key) }} = r.parent_key
        )
    )
    {% endif %}
)
{% endmacro %}

{# The sealed text of an edited reject has the edit, and stays. #}
{% macro renew_records() %}
update pipeline_rejects as r set raw = s._raw, sealed = s._sealed from _staged_rejects s
where s._is_known and r.row_key = {{ row_key("s._row_hash") }} and r.row_hash = s._row_hash and {{ is_own("r") }}
  and r.status || '' <> 'resolved' and (r.sealed is null or not r.is_edited)
{% endmacro %}

{# With `keeps_orphans`, an orphan is a version that has yet to load, so only the same version corrects it.
   Format 1 kept a reject's date as its version where it had no other, and else not at all. #}
{% macro corrected_ids(stage, is_materialized, keeps_orphans) %}
{% set time_type = db.types["timestamp"] %}
select distinct r.id from {{ stage | name }} s
{% if is_materialized %}cross join _awaited r where r.row_key = {{ key_text() }}
{% else %}{{ look_up("r.row_key = " ~ key_text()) }} where {{ is_awaited("r.status || ''") }}
{% endif %}
  and r.delivered_at < s._extracted_at
  {{ "and coalesce(r.source_date <= s._source_date, 1 = 1)" if plan.source.is_snapshot and plan.order.is_dated }}
  {% if plan.source.rereads %}and not exists (select 1 from _staged_rejects k where k._is_known and k._row_hash = r.row_hash){% endif %}
  {% if plan.key %}
  and (length(r.row_key) < {{ key_chars }} or r.key_digest = {{ key_digest() }})
  and (select {{ is_older(plan.order, "v", "s") }}
      {% if keeps_orphans %}and (r.missing_parent is null or {{ is_older(plan.order, "s", "v", true) }}){% endif %} from (
      select r.delivered_at as _extracted_at, r.line as _source_line,
      {% if this.version %}r.source_date as _source_date, cast(r.row_version as {{ plan.staged_type(db, this.version) }}) as {{ this.version | name }}
      {% else %}{{ "coalesce(r.source_date, cast(r.row_version as " ~ time_type ~ "))" if plan.order.is_dated else "null" }} as _source_date
      {% endif %}
  ) v)
  {% endif %}
{% endmacro %}

{% macro as_text(ids) %}
select id, status, file, line, raw, fields, cause, cast(reasons as text), row_hash, attempts, cast(history as text)
from pipeline_rejects where id in ({{ sql(ids) }}) order by id
{% endmacro %}

{# In a replay, a staged reject is a stored one that has failed again. One that passed has no `_cause`.
   It costs an attempt only if somebody asked for it, and its values or its reasons have changed. #}
{% macro attempts() %}
{% set has_new_cause = "(s._cause <> r.cause or coalesce(s._rules <> r.rules, 1 = 0))" %}
select r.id as _id, _retried.is_asked as _is_asked, {{ has_new_cause }} as _has_new_cause,
       _retried.has_edit or (_retried.is_asked and r.status = 'quarantined' and {{ has_new_cause }}) as _is_attempt, s.*
from _retried cross join pipeline_rejects r left join _staged_rejects s on s._source_line = r.line and s._source_file = r.file
where r.id = _retried.id
{% endmacro %}

{% macro passed_ids() %}select _id as id from _attempts where _cause is null{% endmacro %}

{% macro failed_ids(with_new_causes) %}
select _id as id from _attempts where _cause is not null and (_is_asked {{ "or _has_new_cause" if with_new_causes }})
{% endmacro %}

{% macro fail_again(entry) %}
update pipeline_rejects as r
set attempts = r.attempts + case when _is_attempt then 1 else 0 end,
    status = case when s._condemned then 'condemned' else 'quarantined' end,
    closed_at = case when s._condemned then {{ time(this.rejects.now) }} end,
    reasons = cast(s._reasons as {{ json }}), cause = s._cause, rules = s._rules, missing_parent = s._missing_parent,
    {% if plan.key %}row_key = {{ row_key("r.row_hash") }}, key_digest = {{ key_digest() }},{% endif %}
    {% if this.version %}row_version = cast(s._version as text),{% endif %} history = {{ appended("r.history", bind(entry)) }}
from _attempts s where r.id = s._id and _cause is not null and (_is_asked or _has_new_cause)
{% endmacro %}

{% macro condemn_exhausted(reason, most) %}
update pipeline_rejects
set status = 'condemned', closed_at = {{ bind(this.rejects.now) }}, cause = cause || '; MAX_ATTEMPTS',
    reasons = {{ appended("reasons", bind(reason.model_dump_json())) }}
where id in (select id from _chosen) and status || '' = 'quarantined' and attempts >= {{ most | int }}
{% endmacro %}

{% macro count_attempts() %}
select count(_cause), count(*) filter (where _condemned), sum(r.attempts) from _attempts a cross join pipeline_rejects r where r.id = a._id
{% endmacro %}

{% macro earlier_attempts() %}
select file, line, attempts, cast(history as text) from pipeline_rejects where id in (select id from _retried)
{% endmacro %}
