{# Format 1 of the ledger. Once a format is released its file never changes: the next one alters it. #}
{% set time = db.types["timestamp"] %}
{% set json = db.types["json"] %}
{% set counts %}
    rows_read bigint not null default 0,
    rows_inserted bigint not null default 0,
    rows_updated bigint not null default 0,
    rows_unchanged bigint not null default 0,
    rows_deleted bigint not null default 0,
    rows_superseded bigint not null default 0,
    rows_behind_mark bigint not null default 0,
    rows_quarantined bigint not null default 0,
    rows_condemned bigint not null default 0,
    rows_passed_over bigint not null default 0,
    rows_removed bigint not null default 0
{%- endset %}

{% macro migration() %}
create table pipeline_format (
    version integer primary key,
    applied_at {{ time }} not null
);

create table pipeline_runs (
    run_id text primary key,
    pipeline text not null,
    source text not null,
    status text not null,
    start_time {{ time }} not null,
    end_time {{ time }},
    config_hash text not null,
    run_type text not null,
    dag_run_id text,
    interval_start {{ time }},
    interval_end {{ time }},
    started_by text,
    undone_at {{ time }},
    undone_by text,
    error text,
    {{ counts }}
);
create index pipeline_runs_by_time on pipeline_runs (pipeline, source, start_time);
create index pipeline_runs_running on pipeline_runs (pipeline, source) where status = 'RUNNING';
create index pipeline_runs_undone on pipeline_runs (pipeline, source, undone_at) where undone_at is not null;
create index pipeline_runs_with_rows on pipeline_runs (pipeline, source, start_time) where rows_read > 0;

create table pipeline_batches (
    batch_id text primary key,
    run_id text not null,
    pipeline text not null,
    source text not null,
    file text not null,
    fingerprint text not null,
    table_name text not null,
    replaces_table boolean not null,
    replays text,
    source_date {{ time }},
    newest_data {{ time }},
    deliveries text,
    undo text,
    status text not null,
    start_time {{ time }} not null,
    end_time {{ time }},
    error text,
    {{ counts }}
);
create index pipeline_batches_by_run on pipeline_batches (run_id);
create index pipeline_batches_by_time on pipeline_batches (pipeline, source, status, end_time);
create index pipeline_batches_by_data on pipeline_batches (pipeline, source, status, newest_data);
create index pipeline_batches_undoable on pipeline_batches (pipeline, source, end_time) where undo is not null;

create table pipeline_files (
    pipeline text not null,
    source text not null,
    fingerprint text not null,
    file text not null,
    status text not null,
    stamp text not null,
    delivered_at {{ time }} not null,
    mark text,
    batch_id text,
    primary key (fingerprint, file, pipeline, source)
);
create index pipeline_files_by_name on pipeline_files (file);
create index pipeline_files_by_source on pipeline_files (pipeline, source);
create index pipeline_files_pending on pipeline_files (delivered_at) where status = 'PENDING';

create table pipeline_watermarks (
    pipeline text not null,
    source text not null,
    cursor_column text not null,
    mark text not null,
    run_id text not null,
    updated_at {{ time }} not null,
    primary key (pipeline, source)
);

create table pipeline_rejects (
    id {{ db.serial }},
    pipeline text not null,
    source text not null,
    run_id text not null,
    batch_id text not null,
    file text not null,
    line bigint not null,
    raw text not null,
    fields text,
    sealed text,
    row_hash text not null,
    row_key text,
    row_version text,
    delivered_at {{ time }} not null,
    status text not null,
    attempts integer not null,
    reasons {{ json }} not null,
    cause text not null,
    missing_parent text,
    is_edited boolean not null default false,
    history {{ json }} not null,
    created_at {{ time }} not null,
    closed_at {{ time }}
);
create index pipeline_rejects_by_status on pipeline_rejects (pipeline, source, status, id);
create index pipeline_rejects_by_key on pipeline_rejects (row_key) where row_key is not null;
create index pipeline_rejects_by_cause on pipeline_rejects (cause, source, status, id);
create index pipeline_rejects_by_run on pipeline_rejects (run_id, id);
create index pipeline_rejects_closed on pipeline_rejects (pipeline, source, closed_at) where closed_at is not null;

create table pipeline_reject_counts (
    pipeline text not null,
    source text not null,
    status text not null,
    cause text not null,
    rejects bigint not null,
    primary key (pipeline, source, status, cause)
);

create table _undo_pipeline_rejects (
    changed_by text not null,
    id bigint not null,
    changed_at {{ time }} not null,
    status text not null,
    attempts integer not null,
    reasons {{ json }} not null,
    cause text not null,
    missing_parent text,
    row_key text,
    row_version text,
    closed_at {{ time }},
    fields text,
    sealed text,
    is_edited boolean not null,
    primary key (changed_by, id)
);

create table pipeline_lake_files (
    batch_id text not null,
    name text not null,
    pipeline text not null,
    source text not null,
    run_id text not null,
    source_file text,
    metrics text,
    state text not null,
    wanted text not null,
    displaced_by text,
    primary key (batch_id, name)
);
create index pipeline_lake_files_by_run on pipeline_lake_files (run_id);
create index pipeline_lake_files_by_source on pipeline_lake_files (pipeline, source, wanted);
create index pipeline_lake_files_due on pipeline_lake_files (pipeline, source) where state <> wanted;

create table schema_versions (
    table_name text not null,
    version integer not null,
    pipeline text not null,
    source text not null,
    columns {{ json }} not null,
    key_columns {{ json }} not null,
    change text not null,
    run_id text not null,
    applied_at {{ time }} not null,
    primary key (table_name, version)
)
{% endmacro %}
