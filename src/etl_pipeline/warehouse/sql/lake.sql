{% from "ledger.sql" import of_source with context %}
{% from "rejects.sql" import among with context %}

{% macro displace() %}
update pipeline_lake_files set wanted = {{ bind(the.wanted) }}, displaced_by = {{ bind(the.run_id) }}
where {{ of_source() }} and wanted = 'published' {% if the.file %}and source_file = {{ bind(the.file) }}{% endif %}
{% endmacro %}

{% macro settle_displaced() %}
update pipeline_lake_files set wanted = {{ bind(the.wanted) }}, displaced_by = null
where {{ of_source() }} and wanted = 'parked' and displaced_by = {{ bind(the.run_id) }}
{% endmacro %}

{% macro withdraw() %}
update pipeline_lake_files set wanted = 'gone' where run_id = {{ bind(the.run_id) }}
{% endmacro %}

{% macro is_due() %}{{ of_source() }} and state <> wanted{% endmacro %}

{% macro due() %}
select {{ the.columns | names }} from pipeline_lake_files where {{ is_due() }}
{% endmacro %}

{% macro set_state() %}
update pipeline_lake_files set state = {{ "'moving'" if the.is_moving else "wanted" }} where {{ is_due() }}
{% endmacro %}

{% macro forget_gone() %}
delete from pipeline_lake_files where {{ of_source() }} and wanted = 'gone' and state = 'gone'
{% endmacro %}

{% macro markers() %}
select name, metrics from pipeline_lake_files
where run_id = {{ bind(the.run_id) }} and metrics is not null and wanted = 'published'
{% endmacro %}

{% macro parked() %}
select distinct batch_id from pipeline_lake_files where {{ of_source() }} and wanted = 'parked'
{% endmacro %}

{% macro of_batch() %}
{% if the.batch.replay %}{{ among(the.batch.replay.asked) }} and r.status <> 'resolved'
{% else %}r.run_id = {{ bind(the.run_id) }} and r.batch_id = {{ bind(the.batch.id) }}
{% endif %}
{% endmacro %}

{% macro rejects() %}
select id, status, file, line, raw, fields, cause, cast(reasons as text), row_hash, attempts, cast(history as text)
from pipeline_rejects r where {{ of_batch() }} order by id
{% endmacro %}

{% macro retried() %}
select file, line, attempts, cast(history as text) from pipeline_rejects r
where {{ among(the.batch.replay.asked + the.batch.replay.unasked) }}
{% endmacro %}
