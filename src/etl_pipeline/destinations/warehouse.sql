{# Only what DuckDB, Snowflake, BigQuery, Redshift and Databricks all understand. #}
{% macro listed(columns) %}{% for name in columns %}{{ this.column(name) }}{{ ", " if not loop.last }}{% endfor %}{% endmacro %}

{% macro is_own() %}{{ this.column("table_name") }} = {{ bind(this.name) }}{% endmacro %}

{% macro no_rows(table) %}select * from {{ this.table(table) }} limit 0{% endmacro %}

{% macro select(columns) %}select {{ listed(columns) }} from {{ this.table(this.name) }}{% endmacro %}

{% macro record() %}select {{ listed(["owner", "change_set", "columns"]) }} from {{ this.table(this.records) }} where {{ is_own() }}{% endmacro %}

{% macro insert_record(owner, number, types) %}
insert into {{ this.table(this.records) }} ({{ listed(["table_name", "owner", "change_set", "columns"]) }})
values ({{ bind(this.name) }}, {{ bind(owner) }}, {{ bind(number) }}, {{ bind(types) }})
{% endmacro %}

{% macro update_record(owner, number, types) %}
update {{ this.table(this.records) }}
set {{ this.column("owner") }} = {{ bind(owner) }}, {{ this.column("change_set") }} = {{ bind(number) }}, {{ this.column("columns") }} = {{ bind(types) }}
where {{ is_own() }}
{% endmacro %}

{% macro create(table, columns) %}
create table if not exists {{ this.table(table) }} ({% for name, kind in columns.items() %}{{ this.column(name) }} {{ kind }}{{ ", " if not loop.last }}{% endfor %})
{% endmacro %}

{% macro add_column(name, kind) %}alter table {{ this.table(this.name) }} add column {{ this.column(name) }} {{ kind }}{% endmacro %}

{% macro drop(table, is_staged) %}drop table if exists {{ this.table(table, is_staged) }}{% endmacro %}

{% macro delete(number) %}
delete from {{ this.table(this.name) }} where {{ this.column(this.change_set) ~ " = " ~ bind(number) if number else "1 = 1" }}
{% endmacro %}

{# Redshift allows no alias for the table, and BigQuery knows it only by one. #}
{% macro delete_matching(staged, columns) %}
{% set own = this.table(this.name) if this.settings.type == "redshift" else "t" %}
delete from {{ this.table(this.name) }} {{ "t" if own == "t" }} where exists (
    select 1 from {{ this.table(staged, true) }} s
    where {% for name in columns %}s.{{ this.column(name) }} = {{ own }}.{{ this.column(name) }}{{ " and " if not loop.last }}{% endfor %}
)
{% endmacro %}

{% macro insert(staged, columns) %}
insert into {{ this.table(this.name) }} ({{ listed(columns) }}) select {{ listed(columns) }} from {{ this.table(staged, true) }}
{% endmacro %}
