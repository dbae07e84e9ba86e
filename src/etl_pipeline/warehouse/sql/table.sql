{% macro create() %}
create {{ "temporary" if the.temporary is defined }} table {{ the.table | name }} (
    {% for column, type in the.columns.items() %}{{ column | name }} {{ db.sql_type(type) }}{{ "," if not loop.last }}
    {% endfor %}
    {%- if the.key %}, primary key ({{ the.key | names }}){% endif %}
)
{% endmacro %}

{% macro add_column() %}
alter table {{ the.table | name }} add column {{ the.column | name }} {{ db.sql_type(the.type) }}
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
create index if not exists {{ the.index | name }} on {{ the.table | name }} ({{ the.indexed | names }})
{% endmacro %}
