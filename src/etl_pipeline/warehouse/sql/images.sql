{# Each `keep_` copies the table's rows, `t`, that the statement of the same name is about to change.
   Those that this run wrote itself are not what it found, and are left out. #}
{% from "merge.sql" import is_of_kind, is_live, is_reconfirmed, same_key with context %}
{% from "deletes.sql" import is_absent with context %}

{% macro keep(by_key=false) %}
insert into {{ the.images | name }} (_changed_by, {{ the.kept | names }})
select {{ bind(the.run_id) }}, {{ the.kept | names("t") }} from
{% if by_key %}
    {{ the.stage | name }} s join {{ the.table | name }} t
    on {% for column in the.key | map("name") %}t.{{ column }} = s.{{ column }}{{ " and " if not loop.last }}{% endfor %}
{% else %}{{ the.table | name }} t
{% endif %}
where coalesce(t._pipeline_run_id, '') <> {{ bind(the.run_id) }}
{% endmacro %}

{% macro keep_withdrawn() %}
{{ keep() }} {% if the.file %}and t._source_file = {{ bind(the.file) }}{% endif %}
{% endmacro %}

{% macro keep_changed() %}{{ keep(by_key=true) }} and {{ is_live() }} and {{ is_of_kind("changed") }}{% endmacro %}

{% macro keep_revived() %}{{ keep(by_key=true) }} and not ({{ is_live() }}){% endmacro %}

{% macro keep_reconfirmed() %}{{ keep(by_key=true) }} and {{ is_reconfirmed() }}{% endmacro %}

{% macro keep_absent() %}{{ keep() }} and {{ is_absent() }}{% endmacro %}

{% macro keep_marked() %}
{{ keep(by_key=true) }} and s._is_delete {% if not the.is_hard %}and {{ is_live() }}{% endif %}
{% endmacro %}

{% macro keep_lifted() %}{{ keep(by_key=true) }}{% endmacro %}

{% macro changers() %}
select distinct _changed_by from {{ the.images | name }} where _pipeline_run_id = {{ bind(the.run_id) }}
{% endmacro %}

{% macro restore() %}
insert into {{ the.table | name }} ({{ the.kept | names }})
select {{ the.kept | names }} from {{ the.images | name }} where _changed_by = {{ bind(the.run_id) }}
{% if the.key %}
on conflict ({{ the.key | names }}) do update set
    {% for column in the.columns if column not in the.key %}
    {{ column | name }} = {{ "excluded." ~ column | name if column in the.kept else "null" }}{{ "," if not loop.last }}
    {% endfor %}
{% endif %}
{% endmacro %}

{% macro remove_written() %}
delete from {{ the.table | name }} where _pipeline_run_id = {{ bind(the.run_id) }}
{% endmacro %}

{% macro forget() %}
delete from {{ the.images | name }} where _changed_by = {{ bind(the.run_id) }}
{% endmacro %}
