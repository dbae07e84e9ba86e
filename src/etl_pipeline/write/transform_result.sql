{# The user's statement stands on lines of its own, since it may end in a comment. #}

{% macro describe() %}
select * from (
{{ this.query }}
) described limit 0
{% endmacro %}

{# Its columns are taken by position, because a `select *` over a join repeats our lineage columns. #}
{% macro build(width, kept) %}
create temporary table {{ this.table | name }} as
with _result ({% for position in range(width) %}c{{ position }}{{ ", " if not loop.last }}{% endfor %}) as (
{{ this.query }}
)
select {% for position, column in kept.items() %}c{{ position }} as {{ column | name }}{{ ", " if not loop.last }}{% endfor %} from _result
{% endmacro %}

{% macro converted(column, type) %}cast(cast({{ column }} as text) as {{ type }}){% endmacro %}

{% macro count_lost(column, stored_type) %}
{% set column, own = column | name, this.types[column] %}
select count(*) from {{ this.table | name }}
where cast({{ converted(converted(column, stored_type), own) }} as text) <> cast({{ converted(column, own) }} as text)
{% endmacro %}

{% macro count_nulls(columns) %}
select {% for column in columns %}count(*) - count({{ column | name }}){{ ", " if not loop.last }}{% endfor %}
from {{ this.table | name }}
{% endmacro %}

{% macro repeated_keys(key) %}
select count(*), {{ key | names }} from {{ this.table | name }} group by {{ key | names }} having count(*) > 1 limit 1
{% endmacro %}

{% macro copy_to(table, casts, lineage) %}
insert into {{ table | name }} ({{ this.types | names }}, {{ lineage | names }})
select {% for column in this.types %}{{ converted(column | name, casts[column]) if column in casts else column | name }}, {% endfor %}
       {% for value in lineage.values() %}{{ bind(value) }}{{ ", " if not loop.last }}{% endfor %}
from {{ this.table | name }}
{% endmacro %}

{% macro as_text(columns) %}
select 1{% for column in columns %}, cast({{ column | name }} as text){% endfor %} from {{ this.table | name }}
{% endmacro %}
