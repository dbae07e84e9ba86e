{# `s` is a staged row, `t` a row of the table, and `d` a row of `_differences`, whose `_cause` is null unless
   something explains it. #}
{% from "databases/database.sql" import as_text, is_in, is_live, same, time with context %}
{% from "ledger/records.sql" import of_source with context %}
{% from "write/order.sql" import is_older with context %}
{% from "write/strategies/base.sql" import aliased, known, stage, table with context %}
{% set plan, start = this.plan, this.plan.batch.deliveries[0].window.start %}
{% set is_delete = "coalesce(s._is_delete, 1 = 0)" if plan.source.has_delete_rows else "1 = 0" %}

{# Not every type of the target's own has an equality, and somebody may have altered a column. #}
{% macro comparable(column, alias) -%}
{% set type, ours, value = plan.types[column], plan.staged_type(db, column), alias ~ "." ~ column | name -%}
{% if column not in this.stored %}{{ "cast(null as text)" if alias == "t" else "cast(" ~ value ~ " as text)" }}
{%- elif type.kind == "text" or (this.stored[column] != ours and not plan.schema.is_adopted) %}cast({{ value }} as text)
{%- elif type.kind == "json" %}cast({{ value }} as {{ db.sql_type(type) }})
{%- else %}{{ value }}{% endif %}
{%- endmacro %}

{% macro differs(column) -%}
{% set a, b = comparable(column, "s"), comparable(column, "t") %}coalesce({{ a }} <> {{ b }}, ({{ a }} is null) <> ({{ b }} is null))
{%- endmacro %}

{% macro is_of_gone_file(alias) %}{{ alias }}._extracted_at {{ is_in(plan.gone_files | map(attribute="delivered_at") | list) }}{% endmacro %}

{# A row that passes today's rules may have failed those of its own day. A second copy of a key explains why the
   table has another row, but not why it has none. #}
{% macro is_quarantined(has_row=false) %}
s._row_hash in (
    select row_hash from pipeline_rejects where {{ of_source() }} and status <> 'resolved' {{ "and cause not like '%DUPLICATE_KEY%'" if not has_row }}
)
{% endmacro %}

{% macro cause_of_extra() %}
case
    {% if plan.key %}when ({{ plan.key | names("t") }}) in (select {{ plan.key | names }} from _staged_rejects) then 'rejected'
    {% else %}when t._row_hash in (select _row_hash from _staged_rejects) then 'rejected'{% endif %}
    {% if plan.schema.is_adopted %}when t._row_hash is null then 'adoption'{% endif %}
    when {{ is_of_gone_file("t") }} then 'gone_files'
    {% if start is number %}when t.{{ plan.source.cursor | name }} < {{ start }} then 'initial'
    {% elif start %}when {{ db.sortable_time.format("t." ~ plan.source.cursor | name) }} < {{ db.sortable_time.format(time(start)) }} then 'initial'{% endif %}
end
{% endmacro %}

{% macro overlapping() %}{{ known(this.stage.name, "select cast(null as text) as hash", true) }}{% endmacro %}

{# A balanced tree, since SQLite limits the depth of an expression. #}
{% macro any_differs(columns) -%}
{% if columns | length > 1 %}({{ any_differs(columns[:columns | length // 2]) }} or {{ any_differs(columns[columns | length // 2:]) }})
{% else %}{{ differs(columns[0]) if columns else "1 = 0" }}{% endif %}
{%- endmacro %}

{% macro by_key() %}
{% set is_live = is_live("t", plan.types) %}
{% set is_there = "t." ~ plan.key[0] | name ~ " is not null and " ~ is_live %}
select {{ plan.key | names("s") }}, s.{{ db.row_id }} as _place, t.{{ db.row_id }} as _stored, case when {{ is_there }} then 'different' else 'missing' end as _kind, case
    when case when {{ is_there }} then coalesce(s._row_hash <> t._row_hash, 1 = 1) and {{ is_quarantined(true) }} else {{ is_quarantined() }} end
    then 'quarantine'
    when {{ is_of_gone_file("t") }} and {{ is_older(plan.order, "s", "t") }} then 'gone_files'
    {% if this.tombstones %}
    when exists (
        select 1 from {{ this.tombstones | name }} g where {{ same(plan.key, "g", "s") }} and {{ is_of_gone_file("g") }} and {{ is_older(plan.order, "s", "g") }}
    ) then 'gone_files'
    {% endif %}
end as _cause
from {{ stage() }} s left join {{ table() }} t on {{ same(plan.key, "t", "s") }} {{ "and t._is_current" if plan.schema.after.is_history }}
where not ({{ is_delete }}) and (not ({{ is_there }}) or {{ any_differs(this.compared) }})
union all select {{ plan.key | names("t") }}, null, t.{{ db.row_id }}, 'extra', case when s._row_hash is null or {{ is_older(plan.order, "s", "t") }} then {{ cause_of_extra() }} end
from {{ table() }} t left join {{ stage() }} s on {{ same(plan.key, "t", "s") }}
where {{ is_live }} and (s._row_hash is null or {{ is_delete }})
{% endmacro %}

{# Of equal rows, as many on each side pair off. The first to be left over are those with a cause, and then those
   that have no partner from their own file. A row of a removed file stands for another file's only where equal rows
   load once. #}
{% macro by_value() %}
{% set values %}{% for column in this.compared %}c{{ loop.index }}, {% endfor %}_is_apart{% endset %}
{% set is_apart %}
{% if plan.source.is_distinct or plan.source.rereads or not plan.gone_files %}1 = 0
{% else %}coalesce({{ is_of_gone_file("t") }} and not (t._source_file {{ is_in(plan.batch.deliveries | map(attribute="file") | list) }}), 1 = 0){% endif %}
{% endset %}
select case when _is_stored = 0 then _place end as _place, case when _is_stored = 1 then _place end as _stored,
    case when _is_stored = 1 then 'extra' else 'missing' end as _kind, _cause
from (
    select _place, _is_stored, _cause, sum(_is_stored) over alike as _in_table, count(*) over alike as _in_both,
        row_number() over (partition by {{ values }}, _is_stored order by _cause is not null, _is_other, _is_single, _place) as _copy
    from (
        select *, row_number() over (partition by {{ values }}, _extracted_at, _is_stored order by _place)
            > case when _is_stored = 1 then sum(1 - _is_stored) over of_file else sum(_is_stored) over of_file end as _is_single
        from (
            select s.{{ db.row_id }} as _place, 0 as _is_stored, case when {{ is_quarantined() }} then 'quarantine' end as _cause,
                1 = 0 as _is_other, 1 = 0 as _is_apart, s._extracted_at
                {% for column in this.compared %}, {{ comparable(column, "s") }} as c{{ loop.index }}{% endfor %} from {{ stage() }} s
            union all select t.{{ db.row_id }}, 1, {{ cause_of_extra() }}, t._row_hash is null, {{ is_apart }}, t._extracted_at
                {% for column in this.compared %}, {{ comparable(column, "t") }}{% endfor %} from {{ table() }} t
        ) both_sides window of_file as (partition by {{ values }}, _extracted_at)
    ) by_file window alike as (partition by {{ values }})
) paired where _copy > case when _is_stored = 1 then _in_both - _in_table else _in_table end
{% endmacro %}

{% macro count() %}select _kind, _cause, count(*) from _differences group by 1, 2{% endmacro %}

{% macro first(kind, most) %}
{% set own = "t" if kind == "extra" else "s" %}
select {{ own }}._source_file, {{ own }}._source_line, {{ own }}._row_hash
    {% for column in plan.key %}, {{ as_text(own ~ "." ~ column | name, plan.types[column]) }}{% endfor %}
    {% for column in this.compared if kind == "different" %}, {{ differs(column) }}{% endfor %}
from _differences d left join {{ stage() }} s on s.{{ db.row_id }} = d._place
left join {{ table() }} t on t.{{ db.row_id }} = d._stored {% if plan.key %}and {{ same(plan.key, "t", "d") }}{% endif %}
where d._kind = {{ bind(kind) }} and d._cause is null order by {{ plan.key | names(own) or "1, 2" }} limit {{ most | int }}
{% endmacro %}

{% macro extra() %}
select {{ plan.key | names ~ ", " ~ time(plan.batch.moment) ~ " as _deleted_at" if plan.key else "_stored as " ~ db.row_id }}
from _differences where _kind = 'extra' and _cause is null
{% endmacro %}

{% macro to_write(are_stored) %}
{% set places %}select _place from _differences where _kind <> 'extra' and _cause is null and (_stored is not null) {{ is_in(are_stored) }}{% endset %}
select {{ aliased() }} from {{ stage() }} s where s.{{ db.row_id }} {{ db.in_subquery.format(places) }}
{% endmacro %}

{% macro repaired_lines() %}select _source_file, _source_line, 1 = 1 as _is_final from ({{ to_write([true, false]) }}) repaired{% endmacro %}
