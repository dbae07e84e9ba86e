{# Format 2 follows renamed files, keeps fixes and dismissals in force, and notices an emptied table. It also
   counts rejects by rule and file, what failed batches read, which dates are owed, what was erased,
   where files were moved to, which APIs are down, which tables a database has, and what each destination has got.
   A resolved reject is `is_edited` only if its edit loaded, and format 1 shows that in its history alone. #}
{% from "ledger/rejects.sql" import add_to_groups with context %}
{% set time = db.types["timestamp"] %}

{% macro migration() %}
alter table pipeline_files add column renamed_to text;
alter table pipeline_files add column moved_to text;
create index pipeline_files_renamed on pipeline_files (renamed_to) where renamed_to is not null;
drop index pipeline_files_pending;
create index pipeline_files_to_come on pipeline_files (delivered_at) where status in ('PENDING', 'UNDONE');

alter table pipeline_rejects add column source_date {{ time }};
alter table pipeline_rejects add column key_digest text;
alter table pipeline_rejects add column parent_key text;
alter table _undo_pipeline_rejects add column key_digest text;
create index pipeline_rejects_edited on pipeline_rejects (pipeline, source) where is_edited;
create index pipeline_rejects_decided on pipeline_rejects (row_hash) where is_edited or status = 'dismissed';
update pipeline_rejects set is_edited = false
where is_edited and status = 'resolved' and cast(history as text) not like '%"it passed"%';

create table _pipeline_filled_tables (table_name text primary key);

alter table pipeline_rejects add column rules text;
alter table _undo_pipeline_rejects add column rules text;
create table _pipeline_reject_groups (
    pipeline text not null,
    source text not null,
    run_id text not null,
    status text not null,
    cause text not null,
    rules text not null,
    file text not null,
    digest text not null,
    rejects bigint not null,
    primary key (pipeline, source, run_id, status, digest)
);
{{ add_to_groups("select pipeline, source, run_id, status, cause, rules, file from pipeline_rejects", 1) }};

create table _pipeline_actions (
    action_id text primary key,
    started_at {{ time }} not null,
    outcome text
);

alter table pipeline_runs add column failed_read bigint not null default 0;
alter table pipeline_runs add column failed_bad bigint not null default 0;
alter table pipeline_runs add column rules text;
create index pipeline_runs_that_read on pipeline_runs (pipeline, source, start_time) where rows_read + failed_read > 0;

create table pipeline_erasures (
    erasure_id text primary key,
    pipeline text not null,
    source text not null,
    column_name text not null,
    erased_by text not null,
    erased_at {{ time }} not null,
    finished_at {{ time }},
    secret_mark text not null,
    rows_erased bigint not null,
    rejects_erased bigint not null,
    lake_rows_erased bigint not null
);
create table _pipeline_erased (
    pipeline text not null,
    source text not null,
    column_names text not null,
    digest text not null,
    erasure_id text not null,
    primary key (pipeline, source, column_names, digest, erasure_id)
);

create table _pipeline_outages (
    pipeline text not null,
    source text not null,
    failures bigint not null,
    failed_at {{ time }} not null,
    primary key (pipeline, source)
);

create table _pipeline_source_tables (
    pipeline text not null,
    source text not null,
    database_source text not null,
    schema_name text not null,
    table_name text not null,
    key_columns text not null,
    is_dropped boolean not null,
    checkpoint text,
    checked_at {{ time }},
    primary key (pipeline, source)
);
create table _pipeline_slots (
    pipeline text not null,
    source text not null,
    held_bytes bigint not null,
    primary key (pipeline, source)
);

create table _pipeline_change_sets (
    pipeline text not null,
    source text not null,
    table_name text not null,
    number bigint not null,
    content text not null,
    primary key (pipeline, source, table_name, number)
);
create table pipeline_deliveries (
    pipeline text not null,
    source text not null,
    table_name text not null,
    destination text not null,
    address text not null,
    change_set bigint not null,
    run_id text not null,
    error text,
    primary key (pipeline, source, table_name, destination)
);

create table _pipeline_dates (
    pipeline text not null,
    source text not null,
    source_date {{ time }} not null,
    status text not null,
    run_id text not null,
    primary key (pipeline, source, source_date)
);
create index _pipeline_dates_owed on _pipeline_dates (pipeline, source) where status <> 'loaded'
{% endmacro %}
