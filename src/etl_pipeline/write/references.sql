{% from "databases/database.sql" import is_live with context %}

{% macro parent_of(value, sql_type) %}
{% set cast = "cast({} as text)" if this.is_compared_as_text(sql_type) else "{}" %}
join {{ this.table | name }} p on {{ cast.format("p." ~ this.column | name) }} = {{ cast.format(value) }} and {{ is_live("p", this.columns) }}
{% endmacro %}

{% macro without_parent(table, column) %}
from {{ table | name }} c left {{ parent_of("c." ~ column | name, db.columns(table)[column]) }}
where c.{{ column | name }} is not null and p.{{ this.column | name }} is null and {{ is_live("c", db.columns(table)) }}
{% endmacro %}

{% macro orphans_in(table, column) %}select c.{{ column | name }}, count(*) {{ without_parent(table, column) }} group by 1 order by 1{% endmacro %}

{% macro unmatched_positions() %}select c.position {{ without_parent("_asked", "value") }}{% endmacro %}

{% macro waiting_rejects(rejects, table, column) %}
{% set sql_type, cause = db.columns(table)[column], "ORPHAN in " ~ column ~ ";" %}
{% set value %}case when substr(r.cause || ';', 1, {{ cause | length }}) = {{ bind(cause) }} then cast(r.missing_parent as {{ sql_type }}) end{% endset %}
select distinct r.id from pipeline_rejects r {{ parent_of(value, sql_type) }} where {{ sql(rejects) }}
{% endmacro %}
