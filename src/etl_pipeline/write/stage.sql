{% set stage = this.name | name %}

{% macro delete(places) %}delete from {{ stage }} where {{ db.row_id }} in ({{ sql(places) }}){% endmacro %}

{% macro drop_defaults(columns) %}
alter table {{ stage }} {% for column in columns %}alter column {{ column | name }} drop default{{ ", " if not loop.last }}{% endfor %}
{% endmacro %}

{% macro add_key() %}alter table {{ stage }} add primary key ({{ this.plan.key | names }}){% endmacro %}

{% macro convert(column) %}
insert into _converted select _source_file, _source_line, {{ column | name }}, {{ column | name }} from {{ stage }}
{% endmacro %}

{% macro first_lost(ours) %}
select file, line, cast(ours as text) from _converted where cast(theirs as {{ ours }}) <> ours order by 1, 2 limit 1
{% endmacro %}

{% macro lines(rows) %}
select _source_file, _is_final, {{ db.joined }}(cast(_source_line as text), ',') from ({{ sql(rows) }}) changed
group by 1, 2, _source_line / 1000000
{% endmacro %}
