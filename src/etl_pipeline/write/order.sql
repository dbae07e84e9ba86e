{% from "databases/database.sql" import time with context %}

{% macro is_future(order, alias) %}{{ alias }}.{{ order.own | name }} > {{ time(order.horizon) }}{% endmacro %}

{# An adopted row has no time of delivery. #}
{% macro came_before(a, b) %}({{ a }}._extracted_at < {{ b }}._extracted_at or {{ a }}._extracted_at is null){% endmacro %}

{# With `loses_ties`, `a` is older unless its own version or its date is newer. #}
{% macro is_older(order, a, b, loses_ties=false) %}
case
    {% if order.horizon %}
    when {{ is_future(order, a) }} and {{ came_before(a, b) }} then 1 = 1
    when {{ is_future(order, b) }} and {{ came_before(b, a) }} then 1 = 0
    {% endif %}
    {% for column, is_reversed in order.terms.items() %}
    {% set x, y = a ~ "." ~ column | name, b ~ "." ~ column | name %}
    {{ "when 1 = 1 then 1 = 1" if loses_ties and column == "_extracted_at" }}
    when {{ x }} <> {{ y }} then {{ x }} {{ ">" if is_reversed else "<" }} {{ y }}
    when ({{ x }} is null) <> ({{ y }} is null) then {{ x }} is null
    {% endfor %}
    else 1 = 0
end
{% endmacro %}

{# A query's rows with `_epoch`, which `sorted` needs: how many copies from the future earlier deliveries had. #}
{% macro with_epoch(order, key, rows) %}
(select v.*, {% if order.horizon %}count(*) filter (where {{ is_future(order, "v") }}) over (
    partition by {{ key | names }} order by _extracted_at groups between unbounded preceding and 1 preceding
){% else %}0{% endif %} as _epoch from ({{ rows }}) v) versions
{% endmacro %}

{% macro sorted(order, newest_first) %}
{% for column, is_reversed in dict(_epoch=false, **order.terms).items() %}
{{ column | name }} {{ "desc" if is_reversed != newest_first }} nulls {{ "last" if newest_first else "first" }}{{ "," if not loop.last }}
{% endfor %}
{% endmacro %}
