{% macro foreign_key(link) -%}
constraint {{ index_name(the.table, [link.column, link.table]) | name }} foreign key ({{ link.column | name }}) references {{ link.table | name }} ({{ link.parent_column | name }})
{%- endmacro %}

{% macro create() %}
create {{ "temporary " if the.temporary }}table {{ the.table | name }} (
    {%- for column, type in the.shape.columns.items() %}
    {{ column | name }} {{ type }}{{ " not null" if column in the.shape.not_null }}{{ "," if not loop.last }}
    {%- endfor %}
    {%- if the.shape.key %}, primary key ({{ the.shape.key | names }}){% endif %}
    {%- for link in the.shape.links %}, {{ foreign_key(link) }}{% endfor %}
)
{% endmacro %}

{% macro add_column() %}
alter table {{ the.table | name }} add column {{ the.column | name }} {{ the.type }}
{% endmacro %}

{# The rows that are there get the value without being written again. A default cannot be a parameter. #}
{% macro add_filled_column() %}
{{ add_column() }} default {{ "null" if the.value is none else the.value | string | literal }}
{% endmacro %}

{% macro drop_defaults() %}
alter table {{ the.table | name }}
{% for column in the.columns %}alter column {{ column | name }} drop default{{ ", " if not loop.last }}{% endfor %}
{% endmacro %}

{% macro add_key() %}
alter table {{ the.table | name }} add primary key ({{ the.key | names }})
{% endmacro %}

{% macro count() %}
select count(*) from {{ the.table | name }}
{% endmacro %}

{% macro empty() %}
delete from {{ the.table | name }}
{% endmacro %}

{% macro drop() %}
drop table {{ the.table | name }}
{% endmacro %}

{% macro index() %}
create {{ "unique" if the.unique_where }} index {{ the.index | name }} on {{ the.table | name }} ({{ the.columns | names }})
{% if the.unique_where %}where {{ the.unique_where }}{% endif %}
{% endmacro %}

{% macro any_as_large() %}
select 1 from {{ the.table | name }} where abs({{ the.column | name }}) >= 1e{{ the.digits }} limit 1
{% endmacro %}

{# Neither deleted softly, nor a closed version. #}
{% macro live(alias, columns) -%}
{{ alias ~ "._is_current" if "_is_current" in columns else alias ~ "._deleted_at is null" if "_deleted_at" in columns else "true" }}
{%- endmacro %}

{% macro is_parent_of(value) %}
{% set cast = "cast({} as text)" if the.as_text else "{}" %}
{{ cast.format("p." ~ the.parent.column | name) }} = {{ cast.format(value) }} and {{ live("p", the.parent_columns) }}
{% endmacro %}

{% macro without_parent(column) %}
from {{ the.table | name }} c left join {{ the.parent.table | name }} p on {{ is_parent_of("c." ~ column | name) }}
where c.{{ column | name }} is not null and p.{{ the.parent.column | name }} is null
{% endmacro %}

{% macro orphans() %}
select c.{{ the.column | name }}, count(*) {{ without_parent(the.column) }} and {{ live("c", the.columns) }} group by 1 order by 1
{% endmacro %}

{% macro unmatched() %}
select c.position {{ without_parent("value") }}
{% endmacro %}
