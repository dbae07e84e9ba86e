{% macro foreign_key(table, link) -%}
constraint {{ index_name(table, [link.column, link.table]) | name }} foreign key ({{ link.column | name }}) references {{ link.table | name }} ({{ link.parent_column | name }})
{%- endmacro %}

{# A dry run may have put a temporary table in a parent's place, which no foreign key can point to. #}
{% macro create(table, definition, temporary) %}
{% set schema = not temporary and db.schema_of(table) -%}
create {{ "temporary " if temporary }}table {{ schema | name ~ "." if schema }}{{ table | name }} (
    {%- for column, kind in definition.columns.items() %}
    {{ column | name }} {{ kind }}{{ " not null" if column in definition.not_null }}{{ "," if not loop.last }}
    {%- endfor %}
    {%- if definition.key %}, primary key ({{ definition.key | names }}){% endif %}
    {%- for link in definition.foreign_keys if not db.is_dry_run %}, {{ foreign_key(table, link) }}{% endfor %}
)
{%- endmacro %}

{% macro create_as(table, query) %}create temporary table {{ table | name }} as {{ sql(query) }}{% endmacro %}

{% macro add_column(table, column, kind, default) %}
alter table {{ table | name }} add column {{ column | name }} {{ kind }} {% if default is not none %}default {{ default | literal }}{% endif %}
{% endmacro %}

{% macro put(table, row, key) %}
insert into {{ table | name }} ({{ row | names }})
values ({% for value in row.values() %}{{ bind(value) }}{{ ", " if not loop.last }}{% endfor %})
{% if key %}
on conflict ({{ key | names }}) do update set
{% for column in row | reject("in", key) | map("name") %}{{ column }} = excluded.{{ column }}{{ ", " if not loop.last }}{% endfor %}
{% endif %}
{% endmacro %}

{% macro clear(table, columns) %}update {{ table | name }} set _row_hash = ''{% for column in columns %}, {{ column | name }} = null{% endfor %}{% endmacro %}

{% macro count(table) %}select count(*) from {{ table | name }}{% endmacro %}

{% macro has_rows(table) %}select exists (select 1 from {{ table | name }}){% endmacro %}

{% macro has_number_of(table, column, digits) %}
select exists (select 1 from {{ table | name }} where abs({{ column | name }}) >= 1e{{ digits - 1 }})
{% endmacro %}

{% macro drop(table) %}drop table {{ table | name }}{% endmacro %}

{% macro delete_all(table) %}delete from {{ table | name }}{% endmacro %}

{% macro create_index(table, index, columns, only, is_range) %}
create {{ "unique" if only }} index {{ index | name }} on {{ table | name }}
{{ (db.range_index if is_range else "({})").format(columns | names) }} {% if only %}where {{ only }}{% endif %}
{% endmacro %}

{% macro create_unique_index(table, index, columns) %}create unique index {{ index | name }} on {{ table | name }} ({{ columns | names }}){% endmacro %}

{# For the other templates. #}

{% macro time(value) %}cast({{ bind(value) }} as {{ db.types["timestamp"] }}){% endmacro %}

{% macro as_text(value, type) %}
{{ (db.float_text if db.sql_type(type) == db.types["float"] else "cast({} as text)").format(value) }}
{% endmacro %}

{# A select list: each of these columns of the table `alias`, as text. #}
{% macro all_as_text(types, alias) %}
{% for column, type in types.items() %}{{ as_text(alias ~ "." ~ column | name, type) }}{{ ", " if not loop.last }}{% endfor %}
{% endmacro %}

{% macro any_null(columns) %}{{ columns | map("name") | join(" is null or ") }} is null{% endmacro %}

{% macro same(columns, a, b) -%}
{% for column in columns | map("name") %}{{ a }}.{{ column }} = {{ b }}.{{ column }}{{ " and " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro is_in(values) %}in ({% for value in values %}{{ bind(value) }}{{ ", " if not loop.last }}{% else %}null{% endfor %}){% endmacro %}

{# Neither a closed version, nor softly deleted. #}
{% macro is_live(alias, columns) -%}
{{ alias ~ "._is_current" if "_is_current" in columns else alias ~ "._deleted_at is null" if "_deleted_at" in columns else "1 = 1" }}
{%- endmacro %}
