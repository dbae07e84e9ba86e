{# Format 2 follows renamed files, keeps fixes and dismissals in force, and notices an emptied table.
   A resolved reject is `is_edited` only if its edit loaded, and format 1 shows that in its history alone. #}
{% macro migration() %}
alter table pipeline_files add column renamed_to text;
create index pipeline_files_renamed on pipeline_files (renamed_to) where renamed_to is not null;
drop index pipeline_files_pending;
create index pipeline_files_to_come on pipeline_files (delivered_at) where status in ('PENDING', 'UNDONE');

alter table pipeline_rejects add column source_date {{ db.types["timestamp"] }};
alter table pipeline_rejects add column key_digest text;
alter table _undo_pipeline_rejects add column key_digest text;
create index pipeline_rejects_edited on pipeline_rejects (pipeline, source) where is_edited;
create index pipeline_rejects_decided on pipeline_rejects (row_hash) where is_edited or status = 'dismissed';
update pipeline_rejects set is_edited = false
where is_edited and status = 'resolved' and cast(history as text) not like '%"it passed"%';

create table _pipeline_filled_tables (table_name text primary key)
{% endmacro %}
