{% from "ledger.sql" import is_own with context %}
{% from "merge.sql" import known with context %}
{% from "rejects.sql" import add_to_counts, among, appended, choose, noted, of_source with context %}
{% set json = db.types["json"] %}

{# A staged row's key as one text, cut to a length that an index can hold. Null if a part is missing.
   Where rows with no key are read again, a row's hash stands for its key. #}
{% macro key_text() %}
    {%- if the.key -%}
    substr({% for column in the.key %}
        replace(cast(s.{{ column | name }} as text), '|', '\|'){{ " || ' | ' ||" if not loop.last }}
    {%- endfor %}, 1, 600)
    {%- else %}{{ "s._row_hash" if the.rereads else "null" }}{% endif -%}
{% endmacro %}

{# Through the index of keys. Left to itself, PostgreSQL may take a source to have one reject, and read the
   other side anew for each that it has. #}
{% macro filed_under(key) %}
{{ db.look_up.format("pipeline_rejects", "r", "r.row_key = " ~ key ~ " and " ~ is_own("r.")) }}
{% endmacro %}

{# Overlapping windows bring the same bad rows again. Nobody sent them again, so they are not stored again. #}
{% macro mark_known() %}
{% set stored %}
select r.row_hash as hash
from (select distinct coalesce({{ key_text() }}, s._row_hash) as row_key from {{ the.rejects | name }} s) keys
{{ filed_under("keys.row_key") }}
where r.status || '' <> 'resolved' or r.is_edited
{% endset %}
update {{ the.rejects | name }} set _is_known = true where {{ db.row_id }} in ({{ known(the.rejects, stored) }})
{% endmacro %}

{# A look-up for each staged reject, as in `filed_under`. #}
{% macro originals(aggregate, states) %}
(select {{ aggregate }} from pipeline_rejects r
 where r.row_key = coalesce({{ key_text() }}, s._row_hash) and r.row_hash = s._row_hash
   and {{ is_own("r.") }} and r.status || '' in {{ states }})
{% endmacro %}

{# A keyed row that fails just as it did in an earlier delivery. #}
{% macro condemn_repeats() %}
update {{ the.rejects | name }} as s
set _condemned = true, _reasons = cast({{ appended("_reasons", bind(the.reason)) }} as text),
    _cause = _cause || '; DUPLICATE_FAILURE'
where _is_known is null and not _condemned and {{ originals("count(*)", "('quarantined', 'dismissed')") }} > 0
{% endmacro %}

{% macro runs_repeated() %}
select distinct {{ originals("min(r.run_id)", "('quarantined')") }} from {{ the.rejects | name }} s where s._condemned
{% endmacro %}

{# A row with no whole key is filed under its hash. #}
{% macro row_key(hash) %}{% if the.key or the.rereads %}coalesce({{ key_text() }}, {{ hash }}){% else %}null{% endif %}{% endmacro %}

{% macro row_version() %}{{ "cast(s._version as text)" if the.version else "null" }}{% endmacro %}

{% macro store() %}
insert into pipeline_rejects (
    pipeline, source, run_id, batch_id, file, line, raw, fields, sealed, row_hash, row_key, row_version,
    delivered_at, status, attempts, reasons, cause, missing_parent, history, created_at, closed_at
)
select {{ bind(the.pipeline) }}, {{ bind(the.source) }}, {{ bind(the.run_id) }}, {{ bind(the.batch_id) }},
       _source_file, _source_line, _raw, _fields, _sealed, _row_hash, {{ row_key("_row_hash") }}, {{ row_version() }},
       _extracted_at, {{ bind(the.status) }}, 1, cast(_reasons as {{ json }}), _cause, _missing_parent,
       cast({{ bind(the.history) }} as {{ json }}), {{ bind(the.now) }},
       {{ "null" if the.status == "quarantined" else bind(the.now) }}
from {{ the.rejects | name }} s
where _is_known is null and {{ "not" if the.status == "quarantined" }} _condemned
order by _extracted_at, _source_line
{% endmacro %}

{% macro count_stored() %}
{% set query %}
select {{ bind(the.pipeline) }}, {{ bind(the.source) }}, case when _condemned then 'condemned' else 'quarantined' end, _cause, count(*)
from {{ the.rejects | name }} where _is_known is null group by 3, 4
{% endset %}
{{ add_to_counts(query) }}
{% endmacro %}

{% macro choose_replaced() %}
{{ choose() }} where {{ of_source() }} and {{ is_awaited() }} {% if the.file %}and file = {{ bind(the.file) }}{% endif %}
{% endmacro %}

{# Open, or out of attempts. `|| ''` keeps SQLite on the index of keys, where it would scan all open rejects
   for each staged row. #}
{% macro is_awaited(by_key=false) %}
{% set status = "r.status || ''" if by_key else "r.status" %}
{{ status }} in ('quarantined', 'condemned') and ({{ status }} = 'quarantined' or r.cause like '%MAX_ATTEMPTS')
{% endmacro %}

{% macro gather_awaited() %}
create temporary table {{ the.awaited | name }} as
select id, row_key, row_hash, row_version, delivered_at from pipeline_rejects r
where {{ of_source() }} and {{ is_awaited() }}
{% endmacro %}

{% macro choose_corrected() %}
create temporary table _chosen as
select distinct r.id from {{ the.stage | name }} s
{% if the.awaited %}cross join {{ the.awaited | name }} r where r.row_key = {{ key_text() }}
{% else %}{{ filed_under(key_text()) }} where {{ is_awaited(by_key=true) }}
{% endif %}
  and r.delivered_at < s._extracted_at
  {% if the.rereads %}
  and not exists (select 1 from {{ the.rejects | name }} k where k._is_known and k._row_hash = r.row_hash)
  {% endif %}
  {% if the.version %}
  and (r.row_version is null
       or cast(r.row_version as {{ db.sql_type(the.version_type) }}) {{ ">=" if the.keeps_least else "<=" }} s.{{ the.version | name }})
  {% endif %}
{% endmacro %}

{# In a replay, a staged reject is a stored one that has failed again. #}

{% macro is_its_copy() %}s._source_file = r.file and s._source_line = r.line{% endmacro %}

{% macro choose_passed() %}
{{ choose() }} left join {{ the.rejects | name }} s on {{ is_its_copy() }}
where {{ among(the.replay.asked + the.replay.unasked) }} and s._source_line is null
{% endmacro %}

{% macro choose_failed() %}
{{ choose() }} join {{ the.rejects | name }} s on {{ is_its_copy() }}
where {{ among(the.replay.asked + the.replay.unasked) }} and ({{ among(the.replay.asked) }} or s._cause <> r.cause)
{% endmacro %}

{% macro fail_again() %}
update pipeline_rejects as r
set attempts = attempts + case when {{ among(the.replay.asked) }} then 1 else 0 end,
    status = case when s._condemned then 'condemned' else 'quarantined' end,
    closed_at = case when s._condemned then cast({{ bind(the.now) }} as {{ db.types["timestamp"] }}) end,
    reasons = cast(s._reasons as {{ json }}), cause = s._cause, missing_parent = s._missing_parent,
    row_key = {{ row_key("r.row_hash") if the.key else "r.row_key" }}, row_version = {{ row_version() }}, {{ noted() }}
from {{ the.rejects | name }} s where {{ is_its_copy() }} and r.id in (select id from _chosen)
{% endmacro %}

{% macro condemn_exhausted() %}
update pipeline_rejects
set status = 'condemned', closed_at = {{ bind(the.now) }}, cause = cause || '; MAX_ATTEMPTS',
    reasons = {{ appended("reasons", bind(the.reason)) }}
where id in (select id from _chosen) and status || '' = 'quarantined' and attempts >= {{ the.most | int }}
{% endmacro %}

{% macro count_attempts() %}
select sum(attempts) from pipeline_rejects r where {{ among(the.replay.asked + the.replay.unasked) }}
{% endmacro %}

{% macro count_staged() %}
select count(*), count(*) filter (where _condemned) from {{ the.rejects | name }}
{% endmacro %}
