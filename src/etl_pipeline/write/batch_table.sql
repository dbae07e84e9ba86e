{# The user's query stands on lines of its own, since it may end in a comment. #}

{% macro numbered(table) %}select *, row_number() over () - 1 as {{ this.position }} from {{ table | name }}{% endmacro %}

{% macro create_view(columns) %}
create temporary view {{ this.view }} as select {{ columns | names or "1" }} from {{ this.table }}
{% endmacro %}

{% macro count(query) %}
select count(*) from (
{{ query }}
) unexpected
{% endmacro %}

{% macro positions(query) %}
select cast({{ this.position }} as text) from (
{{ query }}
) unexpected
{% endmacro %}

{% macro unlike(column, patterns, escape, must_match) %}
select cast({{ this.position }} as text) from {{ this.table }} where {{ "not" if must_match != "none" }} (
    {% for pattern in patterns %}
    cast({{ column | name }} as text) like {{ bind(pattern) }} {{ "escape " ~ bind(escape) if escape }}
    {{ ("and" if must_match == "all" else "or") if not loop.last }}
    {% endfor %}
)
{% endmacro %}
