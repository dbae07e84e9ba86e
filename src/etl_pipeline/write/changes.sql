{# Each row that is written names the run, which is how an undo finds it. #}
{% from "databases/database.sql" import same, time with context %}

{# Sorted, since PostgreSQL would look the rows up in the order of their hashes, which takes twice as long. #}
{% macro touched(write) %}
{% set match = write.match | names("s") %}
{% if write.rows %}({{ write.match | names("t") }}) in (select distinct {{ match }} from ({{ sql(write.rows) }}) s order by {{ match }})
{% else %}1 = 1{% endif %}
{% endmacro %}

{% macro touches_rows(write) %}select exists (select 1 from {{ write.table | name }} t where {{ touched(write) }}){% endmacro %}

{% macro has_other_versions(write) %}
{% set version = this.plan.order.own | name %}
select exists (
    select 1 from ({{ sql(write.rows) }}) s join {{ write.table | name }} t on {{ same(this.plan.key, "t", "s") }} where t.{{ version }} <> s.{{ version }}
)
{% endmacro %}

{% macro insert(write) %}
{% set columns = write.columns | reject("eq", "_pipeline_run_id") | list %}
insert into {{ write.table | name }} ({{ columns | names }}, _pipeline_run_id) {{ db.overriding }}
select s.{{ columns | map("alias") | join(", s.") }}, {{ bind(this.plan.run_id) }} from ({{ sql(write.rows) }}) s
{% endmacro %}

{% macro update(write) %}
update {{ write.table | name }} as t set _pipeline_run_id = {{ bind(this.plan.run_id) }}
{% for column in write.columns | reject("in", write.match) | reject("eq", "_pipeline_run_id") %}, {{ column | name }} = s.{{ column | alias }}{% endfor %}
from ({{ sql(write.rows) }}) s where {{ same(write.match, "t", "s") }}
{% endmacro %}

{% macro delete(write) %}delete from {{ write.table | name }} as t where {{ touched(write) }}{% endmacro %}

{% macro replaced_files() %}
{% for known in this.plan.replaces_files %}
{{ "union all" if not loop.first }} select {{ time(known.delivered_at) }} as _extracted_at, cast({{ bind(known.file) }} as text) as _source_file
{% endfor %}
{% endmacro %}
