{% from "ledger/records.sql" import is_own, of_source with context %}

{% macro find(like) %}
select file, fingerprint, status, stamp, delivered_at, mark, batch_id, renamed_to, moved_to from pipeline_files f
{% if like %}
{% set contents %}
select cast({{ bind(like.fingerprint) }} as text)
{% for column in ["file", "renamed_to"] %}
union all select fingerprint from pipeline_files f where {{ is_own("f") }} and {{ column }} = {{ bind(like.file) }}
{% endfor %}
{% endset %}
where {{ is_own("f") }} and fingerprint {{ db.in_subquery.format(contents) }}
{% else %}where {{ of_source() }}
{% endif %}
{% endmacro %}

{% macro rename(moved) %}
update pipeline_files as f set renamed_to = {{ bind(moved.new) }}
where {{ is_own("f") }} and fingerprint = {{ bind(moved.fingerprint) }} and status = 'LOADED' and coalesce(renamed_to, file) = {{ bind(moved.old) }}
{% endmacro %}

{% macro record_move(known, to) %}
update pipeline_files as f set moved_to = {{ bind(to) }}
where {{ is_own("f") }} and fingerprint = {{ bind(known.fingerprint) }} and file = {{ bind(known.file) }}
{% endmacro %}

{% macro latest_awaited(moment) %}
select max(delivered_at) from pipeline_files p
where {{ is_own("p") }} and status in ('PENDING', 'UNDONE') and delivered_at < {{ bind(moment) }} and 0 = (
    select count(*) from pipeline_files f where {{ is_own("f") }} and fingerprint = p.fingerprint and status = 'LOADED'
)
{% endmacro %}

{% macro record_undo(batch_id) %}
update pipeline_files set status = 'UNDONE' where {{ of_source() }} and status = 'LOADED' and batch_id = {{ bind(batch_id) }}
{% endmacro %}

{% macro forget_loaded() %}delete from pipeline_files where {{ of_source() }} and status in ('LOADED', 'REPEAT'){% endmacro %}
