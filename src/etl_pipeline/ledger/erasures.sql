{% from "ledger/records.sql" import is_own, of_source with context %}

{% macro secret_marks() %}select distinct secret_mark from pipeline_erasures where {{ of_source() }}{% endmacro %}

{% macro digests(erasure_id) %}
select column_names, digest from _pipeline_erased
where {{ of_source() }} {{ "and erasure_id = " ~ bind(erasure_id) if erasure_id is not none }} order by 1
{% endmacro %}

{% macro add_digests(erasure_id) %}
insert into _pipeline_erased (pipeline, source, erasure_id, column_names, digest)
select {{ bind(this.pipeline) }}, {{ bind(this.source) }}, {{ bind(erasure_id) }}, column_names, digest from _digests where 1 = 1
on conflict do nothing
{% endmacro %}

{% macro of_digest(column, digest) %}
select erasure_id from pipeline_erasures where {{ of_source() }} and column_name = {{ bind(column) }} and erasure_id in (
    select erasure_id from _pipeline_erased where {{ of_source() }} and column_names = {{ bind(column) }} and digest = {{ bind(digest) }}
)
{% endmacro %}

{% macro set_finished(erasure_id, is_finished) %}
update pipeline_erasures set finished_at = {{ bind(this.now) if is_finished else "null" }} where erasure_id = {{ bind(erasure_id) }}
{% endmacro %}

{% macro add_counts(erasure_id, rows, rejects) %}
update pipeline_erasures set rows_erased = rows_erased + {{ rows | int }}, rejects_erased = rejects_erased + {{ rejects | int }}
where erasure_id = {{ bind(erasure_id) }}
{% endmacro %}

{% macro reject_texts(past) %}
select id, batch_id, file, raw, fields, sealed, cause, cast(history as text) from pipeline_rejects r
where {{ is_own("r") }} and id > {{ bind(past) }} order by id limit 50000
{% endmacro %}

{% macro forget_undone_rejects() %}
delete from _undo_pipeline_rejects as u where not exists (select 1 from pipeline_rejects r where r.id = u.id)
{% endmacro %}

{% macro messages(table, key, column) %}
select {{ key | name }}, {{ column | name }} from {{ table | name }} where {{ column | name }} is not null
{{ "and " ~ of_source() if not table.startswith("_") }}
{% endmacro %}

{% macro set_message(table, key, column, row, text) %}
update {{ table | name }} set {{ column | name }} = {{ bind(text) }} where {{ key | name }} = {{ bind(row) }}
{% endmacro %}
