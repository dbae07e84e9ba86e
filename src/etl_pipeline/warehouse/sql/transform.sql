{# The user's statement stands on lines of its own, since it may end in a comment. #}

{% macro describe() %}
select * from (
{{ the.sql }}
) described limit 0
{% endmacro %}

{# Its columns are taken by position, because a `select *` over a join repeats our lineage columns. #}
{% macro build() %}
create temporary table {{ the.built | name }} as
with _result ({% for position in range(the.width) %}c{{ position }}{{ ", " if not loop.last }}{% endfor %}) as (
{{ the.sql }}
)
select {% for position, column in the.kept.items() %}c{{ position }} as {{ column | name }}{{ ", " if not loop.last }}{% endfor %} from _result
{% endmacro %}

{% macro converted(column, type) %}cast(cast({{ column }} as text) as {{ type }}){% endmacro %}

{% macro count_lost() %}
{% set column = the.column | name %}
select count(*) from {{ the.built | name }}
where cast({{ converted(converted(column, the.stored), the.own) }} as text) <> cast({{ converted(column, the.own) }} as text)
{% endmacro %}

{% macro count_nulls() %}
select {% for column in the.columns %}count(*) - count({{ column | name }}){{ ", " if not loop.last }}{% endfor %}
from {{ the.built | name }}
{% endmacro %}

{% macro repeated_keys() %}
select count(*), {{ the.key | names }} from {{ the.built | name }} group by {{ the.key | names }} having count(*) > 1 limit 1
{% endmacro %}

{% macro fill() %}
insert into {{ the.table | name }} ({{ the.columns | names }}, {{ the.lineage | names }})
select {% for column in the.columns %}{{ converted(column | name, the.casts[column]) if column in the.casts else column | name }}, {% endfor %}
       {% for value in the.lineage.values() %}{{ bind(value) }}{{ ", " if not loop.last }}{% endfor %}
from {{ the.built | name }}
{% endmacro %}

{% macro as_text() %}
select 1{% for column in the.columns %}, cast({{ column | name }} as text){% endfor %} from {{ the.built | name }}
{% endmacro %}
