{% from "databases/database.sql" import all_as_text with context %}

{# Undo data and tombstones keep a column's old type until they are next written. #}
{% macro is_wanted(table) %}
{% set own = db.columns(table) %}
{% set retyped = own.items() | reject("in", db.columns(this.table).items()) | map("first") | list %}
(1 = 0 {% for name, columns in this.wanted.items() if not columns | reject("in", own) | list %}
{% set form = "cast({} as text)" if retyped | select("in", columns) | list else "{}" %}
or ({% for column in columns %}{{ form.format("t." ~ column | name) }}{{ ", " if not loop.last }}{% endfor %})
    in (select {% for column in columns %}{{ form.format(column | name) }}{{ ", " if not loop.last }}{% endfor %} from {{ name }})
{% endfor %})
{% endmacro %}

{% macro count(table) %}select count(*) from {{ table | name }} t where {{ is_wanted(table) }}{% endmacro %}

{% macro delete(table) %}delete from {{ table | name }} as t where {{ is_wanted(table) }}{% endmacro %}

{% macro rows(table, types) %}
select {{ all_as_text(types, "t") }}
from {{ table | name }} t where {{ is_wanted(table) }}
{% endmacro %}

{% macro count_children(child, column, parent_column) %}
select count(*) from {{ child | name }} c where cast(c.{{ column | name }} as text) in (
    select cast(t.{{ parent_column | name }} as text) from {{ this.table | name }} t where {{ is_wanted(this.table) }}
)
{% endmacro %}

{% macro count_alike(column, text) %}
{% set value = "trim(cast(t." ~ column | name ~ " as text))" %}
select count(*) from {{ this.table | name }} t
where length({{ value }}) = {{ text | length }} and {{ db.has_text.format(value, bind(text)) }} and not coalesce({{ is_wanted(this.table) }}, 1 = 0)
{% endmacro %}

{% macro still_held(column) %}
select distinct cast({{ column | name }} as text) from {{ this.table | name }} where cast({{ column | name }} as text) in (select text from _texts)
{% endmacro %}
