{% from "databases/database.sql" import all_as_text with context %}
{% from "write/order.sql" import sorted, with_epoch with context %}
{% set plan, stage = this.plan, this.stage.name | name %}
{% set is_delete = "_is_delete" if plan.source.has_delete_rows else "1 = 0" %}

{% macro has_marker(markers) %}
({% for column, marker in markers.items() %}cast({{ column | name }} as text) = {{ marker | literal }}{{ " or " if not loop.last }}{% endfor %})
{% endmacro %}

{% macro marked_rows(markers) %}select _source_file, _source_line from {{ stage }} where {{ has_marker(markers) }}{% endmacro %}

{% macro count_marked(markers) %}select count(*) from {{ stage }} where {{ has_marker(markers) }} and not ({{ is_delete }}){% endmacro %}

{% macro filled_rows(types) %}
select {{ all_as_text(types, "s") }}
from {{ stage }} s where (_source_file, _source_line) in (select * from _marked_rows)
{% endmacro %}

{# The stored and staged versions of each key are put in order. Each known value starts a group, which the markers
   after it join. The hash takes the value in, since equal rows with markers may stand for different rows. #}
{% macro fill(column, marker) %}
{% set key, shared = plan.key | names, (plan.key | list + plan.order.terms | list) | unique | list | names %}
{% set has_key %}({{ key }}) in (select {{ key }} from {{ stage }} where {{ has_marker({column: marker}) }}){% endset %}
{% set distrusts_table = plan.batch.is_compared and not plan.gone_files %}
{% set versions %}
select {{ db.row_id }} as _place, {{ shared }}, {{ column | name }} as _value from {{ stage }} where {{ has_key }} and not ({{ is_delete }})
{% if plan.meets_rows %}union all select null, {{ shared }}, {{ column | name }} from {{ plan.table | name }} where {{ has_key }}{% endif %}
{% endset %}
update {{ stage }} as s set {{ column | name }} = f._known,
    _row_hash = {{ db.digest.format("s._row_hash || coalesce('=' || cast(f._known as text), '')") }}
from (
    select _place, _value, _group, first_value(_value) over (partition by {{ key }}, _group order by _number) as _known
    from (
        select *, row_number() over earlier as _number,
            count(*) filter (where _value is null or not {{ has_marker({"_value": marker}) }}) over earlier as _group
        from {{ with_epoch(plan.order, plan.key, versions) }}
        window earlier as (partition by {{ key }} order by {{ "_place is not null," if distrusts_table }} {{ sorted(plan.order, false) }}, _place nulls first rows unbounded preceding)
    ) grouped
) f where s.{{ db.row_id }} = f._place and f._group > 0 and {{ has_marker({"_value": marker}) }}
{% endmacro %}
