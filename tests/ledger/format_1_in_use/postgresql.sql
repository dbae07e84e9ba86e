CREATE TABLE public._tombstones_accounts (
    id bigint NOT NULL,
    at timestamp with time zone,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
CREATE TABLE public._tombstones_orders (
    id bigint NOT NULL,
    at timestamp with time zone,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
CREATE TABLE public._undo__tombstones_accounts (
    _changed_by text,
    id bigint,
    at timestamp with time zone,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
CREATE TABLE public._undo__tombstones_orders (
    _changed_by text,
    id bigint,
    at timestamp with time zone,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
CREATE TABLE public._undo_accounts (
    _changed_by text,
    id bigint,
    at timestamp with time zone,
    plan text,
    op text,
    _valid_from timestamp with time zone,
    _valid_to timestamp with time zone,
    _is_current boolean,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
CREATE TABLE public._undo_orders (
    _changed_by text,
    id bigint,
    at timestamp with time zone,
    amount numeric(9,2),
    email text,
    op text,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
CREATE TABLE public._undo_pipeline_rejects (
    changed_by text NOT NULL,
    id bigint NOT NULL,
    changed_at timestamp with time zone NOT NULL,
    status text NOT NULL,
    attempts integer NOT NULL,
    reasons jsonb NOT NULL,
    cause text NOT NULL,
    missing_parent text,
    row_key text,
    row_version text,
    closed_at timestamp with time zone,
    fields text,
    sealed text,
    is_edited boolean NOT NULL
);
CREATE TABLE public._undo_prices (
    _changed_by text,
    id bigint,
    price bigint,
    _source_date timestamp with time zone,
    _valid_from timestamp with time zone,
    _valid_to timestamp with time zone,
    _is_current boolean,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
CREATE TABLE public._undo_stock (
    _changed_by text,
    id bigint,
    units bigint,
    _source_date timestamp with time zone,
    _valid_from timestamp with time zone,
    _valid_to timestamp with time zone,
    _is_current boolean,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
CREATE TABLE public.accounts (
    id bigint,
    at timestamp with time zone,
    plan text,
    op text,
    _valid_from timestamp with time zone,
    _valid_to timestamp with time zone,
    _is_current boolean,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
CREATE TABLE public.events (
    name text,
    n bigint,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
CREATE TABLE public.orders (
    id bigint NOT NULL,
    at timestamp with time zone,
    amount numeric(9,2),
    email text,
    op text,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
CREATE TABLE public.pipeline_batches (
    batch_id text NOT NULL,
    run_id text NOT NULL,
    pipeline text NOT NULL,
    source text NOT NULL,
    file text NOT NULL,
    fingerprint text NOT NULL,
    table_name text NOT NULL,
    replaces_table boolean NOT NULL,
    replays text,
    source_date timestamp with time zone,
    newest_data timestamp with time zone,
    deliveries text,
    undo text,
    status text NOT NULL,
    start_time timestamp with time zone NOT NULL,
    end_time timestamp with time zone,
    error text,
    rows_read bigint DEFAULT 0 NOT NULL,
    rows_inserted bigint DEFAULT 0 NOT NULL,
    rows_updated bigint DEFAULT 0 NOT NULL,
    rows_unchanged bigint DEFAULT 0 NOT NULL,
    rows_deleted bigint DEFAULT 0 NOT NULL,
    rows_superseded bigint DEFAULT 0 NOT NULL,
    rows_behind_mark bigint DEFAULT 0 NOT NULL,
    rows_quarantined bigint DEFAULT 0 NOT NULL,
    rows_condemned bigint DEFAULT 0 NOT NULL,
    rows_passed_over bigint DEFAULT 0 NOT NULL,
    rows_removed bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.pipeline_files (
    pipeline text NOT NULL,
    source text NOT NULL,
    fingerprint text NOT NULL,
    file text NOT NULL,
    status text NOT NULL,
    stamp text NOT NULL,
    delivered_at timestamp with time zone NOT NULL,
    mark text,
    batch_id text
);
CREATE TABLE public.pipeline_format (
    version integer NOT NULL,
    applied_at timestamp with time zone NOT NULL
);
CREATE TABLE public.pipeline_lake_files (
    batch_id text NOT NULL,
    name text NOT NULL,
    pipeline text NOT NULL,
    source text NOT NULL,
    run_id text NOT NULL,
    source_file text,
    metrics text,
    state text NOT NULL,
    wanted text NOT NULL,
    displaced_by text
);
CREATE TABLE public.pipeline_reject_counts (
    pipeline text NOT NULL,
    source text NOT NULL,
    status text NOT NULL,
    cause text NOT NULL,
    rejects bigint NOT NULL
);
CREATE TABLE public.pipeline_rejects (
    id bigint NOT NULL,
    pipeline text NOT NULL,
    source text NOT NULL,
    run_id text NOT NULL,
    batch_id text NOT NULL,
    file text NOT NULL,
    line bigint NOT NULL,
    raw text NOT NULL,
    fields text,
    sealed text,
    row_hash text NOT NULL,
    row_key text,
    row_version text,
    delivered_at timestamp with time zone NOT NULL,
    status text NOT NULL,
    attempts integer NOT NULL,
    reasons jsonb NOT NULL,
    cause text NOT NULL,
    missing_parent text,
    is_edited boolean DEFAULT false NOT NULL,
    history jsonb NOT NULL,
    created_at timestamp with time zone NOT NULL,
    closed_at timestamp with time zone
);
ALTER TABLE public.pipeline_rejects ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.pipeline_rejects_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.pipeline_runs (
    run_id text NOT NULL,
    pipeline text NOT NULL,
    source text NOT NULL,
    status text NOT NULL,
    start_time timestamp with time zone NOT NULL,
    end_time timestamp with time zone,
    config_hash text NOT NULL,
    run_type text NOT NULL,
    dag_run_id text,
    interval_start timestamp with time zone,
    interval_end timestamp with time zone,
    started_by text,
    undone_at timestamp with time zone,
    undone_by text,
    error text,
    rows_read bigint DEFAULT 0 NOT NULL,
    rows_inserted bigint DEFAULT 0 NOT NULL,
    rows_updated bigint DEFAULT 0 NOT NULL,
    rows_unchanged bigint DEFAULT 0 NOT NULL,
    rows_deleted bigint DEFAULT 0 NOT NULL,
    rows_superseded bigint DEFAULT 0 NOT NULL,
    rows_behind_mark bigint DEFAULT 0 NOT NULL,
    rows_quarantined bigint DEFAULT 0 NOT NULL,
    rows_condemned bigint DEFAULT 0 NOT NULL,
    rows_passed_over bigint DEFAULT 0 NOT NULL,
    rows_removed bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.pipeline_watermarks (
    pipeline text NOT NULL,
    source text NOT NULL,
    cursor_column text NOT NULL,
    mark text NOT NULL,
    run_id text NOT NULL,
    updated_at timestamp with time zone NOT NULL
);
CREATE TABLE public.prices (
    id bigint,
    price bigint,
    _source_date timestamp with time zone,
    _valid_from timestamp with time zone,
    _valid_to timestamp with time zone,
    _is_current boolean,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
CREATE TABLE public.schema_versions (
    table_name text NOT NULL,
    version integer NOT NULL,
    pipeline text NOT NULL,
    source text NOT NULL,
    columns jsonb NOT NULL,
    key_columns jsonb NOT NULL,
    change text NOT NULL,
    run_id text NOT NULL,
    applied_at timestamp with time zone NOT NULL
);
CREATE TABLE public.stock (
    id bigint,
    units bigint,
    _source_date timestamp with time zone,
    _valid_from timestamp with time zone,
    _valid_to timestamp with time zone,
    _is_current boolean,
    _row_hash text,
    _source_line bigint,
    _source_file text,
    _extracted_at timestamp with time zone,
    _pipeline_run_id text,
    _transform_steps text
);
INSERT INTO public._tombstones_orders VALUES (6, '2026-01-21 10:00:00+00', 'db41b4f12e8aebb551e8713b65380672a6aac80fab1334defcdaf85a62e808e2', 3, 'in/orders/2.csv', '2026-12-27 07:40:39.368744+00', '2ffea248-1758-4a77-9313-f0aecc327cb6', 'type,mask');
INSERT INTO public._undo__tombstones_accounts VALUES ('b316d7eb-f025-498a-8c02-a665150f289a', 1, '2026-01-05 00:00:00+00', 'a8fd03fc466ad03b45454a35d4ecceeda545e84384b461897c019226e89419ea', 2, 'in/accounts/2.csv', '2026-12-27 07:40:40.470166+00', 'd5cb3939-5375-40f0-ae87-7ecd85c87da8', 'type');
INSERT INTO public._undo_accounts VALUES ('d5cb3939-5375-40f0-ae87-7ecd85c87da8', 1, '2026-01-01 00:00:00+00', 'free', NULL, '2026-01-01 00:00:00+00', NULL, true, '0a5c6abe073e600c74724ad132d6c6a4446b79942b72dccc5b918d0ff2eb54e4', 2, 'in/accounts/1.csv', '2026-12-27 07:40:40.302025+00', '9db9cbcb-47f1-431c-b5f0-fa067e8a071a', 'type');
INSERT INTO public._undo_orders VALUES ('2ffea248-1758-4a77-9313-f0aecc327cb6', 6, '2026-01-15 10:00:00+00', 6.00, 'c094676ba1e975e8e4fdfc0eba12c32bd4024688785d4ca3f14cb0e0eae0d1d8', NULL, '37c7bcaf8e289890270f58cf17cd9be187b3371c61b696c018ca3328b677548e', 7, 'in/orders/1.csv', '2026-12-27 07:40:38.577445+00', 'faf1c3bd-7ea2-44cb-ad37-78006a6334b2', 'type,mask');
INSERT INTO public._undo_orders VALUES ('2ffea248-1758-4a77-9313-f0aecc327cb6', 2, '2026-01-11 10:00:00+00', 2.25, '263521e3ed20a243819f8d5387f710f415a1e535b5ab27590c3442a2a6ee5fb6', NULL, '727931d5bc67701571e7181e29045d1424d01c724d2488a3e37baeb4ba2ea62a', 3, 'in/orders/1.csv', '2026-12-27 07:40:38.577445+00', 'faf1c3bd-7ea2-44cb-ad37-78006a6334b2', 'type,mask');
INSERT INTO public._undo_pipeline_rejects VALUES ('ac91cea9-dbe6-402c-865d-a5365a04cf63', 2, '2026-12-27 07:40:39.12646+00', 'quarantined', 1, '[{"code": "BAD_TYPE", "column": "amount", "message": "\"four\" is not a decimal(9,2)"}]', 'BAD_TYPE in amount', NULL, '4', '2026-01-13 10:00:00+00', NULL, '{"id":"4","at":"2026-01-13 10:00:00","amount":"four","email":"a897c6a7e64ad0ff3b38acaab8e7a84fc0f228627b6075763ba5caa7dae6eee5","op":null}', 'gAAAAABrMMD2jx7_TJaNy56WEaMqncISBI7zNvfL9dMI3iMeVpEp1U9aWo00kbNuRWIeoipdf4IzZPaAnrvgL5kY61BrQB7KNaWYn2kapc2znxS172tV_LdXhXshIG9tz4kTf4sp9rF_marneQlIkQLWX1BRcOuy-C0WvK04e9pNC078kWznFJMVr-HIipvPXj831Fdqk-qS3qs9RT1WXxACh37O9aMtQrgChP1hWM2V5-Cn0rSZnmOimzpJA4JYGvi_mjdAaCO8RlboMxn9deqXx0BSwPj5Kg==', false);
INSERT INTO public._undo_pipeline_rejects VALUES ('e0f81bb1-8826-4bdc-9a9f-01ec2359df97', 4, '2026-12-27 07:40:39.806621+00', 'quarantined', 1, '[{"code": "BAD_TYPE", "column": "n", "message": "\"two\" is not an integer"}]', 'BAD_TYPE in n', NULL, NULL, NULL, NULL, '{"name":"fixed","n":"two"}', NULL, false);
INSERT INTO public._undo_prices VALUES ('96c56f61-1357-471b-a53d-d75552ecd478', 1, 10, '2026-01-01 00:00:00+00', '2026-01-01 00:00:00+00', NULL, true, 'd7cad761c32d67fa212ff34257aae593b592923846339eb0f17badf0efd8679d', 2, 'in/prices/2026-01-01.csv', '2026-12-27 07:40:40.039224+00', '7d92ae15-0774-46f6-ba78-d2dc69a1024c', 'type');
INSERT INTO public._undo_prices VALUES ('96c56f61-1357-471b-a53d-d75552ecd478', 2, 20, '2026-01-01 00:00:00+00', '2026-01-01 00:00:00+00', NULL, true, '6dd489c069608709c50f20bcd0347b76189447b821e263f03799f86773d69119', 3, 'in/prices/2026-01-01.csv', '2026-12-27 07:40:40.039224+00', '7d92ae15-0774-46f6-ba78-d2dc69a1024c', 'type');
INSERT INTO public._undo_stock VALUES ('e23e7d9e-93a7-4160-9f1f-73351646c5ce', 3, 1, '2026-01-01 00:00:00+00', '2026-01-01 00:00:00+00', NULL, true, '7e6787856776c0575cfdb4116f4a0cd6cb7daa804acd4c5442555d499151e994', 4, 'in/stock/2026-01-01.csv', '2026-12-27 07:40:40.8948+00', '96720f2c-0b6a-428e-b9fc-0ad09d22f46a', 'type');
INSERT INTO public._undo_stock VALUES ('e23e7d9e-93a7-4160-9f1f-73351646c5ce', 1, 5, '2026-01-01 00:00:00+00', '2026-01-01 00:00:00+00', NULL, true, '11c70eabbd324c9c39517d205af188bd41723527caed330ca32c61458a697adb', 2, 'in/stock/2026-01-01.csv', '2026-12-27 07:40:40.8948+00', '96720f2c-0b6a-428e-b9fc-0ad09d22f46a', 'type');
INSERT INTO public.accounts VALUES (1, '2026-01-01 00:00:00+00', 'free', NULL, '2026-01-01 00:00:00+00', '2026-01-05 00:00:00+00', false, '0a5c6abe073e600c74724ad132d6c6a4446b79942b72dccc5b918d0ff2eb54e4', 2, 'in/accounts/1.csv', '2026-12-27 07:40:40.302025+00', 'd5cb3939-5375-40f0-ae87-7ecd85c87da8', 'type');
INSERT INTO public.accounts VALUES (1, '2026-01-09 00:00:00+00', 'gold', NULL, '2026-01-09 00:00:00+00', NULL, true, '748ee668f7c98c23e2e2bcff8cd03ab4eaae50af115f62f46e74ce8537c6c60e', 2, 'in/accounts/3.csv', '2026-12-27 07:40:40.681451+00', 'b316d7eb-f025-498a-8c02-a665150f289a', 'type');
INSERT INTO public.events VALUES ('good', 1, 'a996c4ea4e76553dc8bc9358fe178cd9a34dd3b3f3a76b1395cd9a4ea453388c', 2, 'in/events/log.csv', '2026-12-27 07:40:39.57306+00', '5be19688-cccb-48c0-b0dd-7e71be036e55', 'type');
INSERT INTO public.events VALUES ('x', 10, '8b6f83dfe58935603df977a02f8236549f68f869219efb55056ee0bf9d5c3967', 2, 'in/events/old.csv', '2026-12-27 07:40:39.573061+00', '5be19688-cccb-48c0-b0dd-7e71be036e55', 'type');
INSERT INTO public.events VALUES ('y', 11, 'eeee6d62f850e731b9cf24fc16be78af4c2e9a40d25e4dedd1aac552e9f3edc0', 3, 'in/events/old.csv', '2026-12-27 07:40:39.573061+00', '5be19688-cccb-48c0-b0dd-7e71be036e55', 'type');
INSERT INTO public.events VALUES ('fixed', 2, '02a4b201b7c9eac914ae81ebc140d26f2b83729566ac791b906b672d2ce65c79', 3, 'in/events/log.csv', '2026-12-27 07:40:39.57306+00', 'e0f81bb1-8826-4bdc-9a9f-01ec2359df97', 'type');
INSERT INTO public.orders VALUES (1, '2026-01-10 10:00:00+00', 1.50, '3362b1a272e96eb990958efc4b2b2b4d3a2ec97a7807876b5fec6eb722f1053c', NULL, '6aa291e603694a69a7288857fd95e4ded147a7e36c58ef1a31378a93d2bccfc5', 2, 'in/orders/1.csv', '2026-12-27 07:40:38.577445+00', 'faf1c3bd-7ea2-44cb-ad37-78006a6334b2', 'type,mask');
INSERT INTO public.orders VALUES (4, '2026-01-13 10:00:00+00', 4.00, 'a897c6a7e64ad0ff3b38acaab8e7a84fc0f228627b6075763ba5caa7dae6eee5', NULL, 'fc359dafe4bfc8c3f1f4e57569639f40b57d99901ca8ffc78f5c41cb7b69df47', 5, 'in/orders/1.csv', '2026-12-27 07:40:38.577445+00', 'ac91cea9-dbe6-402c-865d-a5365a04cf63', 'type,mask');
INSERT INTO public.orders VALUES (2, '2026-01-20 10:00:00+00', 2.75, '40da3be5248904dd75feaf551505c6bfdadccbcb43237662277bf37727386368', NULL, 'b72aac96aa43f26d22f69c6c05e5cb478f18570adce746ebf093dd0148393c91', 2, 'in/orders/2.csv', '2026-12-27 07:40:39.368744+00', '2ffea248-1758-4a77-9313-f0aecc327cb6', 'type,mask');
INSERT INTO public.orders VALUES (7, '2026-01-22 10:00:00+00', 7.00, '4cd4ab57677149319af0775be15012aca8f84da6e45f89856edc9bb95285cd50', NULL, '435c95be446101063a8babf03a270e2daa7d1f6ad36f8bf174bc67d3c7b9f019', 4, 'in/orders/2.csv', '2026-12-27 07:40:39.368744+00', '2ffea248-1758-4a77-9313-f0aecc327cb6', 'type,mask');
INSERT INTO public.pipeline_batches VALUES ('33110c3e-05db-47f5-97bb-32fee8195ed6', 'faf1c3bd-7ea2-44cb-ad37-78006a6334b2', 'test', 'orders', 'in/orders/1.csv', '8705a1495ef6f0a7f1c6a23fb276cbaf83803d09be2d6b184b5e080f8d6be21b', 'orders', false, NULL, NULL, '2026-01-15 10:00:00+00', '[{"file":"in/orders/1.csv","size":284,"stamp":"284:1798357238558194702:1798357238558194702","fingerprint":"8705a1495ef6f0a7f1c6a23fb276cbaf83803d09be2d6b184b5e080f8d6be21b","delivered_at":"2026-12-27T07:40:38.577445Z","dated":null,"modified":"2026-12-27T07:40:38.558195Z","window":{"start":null,"end":null,"mark":null,"is_of_dates":false},"header":{"names":["id","at","amount","email","op"],"line":1,"delimiter":",","width":5,"sheet":null,"types":[],"warnings":[]},"feeds":["id","at","amount","email","op"],"spellings":{"at":{"order":"year first"},"amount":{"decimal_mark":".","currency_sign":null,"is_assumed":false}}}]', '{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}', 'SUCCEEDED', '2026-12-27 07:40:38.82048+00', '2026-12-27 07:40:39.0231+00', NULL, 6, 3, 0, 0, 0, 0, 0, 3, 0, 0, 0);
INSERT INTO public.pipeline_batches VALUES ('47596b58-f7dd-4922-b9a2-559ffa8fa820', 'ac91cea9-dbe6-402c-865d-a5365a04cf63', 'test', 'orders', 'in/orders/1.csv', '8705a1495ef6f0a7f1c6a23fb276cbaf83803d09be2d6b184b5e080f8d6be21b', 'orders', false, '33110c3e-05db-47f5-97bb-32fee8195ed6', NULL, NULL, NULL, '{"schema_version":1,"has_the_mark":false,"mark":null,"files":[],"relies_on":["faf1c3bd-7ea2-44cb-ad37-78006a6334b2"]}', 'SUCCEEDED', '2026-12-27 07:40:39.154371+00', '2026-12-27 07:40:39.260674+00', NULL, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_batches VALUES ('0f1fed5e-edaf-4eb9-a055-0b103467f6e1', '2ffea248-1758-4a77-9313-f0aecc327cb6', 'test', 'orders', 'in/orders/2.csv', '6aa72aac4c583986d5c578be035660d430df9158721931b09829fb3ee1d68fb6', 'orders', false, NULL, NULL, '2026-01-22 10:00:00+00', NULL, '{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":["faf1c3bd-7ea2-44cb-ad37-78006a6334b2"]}', 'SUCCEEDED', '2026-12-27 07:40:39.412363+00', '2026-12-27 07:40:39.527861+00', NULL, 3, 1, 1, 0, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_batches VALUES ('b72c9fc7-a342-4d62-a4e4-6d95ca87a214', '5be19688-cccb-48c0-b0dd-7e71be036e55', 'test', 'events', 'in/events/log.csv', 'b5386ab3cb86952dc621ca8752856e8dbaa31e38a1efc36ba47affa21356db31', 'events', false, NULL, NULL, '2026-12-27 07:40:39.56426+00', '[{"file":"in/events/log.csv","size":40,"stamp":"40:1798357239564259927:1798357239564259927","fingerprint":"b5386ab3cb86952dc621ca8752856e8dbaa31e38a1efc36ba47affa21356db31","delivered_at":"2026-12-27T07:40:39.573060Z","dated":null,"modified":"2026-12-27T07:40:39.564260Z","window":{"start":null,"end":null,"mark":null,"is_of_dates":false},"header":{"names":["name","n"],"line":1,"delimiter":",","width":2,"sheet":null,"types":[],"warnings":[]},"feeds":["name","n"],"spellings":{}}]', '{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}', 'SUCCEEDED', '2026-12-27 07:40:39.641207+00', '2026-12-27 07:40:39.707679+00', NULL, 3, 1, 0, 0, 0, 0, 0, 2, 0, 0, 0);
INSERT INTO public.pipeline_batches VALUES ('82eaed71-b06e-45ff-b078-20786a2ba384', '5be19688-cccb-48c0-b0dd-7e71be036e55', 'test', 'events', 'in/events/old.csv', 'bac4684d446360b9524c4c2464b5d89e2a417aaa8ec84ee8df35eec791e2e6fc', 'events', false, NULL, NULL, '2026-12-27 07:40:39.564384+00', NULL, '{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}', 'SUCCEEDED', '2026-12-27 07:40:39.710309+00', '2026-12-27 07:40:39.749745+00', NULL, 2, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_batches VALUES ('cc800f94-3a3d-4f16-9557-f96fb64f74bb', 'e0f81bb1-8826-4bdc-9a9f-01ec2359df97', 'test', 'events', 'in/events/log.csv', 'b5386ab3cb86952dc621ca8752856e8dbaa31e38a1efc36ba47affa21356db31', 'events', false, 'b72c9fc7-a342-4d62-a4e4-6d95ca87a214', NULL, NULL, NULL, '{"schema_version":1,"has_the_mark":false,"mark":null,"files":[],"relies_on":["5be19688-cccb-48c0-b0dd-7e71be036e55"]}', 'SUCCEEDED', '2026-12-27 07:40:39.835084+00', '2026-12-27 07:40:39.87676+00', NULL, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_batches VALUES ('525aa0c5-34ad-4833-ae54-dc6c25397ae1', '7d92ae15-0774-46f6-ba78-d2dc69a1024c', 'test', 'prices', 'in/prices/2026-01-01.csv', '5b45cc300fc9c1dfa3d3d479a5b4cf93a93bd269afccabc199d3b2ba98a7ded5', 'prices', false, NULL, '2026-01-01 00:00:00+00', '2026-01-02 00:00:00+00', NULL, '{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}', 'SUCCEEDED', '2026-12-27 07:40:40.088717+00', '2026-12-27 07:40:40.141186+00', NULL, 2, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_batches VALUES ('b6119c3d-95ca-435f-9607-b456edd77843', '96c56f61-1357-471b-a53d-d75552ecd478', 'test', 'prices', 'in/prices/2026-01-03.csv', 'f4c15d7c32cc9462eac0d5f0e00b915251ce6f75b2d40f8388ec74d8d31895c1', 'prices', false, NULL, '2026-01-03 00:00:00+00', '2026-01-04 00:00:00+00', NULL, '{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":["7d92ae15-0774-46f6-ba78-d2dc69a1024c"]}', 'SUCCEEDED', '2026-12-27 07:40:40.214981+00', '2026-12-27 07:40:40.280632+00', NULL, 2, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_batches VALUES ('812183ec-8e56-451c-8529-53cde10e4c7c', '9db9cbcb-47f1-431c-b5f0-fa067e8a071a', 'test', 'accounts', 'in/accounts/1.csv', 'b3707c49c8d22f8f23543779ba4a46766d4b03f34b76cbdbbbe7488cc031a224', 'accounts', false, NULL, NULL, '2026-01-01 00:00:00+00', NULL, '{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}', 'SUCCEEDED', '2026-12-27 07:40:40.349432+00', '2026-12-27 07:40:40.447908+00', NULL, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_batches VALUES ('da3bfcda-0568-486d-aac0-b26f28f43a8c', 'd5cb3939-5375-40f0-ae87-7ecd85c87da8', 'test', 'accounts', 'in/accounts/2.csv', '6dc5357916c9d74a76abd47b2d6d42dffb054cd4420944d61db881e848b4d807', 'accounts', false, NULL, NULL, '2026-01-05 00:00:00+00', NULL, '{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":["9db9cbcb-47f1-431c-b5f0-fa067e8a071a"]}', 'SUCCEEDED', '2026-12-27 07:40:40.534902+00', '2026-12-27 07:40:40.652362+00', NULL, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_batches VALUES ('2b1b51d3-f7dd-4ac1-96b8-8af00fdc494b', 'b316d7eb-f025-498a-8c02-a665150f289a', 'test', 'accounts', 'in/accounts/3.csv', 'fbe4c2a15671940fa19062b353eee8051145486ec143c5491c71cb60312f9963', 'accounts', false, NULL, NULL, '2026-01-09 00:00:00+00', NULL, '{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":["d5cb3939-5375-40f0-ae87-7ecd85c87da8"]}', 'SUCCEEDED', '2026-12-27 07:40:40.751621+00', '2026-12-27 07:40:40.861863+00', NULL, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_batches VALUES ('498ede3a-f8eb-432d-b8c6-0278be85e3e3', '96720f2c-0b6a-428e-b9fc-0ad09d22f46a', 'test', 'stock', 'in/stock/2026-01-01.csv', '6fcf68479af5c0b68f521a2be912429f0bdf88dc6b6e7823f50bdb65d3d2cf37', 'stock', true, NULL, '2026-01-01 00:00:00+00', '2026-01-02 00:00:00+00', NULL, '{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}', 'SUCCEEDED', '2026-12-27 07:40:40.968622+00', '2026-12-27 07:40:41.037149+00', NULL, 3, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_batches VALUES ('fffe1cc7-3cf9-44cd-ac5e-ec2213c78d89', 'e23e7d9e-93a7-4160-9f1f-73351646c5ce', 'test', 'stock', 'in/stock/2026-01-03.csv', 'e76be58b75f1a8c411d652b90fd1010863b96426be8239168c02e9b44859e028', 'stock', true, NULL, '2026-01-03 00:00:00+00', '2026-01-04 00:00:00+00', NULL, '{"schema_version":1,"has_the_mark":true,"mark":null,"files":[{"file":"in/stock/2026-01-01.csv","fingerprint":"6fcf68479af5c0b68f521a2be912429f0bdf88dc6b6e7823f50bdb65d3d2cf37","status":"LOADED","stamp":"21:1798357240876555585:1798357240876555585","delivered_at":"2026-12-27T07:40:40.894800Z","mark":null,"batch_id":"498ede3a-f8eb-432d-b8c6-0278be85e3e3"}],"relies_on":["96720f2c-0b6a-428e-b9fc-0ad09d22f46a"]}', 'SUCCEEDED', '2026-12-27 07:40:41.139845+00', '2026-12-27 07:40:41.223552+00', NULL, 2, 0, 1, 1, 0, 0, 0, 0, 0, 0, 1);
INSERT INTO public.pipeline_files VALUES ('test', 'orders', '8705a1495ef6f0a7f1c6a23fb276cbaf83803d09be2d6b184b5e080f8d6be21b', 'in/orders/1.csv', 'LOADED', '284:1798357238558194702:1798357238558194702', '2026-12-27 07:40:38.577445+00', NULL, '33110c3e-05db-47f5-97bb-32fee8195ed6');
INSERT INTO public.pipeline_files VALUES ('test', 'orders', '6aa72aac4c583986d5c578be035660d430df9158721931b09829fb3ee1d68fb6', 'in/orders/2.csv', 'LOADED', '136:1798357239359894535:1798357239359894535', '2026-12-27 07:40:39.368744+00', NULL, '0f1fed5e-edaf-4eb9-a055-0b103467f6e1');
INSERT INTO public.pipeline_files VALUES ('test', 'events', 'bac4684d446360b9524c4c2464b5d89e2a417aaa8ec84ee8df35eec791e2e6fc', 'in/events/old.csv', 'LOADED', '17:1798357239564384330:1798357239564384330', '2026-12-27 07:40:39.573061+00', NULL, '82eaed71-b06e-45ff-b078-20786a2ba384');
INSERT INTO public.pipeline_files VALUES ('test', 'events', 'b5386ab3cb86952dc621ca8752856e8dbaa31e38a1efc36ba47affa21356db31', 'in/events/log.csv', 'LOADED', '40:1798357239564259927:1798357239564259927', '2026-12-27 07:40:39.57306+00', NULL, 'b72c9fc7-a342-4d62-a4e4-6d95ca87a214');
INSERT INTO public.pipeline_files VALUES ('test', 'events', 'bac4684d446360b9524c4c2464b5d89e2a417aaa8ec84ee8df35eec791e2e6fc', 'in/events/renamed.csv', 'REPEAT', '17:1798357239564384330:1798357239955409809', '2026-12-27 07:40:39.573061+00', NULL, NULL);
INSERT INTO public.pipeline_files VALUES ('test', 'prices', '5b45cc300fc9c1dfa3d3d479a5b4cf93a93bd269afccabc199d3b2ba98a7ded5', 'in/prices/2026-01-01.csv', 'LOADED', '19:1798357240026713298:1798357240026713298', '2026-12-27 07:40:40.039224+00', NULL, '525aa0c5-34ad-4833-ae54-dc6c25397ae1');
INSERT INTO public.pipeline_files VALUES ('test', 'prices', 'f4c15d7c32cc9462eac0d5f0e00b915251ce6f75b2d40f8388ec74d8d31895c1', 'in/prices/2026-01-03.csv', 'LOADED', '19:1798357240152500516:1798357240152500516', '2026-12-27 07:40:40.162186+00', NULL, 'b6119c3d-95ca-435f-9607-b456edd77843');
INSERT INTO public.pipeline_files VALUES ('test', 'accounts', 'b3707c49c8d22f8f23543779ba4a46766d4b03f34b76cbdbbbe7488cc031a224', 'in/accounts/1.csv', 'LOADED', '42:1798357240291103034:1798357240291103034', '2026-12-27 07:40:40.302025+00', NULL, '812183ec-8e56-451c-8529-53cde10e4c7c');
INSERT INTO public.pipeline_files VALUES ('test', 'accounts', '6dc5357916c9d74a76abd47b2d6d42dffb054cd4420944d61db881e848b4d807', 'in/accounts/2.csv', 'LOADED', '39:1798357240461089210:1798357240461089210', '2026-12-27 07:40:40.470166+00', NULL, 'da3bfcda-0568-486d-aac0-b26f28f43a8c');
INSERT INTO public.pipeline_files VALUES ('test', 'accounts', 'fbe4c2a15671940fa19062b353eee8051145486ec143c5491c71cb60312f9963', 'in/accounts/3.csv', 'LOADED', '42:1798357240667035918:1798357240667035918', '2026-12-27 07:40:40.681451+00', NULL, '2b1b51d3-f7dd-4ac1-96b8-8af00fdc494b');
INSERT INTO public.pipeline_files VALUES ('test', 'stock', 'e76be58b75f1a8c411d652b90fd1010863b96426be8239168c02e9b44859e028', 'in/stock/2026-01-03.csv', 'LOADED', '17:1798357241048864317:1798357241048864317', '2026-12-27 07:40:41.063079+00', NULL, 'fffe1cc7-3cf9-44cd-ac5e-ec2213c78d89');
INSERT INTO public.pipeline_format VALUES (1, '2026-12-27 07:40:38.778532+00');
INSERT INTO public.pipeline_lake_files VALUES ('33110c3e-05db-47f5-97bb-32fee8195ed6', 'processed/orders/schema_v=v1/run_id=faf1c3bd-7ea2-44cb-ad37-78006a6334b2/year=2026/month=01/33110c3e-05db-47f5-97bb-32fee8195ed6-0-0.parquet', 'test', 'orders', 'faf1c3bd-7ea2-44cb-ad37-78006a6334b2', NULL, NULL, 'published', 'published', NULL);
INSERT INTO public.pipeline_lake_files VALUES ('33110c3e-05db-47f5-97bb-32fee8195ed6', 'quarantine/orders/ingest_date=2026-12-27/run_id=faf1c3bd-7ea2-44cb-ad37-78006a6334b2/33110c3e-05db-47f5-97bb-32fee8195ed6-0-0.parquet', 'test', 'orders', 'faf1c3bd-7ea2-44cb-ad37-78006a6334b2', NULL, NULL, 'published', 'published', NULL);
INSERT INTO public.pipeline_lake_files VALUES ('33110c3e-05db-47f5-97bb-32fee8195ed6', 'processed/orders/schema_v=v1/run_id=faf1c3bd-7ea2-44cb-ad37-78006a6334b2/_SUCCESS', 'test', 'orders', 'faf1c3bd-7ea2-44cb-ad37-78006a6334b2', NULL, '{"counts":{"read":6,"inserted":3,"updated":0,"unchanged":0,"deleted":0,"superseded":0,"behind_mark":0,"quarantined":3,"condemned":0},"attempts":3,"causes":{"quarantined":{"BAD_TYPE in amount":3}},"started_at":"2026-12-27T07:40:38.577445Z","ended_at":"2026-12-27T07:40:39.019974Z"}', 'published', 'published', NULL);
INSERT INTO public.pipeline_lake_files VALUES ('47596b58-f7dd-4922-b9a2-559ffa8fa820', 'processed/orders/schema_v=v1/run_id=ac91cea9-dbe6-402c-865d-a5365a04cf63/year=2026/month=01/47596b58-f7dd-4922-b9a2-559ffa8fa820-0-0.parquet', 'test', 'orders', 'ac91cea9-dbe6-402c-865d-a5365a04cf63', NULL, NULL, 'published', 'published', NULL);
INSERT INTO public.pipeline_lake_files VALUES ('47596b58-f7dd-4922-b9a2-559ffa8fa820', 'processed/orders/schema_v=v1/run_id=ac91cea9-dbe6-402c-865d-a5365a04cf63/_SUCCESS', 'test', 'orders', 'ac91cea9-dbe6-402c-865d-a5365a04cf63', NULL, '{"counts":{"read":1,"inserted":1,"updated":0,"unchanged":0,"deleted":0,"superseded":0,"behind_mark":0,"quarantined":0,"condemned":0},"attempts":1,"causes":{},"started_at":"2026-12-27T07:40:39.131895Z","ended_at":"2026-12-27T07:40:39.257615Z"}', 'published', 'published', NULL);
INSERT INTO public.pipeline_lake_files VALUES ('0f1fed5e-edaf-4eb9-a055-0b103467f6e1', 'processed/orders/schema_v=v1/run_id=2ffea248-1758-4a77-9313-f0aecc327cb6/year=2026/month=01/0f1fed5e-edaf-4eb9-a055-0b103467f6e1-0-0.parquet', 'test', 'orders', '2ffea248-1758-4a77-9313-f0aecc327cb6', NULL, NULL, 'published', 'published', NULL);
INSERT INTO public.pipeline_lake_files VALUES ('0f1fed5e-edaf-4eb9-a055-0b103467f6e1', 'processed/orders/schema_v=v1/run_id=2ffea248-1758-4a77-9313-f0aecc327cb6/_SUCCESS', 'test', 'orders', '2ffea248-1758-4a77-9313-f0aecc327cb6', NULL, '{"counts":{"read":3,"inserted":1,"updated":1,"unchanged":0,"deleted":1,"superseded":0,"behind_mark":0,"quarantined":0,"condemned":0},"attempts":0,"causes":{},"started_at":"2026-12-27T07:40:39.368743Z","ended_at":"2026-12-27T07:40:39.525628Z"}', 'published', 'published', NULL);
INSERT INTO public.pipeline_reject_counts VALUES ('test', 'orders', 'resolved', 'BAD_TYPE in amount', 1);
INSERT INTO public.pipeline_reject_counts VALUES ('test', 'orders', 'quarantined', 'BAD_TYPE in amount', 1);
INSERT INTO public.pipeline_reject_counts VALUES ('test', 'orders', 'dismissed', 'BAD_TYPE in amount', 1);
INSERT INTO public.pipeline_reject_counts VALUES ('test', 'events', 'resolved', 'BAD_TYPE in n', 1);
INSERT INTO public.pipeline_reject_counts VALUES ('test', 'events', 'quarantined', 'BAD_TYPE in n', 0);
INSERT INTO public.pipeline_reject_counts VALUES ('test', 'events', 'dismissed', 'BAD_TYPE in n', 1);
INSERT INTO public.pipeline_rejects VALUES (1, 'test', 'orders', 'faf1c3bd-7ea2-44cb-ad37-78006a6334b2', '33110c3e-05db-47f5-97bb-32fee8195ed6', 'in/orders/1.csv', 4, '{"id":"3","at":"2026-01-12 10:00:00","amount":"three","email":"0aa09350966b173528022db659dc6bec5d76203b87079803a2385cbeded3c073","op":null}', '{"id":"3","at":"2026-01-12 10:00:00","amount":"three","email":"0aa09350966b173528022db659dc6bec5d76203b87079803a2385cbeded3c073","op":null}', 'gAAAAABrMMD26idao8HPGnTo1db51UAqKyDNE50RV1W7qx4-FjPMb2CpEC8Iilb-x_h9e27d1HWevjjzpMWyj8Ui38QVBQ6CL7Cx-3yK8J5ZQ9h77MED6NePIWmrvtz3KXDQVQtInHI8Jt5jvtpHa5JGgxtZKlm_XwVuHteRZnk6beQ8B6SmzwiI7k3r1u-2K9QUXoVwh2Dzt49C_Q13aMhegVZsUOmui5IrqT6DK8BEvbI9alUcaRxbuzxrA6TP0qFteqYjhwwtk4kascWA-JWa07yGz3LMHQ==', '3d2ac1ea71b6f02e72a3b9e6d6d43cf82029af446dfd9b95c582fabe2f76265b', '3', '2026-01-12 10:00:00+00', '2026-12-27 07:40:38.577445+00', 'quarantined', 1, '[{"code": "BAD_TYPE", "column": "amount", "message": "\"three\" is not a decimal(9,2)"}]', 'BAD_TYPE in amount', NULL, false, '[{"at": "2026-12-27T07:40:38.959950Z", "action": "load", "run_id": "faf1c3bd-7ea2-44cb-ad37-78006a6334b2"}]', '2026-12-27 07:40:38.960027+00', NULL);
INSERT INTO public.pipeline_rejects VALUES (2, 'test', 'orders', 'faf1c3bd-7ea2-44cb-ad37-78006a6334b2', '33110c3e-05db-47f5-97bb-32fee8195ed6', 'in/orders/1.csv', 5, '{"id":"4","at":"2026-01-13 10:00:00","amount":"four","email":"a897c6a7e64ad0ff3b38acaab8e7a84fc0f228627b6075763ba5caa7dae6eee5","op":null}', '{"id": "4", "at": "2026-01-13 10:00:00", "amount": "4.00", "email": "a897c6a7e64ad0ff3b38acaab8e7a84fc0f228627b6075763ba5caa7dae6eee5", "op": null}', 'gAAAAABrMMD3HFYPoKLA5ptf28z_f8EWtFASeOlLlnF3mO0dl0J-0oOiyohPNDyEdmD_o7IwB_tpq7YzWs6_1jrsb6hbjRP6-gyHxfeoUFkJz-zkcHvH5ud7wKd9DBNBmfL2LI-1kbrU7zE8dlFpl4r9G_8NLhmlang4qq3FpSrLf2kK6saO1A7fA-hQ2CzQu37F3k9VM0LvQp0ppyXbEEIQ424Az2dcCIV9S5oxb6oxWALW-AWTlk7ZHjeS-GpT2cUqI9CYfNtGMe1vTdDizuF5zz9RyGbTFbNu1U-n9M_KKchYLKb-Mvo=', '9eaba92affbbabe9e90dba9e1eb0095c43ae19dcaa967ea4d97000acc53dbac8', '4', '2026-01-13 10:00:00+00', '2026-12-27 07:40:38.577445+00', 'resolved', 1, '[{"code": "BAD_TYPE", "column": "amount", "message": "\"four\" is not a decimal(9,2)"}]', 'BAD_TYPE in amount', NULL, true, '[{"at": "2026-12-27T07:40:38.959950Z", "action": "load", "run_id": "faf1c3bd-7ea2-44cb-ad37-78006a6334b2"}, {"at": "2026-12-27T07:40:39.119924Z", "by": "operator", "note": "amount = \"4.00\"", "action": "edit"}, {"at": "2026-12-27T07:40:39.206674Z", "by": "operator", "note": "it passed", "action": "replay", "run_id": "ac91cea9-dbe6-402c-865d-a5365a04cf63"}]', '2026-12-27 07:40:38.960027+00', '2026-12-27 07:40:39.210831+00');
INSERT INTO public.pipeline_rejects VALUES (3, 'test', 'orders', 'faf1c3bd-7ea2-44cb-ad37-78006a6334b2', '33110c3e-05db-47f5-97bb-32fee8195ed6', 'in/orders/1.csv', 6, '{"id":"5","at":"2026-01-14 10:00:00","amount":"five","email":"e97d9bd3ac4448d1cb376b805fd8ae97e11b9298297222135624458ccf5886fd","op":null}', '{"id":"5","at":"2026-01-14 10:00:00","amount":"five","email":"e97d9bd3ac4448d1cb376b805fd8ae97e11b9298297222135624458ccf5886fd","op":null}', 'gAAAAABrMMD2hl57WECgRUY53QeY7sZT4ZPWANuWpYJCTtDhCGsi6Nd9NAjc9pU80vjXBM5rAN-ZgDNQNL4SDzFLHc2h8z_s7KNz51Tr-hnxGM13ERXKZbWr1YRbdsoDuksqloxSJ4Ek-Ppw5zmwDylgPhzPyZNVslKlJcAkJpoWhkL0R-q2lXy2-T5Zxg78Y_x7od9nAPlFUt9FQXrdQ2K5CB-uyo1_pjOojmP5LYisk86HKwXDSBTFZONKdIYG3wKPnKGLx1McS6NNZkMopoY4GuLcbzXjsg==', '477f4f3e9c87c607ebfee1877e84bdc939dbde9d678b6d7fee1c8680f37afe99', '5', '2026-01-14 10:00:00+00', '2026-12-27 07:40:38.577445+00', 'dismissed', 1, '[{"code": "BAD_TYPE", "column": "amount", "message": "\"five\" is not a decimal(9,2)"}]', 'BAD_TYPE in amount', NULL, false, '[{"at": "2026-12-27T07:40:38.959950Z", "action": "load", "run_id": "faf1c3bd-7ea2-44cb-ad37-78006a6334b2"}, {"at": "2026-12-27T07:40:39.350638Z", "by": "operator", "action": "dismiss"}]', '2026-12-27 07:40:38.960027+00', '2026-12-27 07:40:39.355752+00');
INSERT INTO public.pipeline_rejects VALUES (4, 'test', 'events', '5be19688-cccb-48c0-b0dd-7e71be036e55', 'b72c9fc7-a342-4d62-a4e4-6d95ca87a214', 'in/events/log.csv', 3, 'fixed,two', '{"name": "fixed", "n": "2"}', NULL, '0c18f0a444b21be6498e309c7677f4f65ed020af4ec7f5f08c4cd4317e0a503a', NULL, NULL, '2026-12-27 07:40:39.57306+00', 'resolved', 1, '[{"code": "BAD_TYPE", "column": "n", "message": "\"two\" is not an integer"}]', 'BAD_TYPE in n', NULL, true, '[{"at": "2026-12-27T07:40:39.697460Z", "action": "load", "run_id": "5be19688-cccb-48c0-b0dd-7e71be036e55"}, {"at": "2026-12-27T07:40:39.799880Z", "by": "operator", "note": "n = \"2\"", "action": "edit"}, {"at": "2026-12-27T07:40:39.860633Z", "by": "operator", "note": "it passed", "action": "replay", "run_id": "e0f81bb1-8826-4bdc-9a9f-01ec2359df97"}]', '2026-12-27 07:40:39.697546+00', '2026-12-27 07:40:39.864991+00');
INSERT INTO public.pipeline_rejects VALUES (5, 'test', 'events', '5be19688-cccb-48c0-b0dd-7e71be036e55', 'b72c9fc7-a342-4d62-a4e4-6d95ca87a214', 'in/events/log.csv', 4, 'dismissed,three', '{"name":"dismissed","n":"three"}', NULL, '566fa02d1fe44f4017d7cef5d7a2816f2e5b9f8171002fefcb7e19db39ebdc7c', NULL, NULL, '2026-12-27 07:40:39.57306+00', 'dismissed', 1, '[{"code": "BAD_TYPE", "column": "n", "message": "\"three\" is not an integer"}]', 'BAD_TYPE in n', NULL, false, '[{"at": "2026-12-27T07:40:39.697460Z", "action": "load", "run_id": "5be19688-cccb-48c0-b0dd-7e71be036e55"}, {"at": "2026-12-27T07:40:39.947481Z", "by": "operator", "action": "dismiss"}]', '2026-12-27 07:40:39.697546+00', '2026-12-27 07:40:39.952477+00');
INSERT INTO public.pipeline_runs VALUES ('faf1c3bd-7ea2-44cb-ad37-78006a6334b2', 'test', 'orders', 'SUCCEEDED', '2026-12-27 07:40:38.577445+00', '2026-12-27 07:40:39.025762+00', 'd1ba634d0567f17661b587c2eccf4794e12135e238e0befd0906693940c1fbb5', 'manual', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 6, 3, 0, 0, 0, 0, 0, 3, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES ('ac91cea9-dbe6-402c-865d-a5365a04cf63', 'test', 'orders', 'SUCCEEDED', '2026-12-27 07:40:39.131895+00', '2026-12-27 07:40:39.263775+00', 'd1ba634d0567f17661b587c2eccf4794e12135e238e0befd0906693940c1fbb5', 'replay', NULL, NULL, NULL, 'operator', NULL, NULL, NULL, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES ('2ffea248-1758-4a77-9313-f0aecc327cb6', 'test', 'orders', 'SUCCEEDED', '2026-12-27 07:40:39.368743+00', '2026-12-27 07:40:39.530133+00', 'd1ba634d0567f17661b587c2eccf4794e12135e238e0befd0906693940c1fbb5', 'manual', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, 1, 1, 0, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES ('5be19688-cccb-48c0-b0dd-7e71be036e55', 'test', 'events', 'SUCCEEDED', '2026-12-27 07:40:39.57306+00', '2026-12-27 07:40:39.752304+00', 'be499d294b68323ff0c866e711e91214396a2d01aeb3225458daa5f9c8747a3a', 'manual', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 5, 3, 0, 0, 0, 0, 0, 2, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES ('e0f81bb1-8826-4bdc-9a9f-01ec2359df97', 'test', 'events', 'SUCCEEDED', '2026-12-27 07:40:39.8144+00', '2026-12-27 07:40:39.879085+00', 'be499d294b68323ff0c866e711e91214396a2d01aeb3225458daa5f9c8747a3a', 'replay', NULL, NULL, NULL, 'operator', NULL, NULL, NULL, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES ('3260c14f-9b39-4abf-98b0-03986ff340a8', 'test', 'events', 'SKIPPED', '2026-12-27 07:40:39.970747+00', '2026-12-27 07:40:40.019474+00', 'be499d294b68323ff0c866e711e91214396a2d01aeb3225458daa5f9c8747a3a', 'manual', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES ('7d92ae15-0774-46f6-ba78-d2dc69a1024c', 'test', 'prices', 'SUCCEEDED', '2026-12-27 07:40:40.039224+00', '2026-12-27 07:40:40.142761+00', '8fda2f95b7789c9c09c1dbc7f3c4889328e99711c010d6f394e86738c6dec56d', 'manual', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES ('96c56f61-1357-471b-a53d-d75552ecd478', 'test', 'prices', 'SUCCEEDED', '2026-12-27 07:40:40.162185+00', '2026-12-27 07:40:40.282948+00', '8fda2f95b7789c9c09c1dbc7f3c4889328e99711c010d6f394e86738c6dec56d', 'manual', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES ('9db9cbcb-47f1-431c-b5f0-fa067e8a071a', 'test', 'accounts', 'SUCCEEDED', '2026-12-27 07:40:40.302025+00', '2026-12-27 07:40:40.450274+00', 'ff0d1061bb4649a94162fc0f510c59842c8e84279b64b4557402e00fa2ad77c7', 'manual', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES ('d5cb3939-5375-40f0-ae87-7ecd85c87da8', 'test', 'accounts', 'SUCCEEDED', '2026-12-27 07:40:40.470165+00', '2026-12-27 07:40:40.654975+00', 'ff0d1061bb4649a94162fc0f510c59842c8e84279b64b4557402e00fa2ad77c7', 'manual', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES ('b316d7eb-f025-498a-8c02-a665150f289a', 'test', 'accounts', 'SUCCEEDED', '2026-12-27 07:40:40.681449+00', '2026-12-27 07:40:40.865095+00', 'ff0d1061bb4649a94162fc0f510c59842c8e84279b64b4557402e00fa2ad77c7', 'manual', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES ('96720f2c-0b6a-428e-b9fc-0ad09d22f46a', 'test', 'stock', 'SUCCEEDED', '2026-12-27 07:40:40.8948+00', '2026-12-27 07:40:41.040363+00', '790e7d6217423d43702c364da4b6e11c886925db1ff44b1d2021ca79d09a0e5d', 'manual', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES ('e23e7d9e-93a7-4160-9f1f-73351646c5ce', 'test', 'stock', 'SUCCEEDED', '2026-12-27 07:40:41.063079+00', '2026-12-27 07:40:41.227087+00', '790e7d6217423d43702c364da4b6e11c886925db1ff44b1d2021ca79d09a0e5d', 'manual', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2, 0, 1, 1, 0, 0, 0, 0, 0, 0, 1);
INSERT INTO public.prices VALUES (1, 10, '2026-01-03 00:00:00+00', '2026-01-01 00:00:00+00', NULL, true, 'd7cad761c32d67fa212ff34257aae593b592923846339eb0f17badf0efd8679d', 2, 'in/prices/2026-01-03.csv', '2026-12-27 07:40:40.162186+00', '96c56f61-1357-471b-a53d-d75552ecd478', 'type');
INSERT INTO public.prices VALUES (2, 20, '2026-01-01 00:00:00+00', '2026-01-01 00:00:00+00', '2026-01-03 00:00:00+00', false, '6dd489c069608709c50f20bcd0347b76189447b821e263f03799f86773d69119', 3, 'in/prices/2026-01-01.csv', '2026-12-27 07:40:40.039224+00', '96c56f61-1357-471b-a53d-d75552ecd478', 'type');
INSERT INTO public.prices VALUES (2, 23, '2026-01-03 00:00:00+00', '2026-01-03 00:00:00+00', NULL, true, 'dc30290ea349d3312077354cc02b219fed8c96b356a955a20ef9bb309845ef13', 3, 'in/prices/2026-01-03.csv', '2026-12-27 07:40:40.162186+00', '96c56f61-1357-471b-a53d-d75552ecd478', 'type');
INSERT INTO public.schema_versions VALUES ('orders', 1, 'test', 'orders', '[{"mask": null, "name": "id", "type": "integer", "header": "id", "in_table": true}, {"mask": null, "name": "at", "type": "timestamp", "header": "at", "in_table": true}, {"mask": null, "name": "amount", "type": "decimal(9,2)", "header": "amount", "in_table": true}, {"mask": "hash/e643e62f", "name": "email", "type": "text", "header": "email", "in_table": true}, {"mask": null, "name": "op", "type": "text", "header": "op", "in_table": true}]', '["id"]', 'create', 'faf1c3bd-7ea2-44cb-ad37-78006a6334b2', '2026-12-27 07:40:38.944051+00');
INSERT INTO public.schema_versions VALUES ('events', 1, 'test', 'events', '[{"mask": null, "name": "name", "type": "text", "header": "name", "in_table": true}, {"mask": null, "name": "n", "type": "integer", "header": "n", "in_table": true}]', '[]', 'create', '5be19688-cccb-48c0-b0dd-7e71be036e55', '2026-12-27 07:40:39.691533+00');
INSERT INTO public.schema_versions VALUES ('prices', 1, 'test', 'prices', '[{"mask": null, "name": "id", "type": "integer", "header": "id", "in_table": true}, {"mask": null, "name": "price", "type": "integer", "header": "price", "in_table": true}, {"mask": null, "name": "_source_date", "type": "timestamp", "header": null, "in_table": true}, {"mask": null, "name": "_valid_from", "type": "timestamp", "header": null, "in_table": true}, {"mask": null, "name": "_valid_to", "type": "timestamp", "header": null, "in_table": true}, {"mask": null, "name": "_is_current", "type": "boolean", "header": null, "in_table": true}]', '["id"]', 'create', '7d92ae15-0774-46f6-ba78-d2dc69a1024c', '2026-12-27 07:40:40.126708+00');
INSERT INTO public.schema_versions VALUES ('accounts', 1, 'test', 'accounts', '[{"mask": null, "name": "id", "type": "integer", "header": "id", "in_table": true}, {"mask": null, "name": "at", "type": "timestamp", "header": "at", "in_table": true}, {"mask": null, "name": "plan", "type": "text", "header": "plan", "in_table": true}, {"mask": null, "name": "op", "type": "text", "header": "op", "in_table": true}, {"mask": null, "name": "_valid_from", "type": "timestamp", "header": null, "in_table": true}, {"mask": null, "name": "_valid_to", "type": "timestamp", "header": null, "in_table": true}, {"mask": null, "name": "_is_current", "type": "boolean", "header": null, "in_table": true}]', '["id"]', 'create', '9db9cbcb-47f1-431c-b5f0-fa067e8a071a', '2026-12-27 07:40:40.408948+00');
INSERT INTO public.schema_versions VALUES ('stock', 1, 'test', 'stock', '[{"mask": null, "name": "id", "type": "integer", "header": "id", "in_table": true}, {"mask": null, "name": "units", "type": "integer", "header": "units", "in_table": true}, {"mask": null, "name": "_source_date", "type": "timestamp", "header": null, "in_table": true}, {"mask": null, "name": "_valid_from", "type": "timestamp", "header": null, "in_table": true}, {"mask": null, "name": "_valid_to", "type": "timestamp", "header": null, "in_table": true}, {"mask": null, "name": "_is_current", "type": "boolean", "header": null, "in_table": true}]', '["id"]', 'create', '96720f2c-0b6a-428e-b9fc-0ad09d22f46a', '2026-12-27 07:40:41.017815+00');
INSERT INTO public.stock VALUES (2, 8, '2026-01-01 00:00:00+00', '2026-01-01 00:00:00+00', NULL, true, 'ba32802172f536e5a9d1fe018b3a84d63d665889f7841ac123c144fe1c95cb35', 3, 'in/stock/2026-01-01.csv', '2026-12-27 07:40:40.8948+00', '96720f2c-0b6a-428e-b9fc-0ad09d22f46a', 'type');
INSERT INTO public.stock VALUES (3, 1, '2026-01-01 00:00:00+00', '2026-01-01 00:00:00+00', '2026-01-03 00:00:00+00', false, '7e6787856776c0575cfdb4116f4a0cd6cb7daa804acd4c5442555d499151e994', 4, 'in/stock/2026-01-01.csv', '2026-12-27 07:40:40.8948+00', 'e23e7d9e-93a7-4160-9f1f-73351646c5ce', 'type');
INSERT INTO public.stock VALUES (1, 5, '2026-01-01 00:00:00+00', '2026-01-01 00:00:00+00', '2026-01-03 00:00:00+00', false, '11c70eabbd324c9c39517d205af188bd41723527caed330ca32c61458a697adb', 2, 'in/stock/2026-01-01.csv', '2026-12-27 07:40:40.8948+00', 'e23e7d9e-93a7-4160-9f1f-73351646c5ce', 'type');
INSERT INTO public.stock VALUES (1, 3, '2026-01-03 00:00:00+00', '2026-01-03 00:00:00+00', NULL, true, '637176a922e85503985a616b7bdd3359e8e6dbec6d8aee40594d111277896a00', 2, 'in/stock/2026-01-03.csv', '2026-12-27 07:40:41.063079+00', 'e23e7d9e-93a7-4160-9f1f-73351646c5ce', 'type');
SELECT pg_catalog.setval('public.pipeline_rejects_id_seq', 5, true);
ALTER TABLE ONLY public._tombstones_accounts
    ADD CONSTRAINT _tombstones_accounts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public._tombstones_orders
    ADD CONSTRAINT _tombstones_orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public._undo_pipeline_rejects
    ADD CONSTRAINT _undo_pipeline_rejects_pkey PRIMARY KEY (changed_by, id);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pipeline_batches
    ADD CONSTRAINT pipeline_batches_pkey PRIMARY KEY (batch_id);
ALTER TABLE ONLY public.pipeline_files
    ADD CONSTRAINT pipeline_files_pkey PRIMARY KEY (fingerprint, file, pipeline, source);
ALTER TABLE ONLY public.pipeline_format
    ADD CONSTRAINT pipeline_format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.pipeline_lake_files
    ADD CONSTRAINT pipeline_lake_files_pkey PRIMARY KEY (batch_id, name);
ALTER TABLE ONLY public.pipeline_reject_counts
    ADD CONSTRAINT pipeline_reject_counts_pkey PRIMARY KEY (pipeline, source, status, cause);
ALTER TABLE ONLY public.pipeline_rejects
    ADD CONSTRAINT pipeline_rejects_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pipeline_runs
    ADD CONSTRAINT pipeline_runs_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY public.pipeline_watermarks
    ADD CONSTRAINT pipeline_watermarks_pkey PRIMARY KEY (pipeline, source);
ALTER TABLE ONLY public.schema_versions
    ADD CONSTRAINT schema_versions_pkey PRIMARY KEY (table_name, version);
CREATE INDEX _undo__tombstones_accounts_by__changed_by_ae0352c1 ON public._undo__tombstones_accounts USING btree (_changed_by);
CREATE INDEX _undo__tombstones_orders_by__changed_by_af7e9111 ON public._undo__tombstones_orders USING btree (_changed_by);
CREATE INDEX _undo_accounts_by__changed_by_1e79a2d7 ON public._undo_accounts USING btree (_changed_by);
CREATE INDEX _undo_orders_by__changed_by_cd06b47f ON public._undo_orders USING btree (_changed_by);
CREATE INDEX _undo_prices_by__changed_by_cffa4a7c ON public._undo_prices USING btree (_changed_by);
CREATE INDEX _undo_stock_by__changed_by_eb94970f ON public._undo_stock USING btree (_changed_by);
CREATE UNIQUE INDEX accounts_by_id__is_current_d2f43d1e ON public.accounts USING btree (id) WHERE _is_current;
CREATE INDEX pipeline_batches_by_data ON public.pipeline_batches USING btree (pipeline, source, status, newest_data);
CREATE INDEX pipeline_batches_by_run ON public.pipeline_batches USING btree (run_id);
CREATE INDEX pipeline_batches_by_time ON public.pipeline_batches USING btree (pipeline, source, status, end_time);
CREATE INDEX pipeline_batches_undoable ON public.pipeline_batches USING btree (pipeline, source, end_time) WHERE (undo IS NOT NULL);
CREATE INDEX pipeline_files_by_name ON public.pipeline_files USING btree (file);
CREATE INDEX pipeline_files_by_source ON public.pipeline_files USING btree (pipeline, source);
CREATE INDEX pipeline_files_pending ON public.pipeline_files USING btree (delivered_at) WHERE (status = 'PENDING'::text);
CREATE INDEX pipeline_lake_files_by_run ON public.pipeline_lake_files USING btree (run_id);
CREATE INDEX pipeline_lake_files_by_source ON public.pipeline_lake_files USING btree (pipeline, source, wanted);
CREATE INDEX pipeline_lake_files_due ON public.pipeline_lake_files USING btree (pipeline, source) WHERE (state <> wanted);
CREATE INDEX pipeline_rejects_by_cause ON public.pipeline_rejects USING btree (cause, source, status, id);
CREATE INDEX pipeline_rejects_by_key ON public.pipeline_rejects USING btree (row_key) WHERE (row_key IS NOT NULL);
CREATE INDEX pipeline_rejects_by_run ON public.pipeline_rejects USING btree (run_id, id);
CREATE INDEX pipeline_rejects_by_status ON public.pipeline_rejects USING btree (pipeline, source, status, id);
CREATE INDEX pipeline_rejects_closed ON public.pipeline_rejects USING btree (pipeline, source, closed_at) WHERE (closed_at IS NOT NULL);
CREATE INDEX pipeline_runs_by_time ON public.pipeline_runs USING btree (pipeline, source, start_time);
CREATE INDEX pipeline_runs_running ON public.pipeline_runs USING btree (pipeline, source) WHERE (status = 'RUNNING'::text);
CREATE INDEX pipeline_runs_undone ON public.pipeline_runs USING btree (pipeline, source, undone_at) WHERE (undone_at IS NOT NULL);
CREATE INDEX pipeline_runs_with_rows ON public.pipeline_runs USING btree (pipeline, source, start_time) WHERE (rows_read > 0);
CREATE UNIQUE INDEX prices_by_id__is_current_72ff625d ON public.prices USING btree (id) WHERE _is_current;
CREATE UNIQUE INDEX stock_by_id__is_current_cf84c366 ON public.stock USING btree (id) WHERE _is_current;
