{# Only PostgreSQL gets here. #}
{% from "databases/database.sql" import is_live, same, time with context %}
{% from "ledger/records.sql" import of_source with context %}
{% from "write/quarantine.sql" import whole_key with context %}
{% set plan, table, stage = this.plan, this.plan.table | name, this.stage.name | name %}
{% set delivery = plan.batch.deliveries[0] %}

{# Those on a range of pages. A row that is softly deleted equals none. Cutting the hashes here would take twice
   as long as sending them whole. #}
{% macro stored_rows(first, end, digits) %}
select _pipeline_run_id, string_agg(
    case when {{ is_live("s", plan.types) }} and octet_length(_row_hash) = {{ digits }} then _row_hash else repeat('0', {{ digits }}) end
    || replace({{ whole_key() }}, chr(10), ' '), chr(10)
) from {{ table }} s where ctid >= '({{ first | int }},0)' and ctid < '({{ end | int }},0)' group by 1
{% endmacro %}

{% macro rejected_keys() %}
select replace(row_key, chr(10), ' ') from pipeline_rejects where {{ of_source() }} and status in ('quarantined', 'condemned')
{% endmacro %}

{% macro stage_inserted() %}
with taken as (
    delete from {{ table }} t using {{ stage }} s
    where {{ same(plan.key, "t", "s") }} and t._pipeline_run_id = {{ bind(plan.run_id) }}
      and t._extracted_at = {{ time(delivery.delivered_at) }} and t._source_file = {{ bind(delivery.file) }}
    returning {{ plan.types | names("t") }}
)
insert into {{ stage }} ({{ plan.types | names }}) select * from taken
{% endmacro %}

{# The table has their values. The stage's defaults give them the rest of the batch's lineage. #}
{% macro stage_unchanged(unchanged) %}
{% set key, columns = plan.key | names, plan.schema.after.columns | map(attribute="name") | select("in", plan.types) | list %}
insert into {{ stage }} ({{ columns | names }}, _row_hash, _source_line
    {{ ", _source_date" if plan.order.is_dated }} {{ ", _is_delete" if plan.source.has_delete_rows }})
select {% for column in columns %}{{ [column] | names("u" if column == plan.order.own else "t") }}, {% endfor %}t._row_hash, u._source_line
    {{ ", " ~ time(delivery.dated) if plan.order.is_dated }} {{ ", 1 = 0" if plan.source.has_delete_rows }}
from {{ unchanged | name }} u join {{ table }} t on {{ same(plan.key, "t", "u") }}
where ({{ plan.key | names("u") }}) in (select {{ key }} from {{ stage }} union all select {{ key }} from _staged_rejects)
{% endmacro %}
