{% from "merge.sql" import known with context %}
{% set json = db.types["json"] %}

{% macro of_source() %}r.pipeline = {{ bind(the.pipeline) }} and r.source = {{ bind(the.source) }}{% endmacro %}

{# A staged row's key as one text, cut to a length that an index can hold. Null if a part is missing.
   Where rows with no key are read again, a row's hash stands for its key. #}
{% macro key_text() %}
    {%- if the.key -%}
    substr({% for column in the.key %}
        replace(cast(s.{{ column | name }} as text), '|', '\|'){{ " || ' | ' ||" if not loop.last }}
    {%- endfor %}, 1, 600)
    {%- else %}{{ "s._row_hash" if the.rereads else "null" }}{% endif -%}
{% endmacro %}

{% macro appended(array, item) %}
cast(substr(cast({{ array }} as text), 1, length(cast({{ array }} as text)) - 1) || ',' || {{ bind(item) }} || ']' as {{ json }})
{% endmacro %}

{# Overlapping windows bring the same bad rows again. Nobody sent them again, so they are not stored again. #}
{% macro mark_known() %}
{% set stored %}
select r.row_hash as hash
from (select distinct coalesce({{ key_text() }}, s._row_hash) as row_key from {{ the.rejects | name }} s) keys
cross join pipeline_rejects r
where r.row_key = keys.row_key and {{ of_source() }} and r.status || '' <> 'resolved'
{% endset %}
update {{ the.rejects | name }} set _is_known = true where {{ db.row_id }} in ({{ known(the.rejects, stored) }})
{% endmacro %}

{# A keyed row that fails just as it did in an earlier delivery. #}
{% macro condemn_repeats() %}
update {{ the.rejects | name }} as s
set _condemned = true, _reasons = cast({{ appended("_reasons", the.reason) }} as text)
where _is_known is null and not _condemned and exists (
    select 1 from pipeline_rejects r
    where r.row_key = coalesce({{ key_text() }}, s._row_hash) and r.row_hash = s._row_hash
      and {{ of_source() }} and r.status || '' in ('quarantined', 'dismissed')
)
{% endmacro %}

{# A row with no whole key is filed under its hash. #}
{% macro store() %}
insert into pipeline_rejects (
    pipeline, source, run_id, batch_id, file, line, raw, fields, sealed, row_hash, row_key, row_version,
    delivered_at, status, attempts, reasons, history, created_at
)
select {{ bind(the.pipeline) }}, {{ bind(the.source) }}, {{ bind(the.run_id) }}, {{ bind(the.batch_id) }},
       _source_file, _source_line, _raw, _fields, _sealed, _row_hash,
       {% if the.key %}coalesce({{ key_text() }}, _row_hash){% else %}{{ key_text() }}{% endif %},
       {% if the.version %}cast(_version as text){% else %}null{% endif %},
       _extracted_at, {{ bind(the.status) }}, 1, cast(_reasons as {{ json }}),
       cast({{ bind(the.history) }} as {{ json }}), {{ bind(the.now) }}
from {{ the.rejects | name }} s
where _is_known is null and {{ "not" if the.status == "quarantined" }} _condemned
order by _extracted_at, _source_line
{% endmacro %}

{% macro any_open() %}
select 1 from pipeline_rejects r where {{ of_source() }} and r.status = 'quarantined' limit 1
{% endmacro %}

{% macro resolve() %}
update pipeline_rejects set status = 'resolved', history = {{ appended("history", the.event) }}
{% endmacro %}

{% macro resolve_all() %}
{{ resolve() }}
where pipeline = {{ bind(the.pipeline) }} and source = {{ bind(the.source) }} and status = 'quarantined'
{% if the.file %}and file = {{ bind(the.file) }}{% endif %}
{% endmacro %}

{# `|| ''` keeps SQLite on the index of keys, where it would scan all open rejects for each staged row. #}
{% macro resolve_corrected() %}
{{ resolve() }}
where id in (
    select r.id from {{ the.stage | name }} s cross join pipeline_rejects r
    where r.row_key = {{ key_text() }} and {{ of_source() }} and r.status || '' = 'quarantined'
      and r.delivered_at < s._extracted_at
      {% if the.rereads %}
      and not exists (select 1 from {{ the.rejects | name }} k where k._is_known and k._row_hash = r.row_hash)
      {% endif %}
      {% if the.version %}
      and case when {{ of_source() }} and r.row_version is not null
          then cast(r.row_version as {{ db.sql_type(the.version_type) }}) {{ ">=" if the.keeps_least else "<=" }} s.{{ the.version | name }}
          else true end
      {% endif %}
)
{% endmacro %}

{% macro list() %}
select id, source, file, line, raw, status, attempts, reasons from pipeline_rejects
where pipeline = {{ bind(the.pipeline) }} and id > {{ bind(the.after) }}
{% if the.source %}and source = {{ bind(the.source) }}{% endif %}
{% if the.status %}and status = {{ bind(the.status) }}{% endif %}
order by id limit {{ bind(the.limit) }}
{% endmacro %}
