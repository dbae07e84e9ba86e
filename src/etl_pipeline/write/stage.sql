{% from "databases/database.sql" import is_in, is_live with context %}
{% set stage = this.name | name %}

{% macro delete(places) %}delete from {{ stage }} where {{ db.row_id }} in ({{ sql(places) }}){% endmacro %}

{% macro count_purged(stored) %}
{% set cursor, key = this.plan.source.cursor | name, this.plan.key %}
select count(*) from (
    select {{ key | names if key else "1" }} from {{ this.plan.table | name }} t
    where {{ cursor }} < (select min({{ cursor }}) from {{ stage }}) and {{ is_live("t", stored) }}
    {% if key %}except select {{ key | names }} from {{ stage }} except select {{ key | names }} from _staged_rejects{% endif %}
) purged
{% endmacro %}

{% macro count_adopted() %}select count(*) from {{ this.plan.table | name }} where _row_hash is null{% endmacro %}

{% macro file_that_filled(column, delivered_at) %}
select min(_source_file) from {{ this.plan.table | name }} where {{ column | name }} is not null and _extracted_at {{ is_in(delivered_at) }}
{% endmacro %}

{% macro drop_defaults(columns) %}
alter table {{ stage }} {% for column in columns %}alter column {{ column | name }} drop default{{ ", " if not loop.last }}{% endfor %}
{% endmacro %}

{% macro add_key() %}alter table {{ stage }} add primary key ({{ this.plan.key | names }}), replica identity default{% endmacro %}

{% macro convert(column) %}
insert into _converted select _source_file, _source_line, {{ column | name }}, {{ column | name }} from {{ stage }}
{% endmacro %}

{% macro first_lost(ours) %}
select file, line, cast(ours as text) from _converted where cast(theirs as {{ ours }}) <> ours order by 1, 2 limit 1
{% endmacro %}

{% macro lines(rows) %}
select _source_file, _is_final, {{ db.string_agg }}(cast(_source_line as text), ',') from ({{ sql(rows) }}) changed
group by 1, 2, _source_line / 1000000
{% endmacro %}
