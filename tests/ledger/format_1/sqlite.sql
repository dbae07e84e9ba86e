BEGIN TRANSACTION;
CREATE TABLE _undo_pipeline_rejects (
    changed_by text not null,
    id bigint not null,
    changed_at text not null,
    status text not null,
    attempts integer not null,
    reasons text not null,
    cause text not null,
    missing_parent text,
    row_key text,
    row_version text,
    closed_at text,
    fields text,
    sealed text,
    is_edited boolean not null,
    primary key (changed_by, id)
);
CREATE TABLE "_undo_t" (
    "_changed_by" text,
    "id" bigint,
    "at" text,
    "amount" real,
    "email" text,
    "_source_file" text,
    "_source_line" bigint,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text,
    "_row_hash" text
);
INSERT INTO "_undo_t" VALUES('da0e4e4e-ff7a-490e-a813-e152c783f3a4',2,'2026-01-14 10:00:00+00:00',2.25,'f70b56d52f19d1af649f132ebbd542f97458dedf06c3c7e9f04e7ac583d1ce2a','in/1.csv',3,'2026-12-26 08:27:22.675866+00:00','478aa64f-053e-4d02-b072-971a31231325','type,mask','41ff25dba6d1f1bf0c4f8e0181da89fab7255288895948c02c26bd33d889afa5');
CREATE TABLE pipeline_batches (
    batch_id text primary key,
    run_id text not null,
    pipeline text not null,
    source text not null,
    file text not null,
    fingerprint text not null,
    table_name text not null,
    replaces_table boolean not null,
    replays text,
    source_date text,
    newest_data text,
    deliveries text,
    undo text,
    status text not null,
    start_time text not null,
    end_time text,
    error text,
    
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
);
INSERT INTO "pipeline_batches" VALUES('f0ccf4de-e50b-4963-ac0b-adae784fd9db','478aa64f-053e-4d02-b072-971a31231325','test','feed','in/1.csv','d93a56378f04de9e62bb2f701830e77d49e6ec97b50e47d77965c14a082446aa','t',0,NULL,NULL,'2026-01-14 10:00:00+00:00','[{"file":"in/1.csv","size":133,"stamp":"133:1798273641839177750:1798273641839177750","fingerprint":"d93a56378f04de9e62bb2f701830e77d49e6ec97b50e47d77965c14a082446aa","delivered_at":"2026-12-26T08:27:22.675866Z","dated":null,"modified":"2026-12-26T08:27:21.839178Z","window":{"start":null,"end":null,"mark":null,"is_of_dates":false},"header":{"names":["id","at","amount","email"],"line":1,"delimiter":";","width":4,"sheet":null,"types":[],"warnings":[]},"feeds":["id","at","amount","email"],"spellings":{"at":{"order":"day first"},"amount":{"decimal_mark":",","currency_sign":null}}}]','{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}','SUCCEEDED','2026-12-26 08:27:22.889142+00:00','2026-12-26 08:27:23.058916+00:00',NULL,3,2,0,0,0,0,0,1,0,0,0);
INSERT INTO "pipeline_batches" VALUES('9d29e59b-dcf3-4068-a530-ed4837b17600','6ec91813-6a24-45d1-9507-5c4d8d57fbd9','test','plain','in/1.csv','d93a56378f04de9e62bb2f701830e77d49e6ec97b50e47d77965c14a082446aa','stg_plain',0,NULL,NULL,'2026-12-26 08:27:21.839178+00:00','[{"file":"in/1.csv","size":133,"stamp":"133:1798273641839177750:1798273641839177750","fingerprint":"d93a56378f04de9e62bb2f701830e77d49e6ec97b50e47d77965c14a082446aa","delivered_at":"2026-12-26T08:27:23.111641Z","dated":null,"modified":"2026-12-26T08:27:21.839178Z","window":{"start":null,"end":null,"mark":null,"is_of_dates":false},"header":{"names":["id","at","amount","email"],"line":1,"delimiter":";","width":4,"sheet":null,"types":[],"warnings":[]},"feeds":["id","at","amount","email"],"spellings":{"at":{"order":"day first"},"amount":{"decimal_mark":",","currency_sign":null}}}]','{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}','SUCCEEDED','2026-12-26 08:27:23.124633+00:00','2026-12-26 08:27:23.198856+00:00',NULL,3,2,0,0,0,0,0,1,0,0,0);
INSERT INTO "pipeline_batches" VALUES('09f09090-2f3f-4237-b33d-b7ae1a6420b0','da0e4e4e-ff7a-490e-a813-e152c783f3a4','test','feed','in/2.csv','7208c3709988a6b4ec65c3482461ede3277dce21b9abce4a73a6815cea6ee9a1','t',0,NULL,NULL,'2026-01-17 10:00:00+00:00',NULL,'{"schema_version":1,"has_the_mark":true,"mark":{"cursor_column":"at","mark":"2026-01-14T10:00:00+00:00","run_id":"478aa64f-053e-4d02-b072-971a31231325","updated_at":"2026-12-26T08:27:23.058566Z"},"files":[],"relies_on":["478aa64f-053e-4d02-b072-971a31231325"]}','SUCCEEDED','2026-12-26 08:27:23.222529+00:00','2026-12-26 08:27:23.317552+00:00',NULL,2,1,1,0,0,0,0,0,0,0,0);
CREATE TABLE pipeline_files (
    pipeline text not null,
    source text not null,
    fingerprint text not null,
    file text not null,
    status text not null,
    stamp text not null,
    delivered_at text not null,
    mark text,
    batch_id text,
    primary key (fingerprint, file, pipeline, source)
);
INSERT INTO "pipeline_files" VALUES('test','feed','d93a56378f04de9e62bb2f701830e77d49e6ec97b50e47d77965c14a082446aa','in/1.csv','LOADED','133:1798273641839177750:1798273641839177750','2026-12-26 08:27:22.675866+00:00',NULL,'f0ccf4de-e50b-4963-ac0b-adae784fd9db');
INSERT INTO "pipeline_files" VALUES('test','plain','d93a56378f04de9e62bb2f701830e77d49e6ec97b50e47d77965c14a082446aa','in/1.csv','LOADED','133:1798273641839177750:1798273641839177750','2026-12-26 08:27:23.111641+00:00',NULL,'9d29e59b-dcf3-4068-a530-ed4837b17600');
INSERT INTO "pipeline_files" VALUES('test','feed','7208c3709988a6b4ec65c3482461ede3277dce21b9abce4a73a6815cea6ee9a1','in/2.csv','LOADED','82:1798273643205777656:1798273643205777656','2026-12-26 08:27:23.208563+00:00','2026-01-14T10:00:00+00:00','09f09090-2f3f-4237-b33d-b7ae1a6420b0');
CREATE TABLE pipeline_format (
    version integer primary key,
    applied_at text not null
);
INSERT INTO "pipeline_format" VALUES(1,'2026-12-26 08:27:22.799643+00:00');
CREATE TABLE pipeline_lake_files (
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
CREATE TABLE pipeline_reject_counts (
    pipeline text not null,
    source text not null,
    status text not null,
    cause text not null,
    rejects bigint not null,
    primary key (pipeline, source, status, cause)
);
INSERT INTO "pipeline_reject_counts" VALUES('test','feed','quarantined','BAD_TYPE in amount',1);
INSERT INTO "pipeline_reject_counts" VALUES('test','plain','quarantined','BAD_TYPE in amount',1);
CREATE TABLE pipeline_rejects (
    id integer primary key autoincrement,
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
    delivered_at text not null,
    status text not null,
    attempts integer not null,
    reasons text not null,
    cause text not null,
    missing_parent text,
    is_edited boolean not null default false,
    history text not null,
    created_at text not null,
    closed_at text
);
INSERT INTO "pipeline_rejects" VALUES(1,'test','feed','478aa64f-053e-4d02-b072-971a31231325','f0ccf4de-e50b-4963-ac0b-adae784fd9db','in/1.csv',4,'{"id":"3","at":"15.01.2026 10:00","amount":"much","email":"b642681f4a2e3dd4878550c905ccc6c30a9db323daaf80b311f4b0051fd91aed"}','{"id":"3","at":"15.01.2026 10:00","amount":"much","email":"b642681f4a2e3dd4878550c905ccc6c30a9db323daaf80b311f4b0051fd91aed"}','gAAAAABrL3pq59tHtLUbx8R_Fbog01qwRquc0RuOb2d-zb4jl5ys-YoX1prPSPZSWuOQ_BUm-g2WMAjtG-3aQ0fyInixRTIF-7UH1HPIPHhN46nWvq9AD1wKvf5bX92TA5M9CAPlz6Fbkx-1HckzAziSeqXa-Z0sHbxN9gElx2xclHnb9jfZTLcyKdTRW5FSV13Rs2YZMTOFN0JLu6MQdPbGFGYnIAf7TClL5UVA0jMKuFZgiwVHrxCU0cRaJKfj7REnN6RkQXrD','cfc7957a350d154bce0608da98db7ebc452412511197e058f877b36c77d68c9e','3','2026-01-15 10:00:00+00:00','2026-12-26 08:27:22.675866+00:00','quarantined',1,'[{"code":"BAD_TYPE","column":"amount","message":"\"much\" is not a decimal(9,2)"}]','BAD_TYPE in amount',NULL,0,'[{"at":"2026-12-26T08:27:23.055641Z","action":"load","run_id":"478aa64f-053e-4d02-b072-971a31231325"}]','2026-12-26 08:27:23.055701+00:00',NULL);
INSERT INTO "pipeline_rejects" VALUES(2,'test','plain','6ec91813-6a24-45d1-9507-5c4d8d57fbd9','9d29e59b-dcf3-4068-a530-ed4837b17600','in/1.csv',4,'3;15.01.2026 10:00;much;c@example.com','{"id":"3","at":"15.01.2026 10:00","amount":"much","email":"c@example.com"}',NULL,'51b9ed7e114f8114f67cfb4a3181c799e8780535a425857d0e3eb6cd32fc99e1','3',NULL,'2026-12-26 08:27:23.111641+00:00','quarantined',1,'[{"code":"BAD_TYPE","column":"amount","message":"\"much\" is not a decimal(9,2)"}]','BAD_TYPE in amount',NULL,0,'[{"at":"2026-12-26T08:27:23.195729Z","action":"load","run_id":"6ec91813-6a24-45d1-9507-5c4d8d57fbd9"}]','2026-12-26 08:27:23.195777+00:00',NULL);
CREATE TABLE pipeline_runs (
    run_id text primary key,
    pipeline text not null,
    source text not null,
    status text not null,
    start_time text not null,
    end_time text,
    config_hash text not null,
    run_type text not null,
    dag_run_id text,
    interval_start text,
    interval_end text,
    started_by text,
    undone_at text,
    undone_by text,
    error text,
    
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
);
INSERT INTO "pipeline_runs" VALUES('478aa64f-053e-4d02-b072-971a31231325','test','feed','SUCCEEDED','2026-12-26 08:27:22.675866+00:00','2026-12-26 08:27:23.060428+00:00','08928e71282dff59bea727dc91b6219b3a6f54a1ed01001bda19872e0ee0bcc1','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,3,2,0,0,0,0,0,1,0,0,0);
INSERT INTO "pipeline_runs" VALUES('6ec91813-6a24-45d1-9507-5c4d8d57fbd9','test','plain','SUCCEEDED','2026-12-26 08:27:23.111641+00:00','2026-12-26 08:27:23.200015+00:00','8ca6f184790cef37fc95897f0291f33762d0949b54e203a83d54bb12d189e208','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,3,2,0,0,0,0,0,1,0,0,0);
INSERT INTO "pipeline_runs" VALUES('da0e4e4e-ff7a-490e-a813-e152c783f3a4','test','feed','SUCCEEDED','2026-12-26 08:27:23.208562+00:00','2026-12-26 08:27:23.318652+00:00','08928e71282dff59bea727dc91b6219b3a6f54a1ed01001bda19872e0ee0bcc1','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,1,1,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_runs" VALUES('bf80e4b5-6916-49a6-a3e6-748aaebb5e3e','test','plain','SKIPPED','2026-12-26 08:27:23.323807+00:00','2026-12-26 08:27:23.331643+00:00','8ca6f184790cef37fc95897f0291f33762d0949b54e203a83d54bb12d189e208','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0,0,0,0,0);
CREATE TABLE pipeline_watermarks (
    pipeline text not null,
    source text not null,
    cursor_column text not null,
    mark text not null,
    run_id text not null,
    updated_at text not null,
    primary key (pipeline, source)
);
INSERT INTO "pipeline_watermarks" VALUES('test','feed','at','2026-01-17T10:00:00+00:00','da0e4e4e-ff7a-490e-a813-e152c783f3a4','2026-12-26 08:27:23.317041+00:00');
CREATE TABLE schema_versions (
    table_name text not null,
    version integer not null,
    pipeline text not null,
    source text not null,
    columns text not null,
    key_columns text not null,
    change text not null,
    run_id text not null,
    applied_at text not null,
    primary key (table_name, version)
);
INSERT INTO "schema_versions" VALUES('t',1,'test','feed','[{"name": "id", "type": "integer", "header": "id", "mask": null, "in_table": true}, {"name": "at", "type": "timestamp", "header": "at", "mask": null, "in_table": true}, {"name": "amount", "type": "decimal(9,2)", "header": "amount", "mask": null, "in_table": true}, {"name": "email", "type": "text", "header": "email", "mask": "hash/e643e62f", "in_table": true}]','["id"]','create','478aa64f-053e-4d02-b072-971a31231325','2026-12-26 08:27:22.988121+00:00');
INSERT INTO "schema_versions" VALUES('stg_plain',1,'test','plain','[{"name": "id", "type": "integer", "header": "id", "mask": null, "in_table": true}, {"name": "at", "type": "timestamp", "header": "at", "mask": null, "in_table": true}, {"name": "amount", "type": "decimal(9,2)", "header": "amount", "mask": null, "in_table": true}, {"name": "email", "type": "text", "header": "email", "mask": null, "in_table": true}]','["id"]','create','6ec91813-6a24-45d1-9507-5c4d8d57fbd9','2026-12-26 08:27:23.193501+00:00');
CREATE TABLE "stg_plain" (
    "id" bigint,
    "at" text,
    "amount" real,
    "email" text,
    "_source_file" text,
    "_source_line" bigint,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text,
    "_row_hash" text, primary key ("id")
);
INSERT INTO "stg_plain" VALUES(1,'2026-01-13 10:00:00+00:00',1.5,'a@example.com','in/1.csv',2,'2026-12-26 08:27:23.111641+00:00','6ec91813-6a24-45d1-9507-5c4d8d57fbd9','type','626a90145b40115ab7940c92d30d36fd8675bc8ea1cc070bb69026f045d3c706');
INSERT INTO "stg_plain" VALUES(2,'2026-01-14 10:00:00+00:00',2.25,'b@example.com','in/1.csv',3,'2026-12-26 08:27:23.111641+00:00','6ec91813-6a24-45d1-9507-5c4d8d57fbd9','type','989e98ea283bdcf097d50206611c638ec79cc17334ea30b51d9a46f60374429b');
CREATE TABLE "t" (
    "id" bigint,
    "at" text,
    "amount" real,
    "email" text,
    "_source_file" text,
    "_source_line" bigint,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text,
    "_row_hash" text, primary key ("id")
);
INSERT INTO "t" VALUES(1,'2026-01-13 10:00:00+00:00',1.5,'19d9af4f158a68fb058b0cb39d2dc383e00f9d73fc3b57fba9669b940898c363','in/1.csv',2,'2026-12-26 08:27:22.675866+00:00','478aa64f-053e-4d02-b072-971a31231325','type,mask','86fd3b2fcca6d286de371a2375d4baa47996e022d10722e97709882f94ca563e');
INSERT INTO "t" VALUES(2,'2026-01-16 10:00:00+00:00',9.75,'f70b56d52f19d1af649f132ebbd542f97458dedf06c3c7e9f04e7ac583d1ce2a','in/2.csv',2,'2026-12-26 08:27:23.208563+00:00','da0e4e4e-ff7a-490e-a813-e152c783f3a4','type,mask','761115bb4ad40f8bf4dc42203a030b7ac9c54d09822896fe7ee95e5c3c3eaaf7');
INSERT INTO "t" VALUES(4,'2026-01-17 10:00:00+00:00',4.0,NULL,'in/2.csv',3,'2026-12-26 08:27:23.208563+00:00','da0e4e4e-ff7a-490e-a813-e152c783f3a4','type,mask','1c6778d1967579ff40a4b4df8c027cb91d875e91a69cff3b7ff2631f11010d25');
CREATE INDEX pipeline_runs_by_time on pipeline_runs (pipeline, source, start_time);
CREATE INDEX pipeline_runs_running on pipeline_runs (pipeline, source) where status = 'RUNNING';
CREATE INDEX pipeline_runs_undone on pipeline_runs (pipeline, source, undone_at) where undone_at is not null;
CREATE INDEX pipeline_runs_with_rows on pipeline_runs (pipeline, source, start_time) where rows_read > 0;
CREATE INDEX pipeline_batches_by_run on pipeline_batches (run_id);
CREATE INDEX pipeline_batches_by_time on pipeline_batches (pipeline, source, status, end_time);
CREATE INDEX pipeline_batches_by_data on pipeline_batches (pipeline, source, status, newest_data);
CREATE INDEX pipeline_batches_undoable on pipeline_batches (pipeline, source, end_time) where undo is not null;
CREATE INDEX pipeline_files_by_name on pipeline_files (file);
CREATE INDEX pipeline_files_by_source on pipeline_files (pipeline, source);
CREATE INDEX pipeline_files_pending on pipeline_files (delivered_at) where status = 'PENDING';
CREATE INDEX pipeline_rejects_by_status on pipeline_rejects (pipeline, source, status, id);
CREATE INDEX pipeline_rejects_by_key on pipeline_rejects (row_key) where row_key is not null;
CREATE INDEX pipeline_rejects_by_cause on pipeline_rejects (cause, source, status, id);
CREATE INDEX pipeline_rejects_by_run on pipeline_rejects (run_id, id);
CREATE INDEX pipeline_rejects_closed on pipeline_rejects (pipeline, source, closed_at) where closed_at is not null;
CREATE INDEX pipeline_lake_files_by_run on pipeline_lake_files (run_id);
CREATE INDEX pipeline_lake_files_by_source on pipeline_lake_files (pipeline, source, wanted);
CREATE INDEX pipeline_lake_files_due on pipeline_lake_files (pipeline, source) where state <> wanted;
CREATE INDEX "_undo_t_by__changed_by_8f9869f2" on "_undo_t" ("_changed_by");
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('pipeline_rejects',2);
COMMIT;
