{% from "databases/database.sql" import is_in with context %}
{% from "ledger/records.sql" import of_source with context %}
{% set state = ["status", "attempts", "reasons", "cause", "rules", "missing_parent", "row_key", "key_digest", "row_version", "closed_at", "fields", "sealed", "is_edited"] %}
{% set is_chosen = "r.id in (select id from _chosen)" %}

{% macro appended(array, item) %}
cast(substr(cast({{ array }} as text), 1, length(cast({{ array }} as text)) - 1) || ',' || {{ item }} || ']' as {{ db.types["json"] }})
{% endmacro %}

{% macro add_to_counts(query) %}
insert into pipeline_reject_counts (pipeline, source, status, cause, rejects) {{ query }}
on conflict (pipeline, source, status, cause) do update set rejects = pipeline_reject_counts.rejects + excluded.rejects
{% endmacro %}

{# `rejects` is a query with a row for each reject. The digest keeps the key short enough for an index. #}
{% macro add_to_groups(rejects, sign) %}
insert into _pipeline_reject_groups (pipeline, source, run_id, status, cause, rules, file, digest, rejects)
select pipeline, source, run_id, status, cause, rules, file, {{ db.digest.format("cause || rules || file") }}, rejects from (
    select pipeline, source, run_id, status, cause, coalesce(rules, '[]') as rules, file, {{ sign | int }} * count(*) as rejects
    from ({{ rejects }}) r group by 1, 2, 3, 4, 5, 6, 7
) g where 1 = 1
on conflict (pipeline, source, run_id, status, digest) do update set rejects = _pipeline_reject_groups.rejects + excluded.rejects
{% endmacro %}

{% macro where(condition) %}select id from pipeline_rejects r where {{ sql(condition) }}{% endmacro %}

{% macro expired_ids(closed_before, keeps, keeps_fixes) %}
select id from pipeline_rejects where {{ of_source() }} and closed_at < {{ bind(closed_before) }}
{% if keeps %}and status not {{ is_in(keeps) }}{% endif %} {{ "and not is_edited" if keeps_fixes }}
{% endmacro %}

{% macro in_force() %}pipeline_rejects where {{ of_source() }} and is_edited and status || '' = 'resolved'{% endmacro %}

{% macro fix_ids() %}select id from {{ in_force() }}{% endmacro %}

{% macro fixes(deliveries) %}
select id, batch_id, file, row_hash, fields, sealed from {{ in_force() }}
{% if deliveries %}and delivered_at {{ is_in(deliveries) }}{% endif %} order by created_at desc, id
{% endmacro %}

{% macro later_changers(run_id) %}
select distinct later.changed_by from _undo_pipeline_rejects own join _undo_pipeline_rejects later on later.id = own.id
where own.changed_by = {{ bind(run_id) }} and later.changed_at > own.changed_at
{% endmacro %}

{% macro forget_undo(run_id) %}delete from _undo_pipeline_rejects where changed_by = {{ bind(run_id) }}{% endmacro %}

{% macro edited_ids() %}select id from _edits{% endmacro %}

{# What somebody has dismissed since stays dismissed. #}
{% macro ids_changed_by(run_id) %}
select id from pipeline_rejects
where status <> 'dismissed' and id in (select id from _undo_pipeline_rejects where changed_by = {{ bind(run_id) }})
{% endmacro %}

{% macro count_chosen(sign) %}
{{ add_to_counts("select pipeline, source, status, cause, " ~ sign | int ~ " * count(*) from pipeline_rejects r where " ~ is_chosen ~ " group by 1, 2, 3, 4") }}
{% endmacro %}

{% macro group_chosen(sign) %}{{ add_to_groups("select * from pipeline_rejects r where " ~ is_chosen, sign) }}{% endmacro %}

{% macro drop_empty_groups() %}delete from _pipeline_reject_groups where {{ of_source() }} and rejects = 0{% endmacro %}

{% macro keep_chosen() %}
insert into _undo_pipeline_rejects (changed_by, changed_at, id, {{ state | names }})
select {{ bind(this.undoable_run) }}, {{ bind(this.now) }}, id, {{ state | names }} from pipeline_rejects r where {{ is_chosen }}
on conflict do nothing
{% endmacro %}

{% macro close_chosen(status, entry, drops_edits) %}
update pipeline_rejects as r
set status = {{ bind(status) }}, closed_at = {{ bind(this.now) }}, history = {{ appended("history", bind(entry)) }}
    {{ ", is_edited = false" if drops_edits }}
where {{ is_chosen }}
{% endmacro %}

{% macro reopen_chosen(entry) %}
update pipeline_rejects as r set status = 'quarantined', closed_at = null, history = {{ appended("history", bind(entry)) }}
where {{ is_chosen }}
{% endmacro %}

{# Had it been open, the delivery that replaced its file or its table would have resolved it. #}
{% macro not_replaced(ids) %}
select id from pipeline_rejects r where id in ({{ sql(ids) }}) and (
    delivered_at in (select delivered_at from pipeline_files where {{ of_source() }} and status = 'LOADED')
    or delivered_at not in (select delivered_at from pipeline_files where {{ of_source() }} and status = 'WITHDRAWN')
    and closed_at > (
        select coalesce(max(end_time), '1970-01-01') from pipeline_batches
        where {{ of_source() }} and status = 'SUCCEEDED' and replaces_table
    )
)
{% endmacro %}

{% macro last_closed() %}select max(closed_at) from pipeline_rejects where {{ of_source() }} and closed_at is not null{% endmacro %}

{% macro delete_chosen() %}delete from pipeline_rejects as r where {{ is_chosen }}{% endmacro %}

{% macro edit_chosen() %}
update pipeline_rejects as r
set fields = e.fields, sealed = e.sealed, is_edited = true, history = {{ appended("history", "e.event") }}
from _edits e where r.id = e.id
{% endmacro %}

{% macro restore_chosen(run_id, entry) %}
update pipeline_rejects as r
set {% for column in state %}{{ column }} = u.{{ column }}, {% endfor %}history = {{ appended("history", bind(entry)) }}
from _undo_pipeline_rejects u where u.changed_by = {{ bind(run_id) }} and u.id = r.id and {{ is_chosen }}
{% endmacro %}
