{# `s` is a staged row, `t` a row of the table, and a `_place` the address of a staged row. #}
{% from "databases/database.sql" import any_null, is_live, same with context %}
{% from "write/order.sql" import is_future, is_older, sorted, with_epoch with context %}
{% set plan = this.plan %}

{% macro stage() %}{{ this.stage.name | name }}{% endmacro %}

{% macro table() %}{{ plan.table | name }}{% endmacro %}

{% macro live_copy(among=plan.key) %}{{ same(among, "t", "s") }} and {{ is_live("t", plan.types) }}{% endmacro %}

{# An adopted row has no hash, so its values are compared. Not every type of theirs has an equality. #}
{% macro comparable(column, alias) -%}
{% set type = plan.types[column] -%}
{{ ("cast({}.{} as " ~ db.sql_type(type) ~ ")" if type.kind in ("text", "json") else "{}.{}").format(alias, column | name) }}
{%- endmacro %}

{% macro is_same_row() %}
{% if plan.schema.is_adopted %}coalesce(s._row_hash = t._row_hash, 1 = 1
{% for column in plan.schema.after.columns %}{% set a, b = comparable(column.name, "s"), comparable(column.name, "t") %}
    and coalesce({{ a }} = {{ b }}, {{ a }} is null and {{ b }} is null)
{% endfor %}){% else %}s._row_hash = t._row_hash{% endif %}
{% endmacro %}

{# For each adopted row, `t`, that meets the condition and equals a staged row: that row's hash. The earlier loader
   may have kept white space or empty texts that we do not. #}
{% macro adopted_hashes(condition) %}
{% set columns = plan.schema.after.columns | map(attribute="name") | list %}
select _row_hash from (
    select _is_stored, max(_row_hash) over (partition by {% for column in columns %}c{{ loop.index }}{{ ", " if not loop.last }}{% endfor %}) as _row_hash
    from (
        {% for rows, where in {stage(): "1 = 1", table(): "t._row_hash is null and " ~ condition}.items() %}
        {{ "union all" if loop.last }} select {{ loop.index0 }} as _is_stored, _row_hash
        {% for column in columns %}, {{ ("nullif(trim({}), '')" if plan.types[column].kind == "text" else "{}").format(comparable(column, "t")) }} as c{{ loop.index }}{% endfor %} from {{ rows }} t where {{ where }}
        {% endfor %}
    ) both_kinds
) paired where _is_stored = 1 and _row_hash is not null
{% endmacro %}

{% macro is_superseded() %}not ({{ is_same_row() }}) and {{ is_older(plan.order, "s", "t", plan.loses_ties) }}{% endmacro %}

{# Whether an unchanged row has to note that it was seen again, since an older copy of its key may yet come.
   That copy may be in a file that is late, or be one of this batch's new rejects. For a row from the future it
   may be any that a backfill reads. A reject that is only read again keeps its place, so the row must too.
   Which those are is known once the rejects are stored, which is before any write. #}
{% macro notes_sighting(alias) %}
{% if plan.records_sightings or not this.may_have_ties %}1 = {{ plan.records_sightings | int }}
{% else %}(
    ({{ plan.key | names(alias) }}) in (select {{ plan.key | names }} from _staged_rejects where _is_known is null)
    {% if this.stage.has_future_rows %}or {{ is_future(plan.order, alias) }}{% endif %}
){% endif %}
{% endmacro %}

{% macro has_outcome(outcomes) %}
{% set places %}select _place from _outcomes where _outcome in ({{ outcomes | map("literal") | join(", ") }}){% endset %}
{{ "s." ~ db.row_id ~ " " ~ db.in_subquery.format(places) if outcomes else "1 = 1" }}
{% endmacro %}

{% macro aliased() %}*{% for column in ("true", "false") if column in plan.types %}, {{ column | name }} as {{ column | alias }}{% endfor %}{% endmacro %}

{% macro staged(outcomes) %}select {{ aliased() }} from {{ stage() }} s where {{ has_outcome(outcomes) }}{% endmacro %}

{% macro changed_rows(outcomes) %}
select _source_file, _source_line, 1 = 1 as _is_final from {{ stage() }} s where {{ has_outcome(outcomes) }}
{% endmacro %}

{% macro count_live() %}select count(*) from {{ table() }} t where {{ is_live("t", plan.types) }}{% endmacro %}

{% macro all_but_first(among, ordering, rows) %}
select _place from (
    select _place, row_number() over (partition by {{ among | names }} order by {{ ordering }}) as _copy from {{ rows }}
) numbered where _copy > 1
{% endmacro %}

{% macro placed() %}select {{ db.row_id }} as _place, * from {{ stage() }}{% endmacro %}

{% macro older_copies(among) %}
{{ all_but_first(among, sorted(plan.order, true), with_epoch(plan.order, plan.key, placed())) }}
{% endmacro %}

{% macro later_copies(among) %}{{ all_but_first(among, "_extracted_at, _source_line", "(" ~ placed() ~ ") s") }}{% endmacro %}

{% macro stored_copies(among) %}
select {{ db.row_id }} from {{ stage() }} s where exists (select 1 from {{ table() }} t where {{ live_copy(among) }})
{% if plan.schema.is_adopted and "_row_hash" in among %}or s._row_hash in ({{ adopted_hashes("1 = 1") }}){% endif %}
{% endmacro %}

{% macro runs_met(among) %}
select distinct t._pipeline_run_id from {{ stage() }} s cross join {{ table() }} t
where {{ live_copy(among) }} and t._pipeline_run_id is not null
{% endmacro %}

{# The places in `staged` of the rows that are there already: the nth copy of a hash in a file is known if
   `stored`, a query of hashes, has n of them, or, where files `overlap`, if an earlier file of the batch has. #}
{% macro known(staged, stored, overlap) %}
select _place from (
    select _place, _row_hash, copy, row_number() over (partition by _row_hash, copy order by _extracted_at) as again
    from (
        select {{ db.row_id }} as _place, _row_hash, _extracted_at, row_number() over (
            partition by _row_hash {{ ", _extracted_at" if overlap }} order by _extracted_at, _source_line
        ) as copy from {{ staged | name }}
    ) numbered
) n
left join (select hash, count(*) as copies from ({{ stored }}) hashes group by hash) k on k.hash = n._row_hash
where again > 1 or copy <= copies
{% endmacro %}

{# A key whose row was rejected is in the snapshot all the same. #}
{% macro absent_keys(stored_keys) %}
{{ sql(stored_keys) }} {% for rows in [this.stage.name, this.stage.unchanged_table, "_staged_rejects"] | select %}
except select {{ plan.key | names }} from {{ rows | name }}
{% endfor %}
{% endmacro %}

{# A rejected child is there all the same. If it is not known which one it is, its parent loses none. #}
{% macro removed_children(parents) %}
{% set parent, link = plan.source.parent, plan.source.parent_key %}
select {{ plan.key | names("t") }} from {{ parents | name }} p join {{ table() }} t on {{ same(link, "t", "p") }}
where not exists (select 1 from _staged_rejects where {{ any_null(link) }})
  and ({{ link | names("p") }}) not in (
    select {{ link | names }} from _staged_rejects
    {% if plan.source.has_own_key %}where {{ any_null(plan.key) }}{% endif %}
)
except select {{ plan.key | names }} from {{ stage() }} except select {{ plan.key | names }} from _staged_rejects
{% if plan.batch.has_lost_parents %}
union select {{ plan.key | names }} from {{ table() }} t where not exists (
    select 1 from {{ parent.table | name }} p where 1 = 1
    {% for column in link %}
    and t.{{ column | name }} = {{ ("cast(p.{} as text)" if plan.types[column].kind == "text" else "p.{}").format(parent.key[loop.index0] | name) }}
    {% endfor %}
)
{% endif %}
{% endmacro %}

{% macro current_rows() %}
select s._source_file, s._source_line, 1 = 1 as _is_final from {{ stage() }} s
{% if not this.stage.is_table %}
join {{ table() }} t on {{ live_copy() }} where {{ is_same_row() }} and not {{ is_older(plan.order, "s", "t") }}
{% endif %}
{% endmacro %}

{% macro count_keyless_rejects() %}
select count(*) from _staged_rejects where {{ any_null(plan.key) }}
{% endmacro %}

{% macro count_erased(outcome, absent, file) %}
select count(*) from {{ stage() }} s join {{ table() }} t on {{ live_copy() }}
where {{ has_outcome([outcome]) }} and s._source_file = {{ bind(file) }}
  and (t.{{ absent | map("name") | join(" is not null or t.") }} is not null)
{% endmacro %}
