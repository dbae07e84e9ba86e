{% from "databases/database.sql" import as_text, is_live, same, time with context %}

{% macro listed(key=()) %}
{% for column, type in this.types.items() %}
{{ as_text(("k." if column in key else "t.") ~ column | name, type) }}{{ "," if not loop.last }}
{% endfor %}
{% endmacro %}

{% macro all() %}select {{ listed() }} from {{ this.table | name }} t{% endmacro %}

{% macro most_decimals(column) %}select coalesce(max(min_scale({{ column | name }})), 0) from {{ this.table | name }}{% endmacro %}

{% macro of_delivery(delivery) %}
select {{ listed() }} from {{ this.table | name }} t
where _source_file = {{ bind(delivery.file) }} and _extracted_at = {{ bind(delivery.delivered_at) }} and {{ is_live("t", db.columns(this.table)) }}
{% endmacro %}

{% macro between(clock, start, end, by_delivery) %}
select {{ listed() }} from {{ this.table | name }} t where 1 = 1
{% for test, moment in [(">=", start), ("<", end)] if moment %}
and {{ db.sortable_time.format("t." ~ clock | name) }} {{ test }} {{ db.sortable_time.format(time(moment)) }}
{% endfor %}
{{ "order by t._extracted_at, t._source_file" if by_delivery }}
{% endmacro %}

{% macro of_keys(keys, key) %}
select {{ listed(key) }} from ({{ sql(keys) }}) k
left join {{ this.table | name }} t on {{ same(key, "t", "k") }} and {{ is_live("t", db.columns(this.table)) }}
{% endmacro %}
