{% from "databases/database.sql" import is_live, same with context %}

{% macro as_text(key=()) %}
{% for column, type in this.types.items() %}
{% set is_float = db.sql_type(type) == db.types["float"] %}
{{ (db.float_text if is_float else "cast({} as text)").format(("k." if column in key else "t.") ~ column | name) }}{{ "," if not loop.last }}
{% endfor %}
{% endmacro %}

{% macro of_delivery(delivery) %}
select {{ as_text() }} from {{ this.table | name }} t
where _source_file = {{ bind(delivery.file) }} and _extracted_at = {{ bind(delivery.delivered_at) }} and {{ is_live("t", db.columns(this.table)) }}
{% endmacro %}

{% macro of_keys(keys, key) %}
select {{ as_text(key) }} from ({{ sql(keys) }}) k
left join {{ this.table | name }} t on {{ same(key, "t", "k") }} and {{ is_live("t", db.columns(this.table)) }}
{% endmacro %}
