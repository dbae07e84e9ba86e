BEGIN TRANSACTION;
CREATE TABLE "_tombstones_accounts" (
    "id" bigint,
    "at" text,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text, primary key ("id")
);
CREATE TABLE "_tombstones_orders" (
    "id" bigint,
    "at" text,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text, primary key ("id")
);
INSERT INTO "_tombstones_orders" VALUES(6,'2026-01-21 10:00:00+00:00','db41b4f12e8aebb551e8713b65380672a6aac80fab1334defcdaf85a62e808e2',3,'in/orders/2.csv','2026-12-27 07:40:35.780022+00:00','6f60b811-e5f5-4a6d-ad5e-847422fb70d9','type,mask');
CREATE TABLE "_undo__tombstones_accounts" (
    "_changed_by" text,
    "id" bigint,
    "at" text,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text
);
INSERT INTO "_undo__tombstones_accounts" VALUES('f6984fd1-d6a2-46eb-ae51-bb0fa539476d',1,'2026-01-05 00:00:00+00:00','a8fd03fc466ad03b45454a35d4ecceeda545e84384b461897c019226e89419ea',2,'in/accounts/2.csv','2026-12-27 07:40:36.708571+00:00','17417bd0-bb1e-4b87-a69a-f49cc42ed257','type');
CREATE TABLE "_undo__tombstones_orders" (
    "_changed_by" text,
    "id" bigint,
    "at" text,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text
);
CREATE TABLE "_undo_accounts" (
    "_changed_by" text,
    "id" bigint,
    "at" text,
    "plan" text,
    "op" text,
    "_valid_from" text,
    "_valid_to" text,
    "_is_current" boolean,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text
);
INSERT INTO "_undo_accounts" VALUES('17417bd0-bb1e-4b87-a69a-f49cc42ed257',1,'2026-01-01 00:00:00+00:00','free',NULL,'2026-01-01 00:00:00+00:00',NULL,1,'0a5c6abe073e600c74724ad132d6c6a4446b79942b72dccc5b918d0ff2eb54e4',2,'in/accounts/1.csv','2026-12-27 07:40:36.589078+00:00','5a35817c-12c0-4150-a16a-375cb780b6f6','type');
CREATE TABLE "_undo_orders" (
    "_changed_by" text,
    "id" bigint,
    "at" text,
    "amount" real,
    "email" text,
    "op" text,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text
);
INSERT INTO "_undo_orders" VALUES('6f60b811-e5f5-4a6d-ad5e-847422fb70d9',6,'2026-01-15 10:00:00+00:00',6.0,'c094676ba1e975e8e4fdfc0eba12c32bd4024688785d4ca3f14cb0e0eae0d1d8',NULL,'37c7bcaf8e289890270f58cf17cd9be187b3371c61b696c018ca3328b677548e',7,'in/orders/1.csv','2026-12-27 07:40:34.530238+00:00','0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef','type,mask');
INSERT INTO "_undo_orders" VALUES('6f60b811-e5f5-4a6d-ad5e-847422fb70d9',2,'2026-01-11 10:00:00+00:00',2.25,'263521e3ed20a243819f8d5387f710f415a1e535b5ab27590c3442a2a6ee5fb6',NULL,'727931d5bc67701571e7181e29045d1424d01c724d2488a3e37baeb4ba2ea62a',3,'in/orders/1.csv','2026-12-27 07:40:34.530238+00:00','0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef','type,mask');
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
INSERT INTO "_undo_pipeline_rejects" VALUES('91be3439-69ec-4c9f-850b-017f64065ee3',2,'2026-12-27 07:40:35.586254+00:00','quarantined',1,'[{"code":"BAD_TYPE","column":"amount","message":"\"four\" is not a decimal(9,2)"}]','BAD_TYPE in amount',NULL,'4','2026-01-13 10:00:00+00:00',NULL,'{"id":"4","at":"2026-01-13 10:00:00","amount":"four","email":"a897c6a7e64ad0ff3b38acaab8e7a84fc0f228627b6075763ba5caa7dae6eee5","op":null}','gAAAAABrMMDzI5J6NTSQuqgPu1ARMhYw8MVfWBFN_q8lz0fI4Li_KZKO1ZIgiAUHQxy0PXkvnBjqM-Kr0yjqUdUhwUknpOOgN-ySVdlYUfFDW1TamKF5aC3r25ns1pakB5FPpJlo0bkg01qPqndONAj9pJaCMcf2_R3LcHXVRaffJvL9ZcVuO1QOWIr776qpsmE6Vo9ReKgv9MKExp96dy2vHU7bk_ePS-wYPPWzKmymjoYCtsDQ_s-Tj10hbPJQx8wT6_ftIQXki6WAuUO45c67RCX6yDa2Lg==',0);
INSERT INTO "_undo_pipeline_rejects" VALUES('3ab21457-58f3-410b-bafe-af9fc4ab2d62',4,'2026-12-27 07:40:36.232716+00:00','quarantined',1,'[{"code":"BAD_TYPE","column":"n","message":"\"two\" is not an integer"}]','BAD_TYPE in n',NULL,NULL,NULL,NULL,'{"name":"fixed","n":"two"}',NULL,0);
CREATE TABLE "_undo_prices" (
    "_changed_by" text,
    "id" bigint,
    "price" bigint,
    "_source_date" text,
    "_valid_from" text,
    "_valid_to" text,
    "_is_current" boolean,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text
);
INSERT INTO "_undo_prices" VALUES('48deb866-eb8e-406a-a385-3bea080f98e7',1,10,'2026-01-01 00:00:00+00:00','2026-01-01 00:00:00+00:00',NULL,1,'d7cad761c32d67fa212ff34257aae593b592923846339eb0f17badf0efd8679d',2,'in/prices/2026-01-01.csv','2026-12-27 07:40:36.398180+00:00','389d87db-bdab-406c-8aa7-366a446e00ff','type');
INSERT INTO "_undo_prices" VALUES('48deb866-eb8e-406a-a385-3bea080f98e7',2,20,'2026-01-01 00:00:00+00:00','2026-01-01 00:00:00+00:00',NULL,1,'6dd489c069608709c50f20bcd0347b76189447b821e263f03799f86773d69119',3,'in/prices/2026-01-01.csv','2026-12-27 07:40:36.398180+00:00','389d87db-bdab-406c-8aa7-366a446e00ff','type');
CREATE TABLE "_undo_stock" (
    "_changed_by" text,
    "id" bigint,
    "units" bigint,
    "_source_date" text,
    "_valid_from" text,
    "_valid_to" text,
    "_is_current" boolean,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text
);
INSERT INTO "_undo_stock" VALUES('0de1f851-a817-4dfa-bb2e-39f075841336',3,1,'2026-01-01 00:00:00+00:00','2026-01-01 00:00:00+00:00',NULL,1,'7e6787856776c0575cfdb4116f4a0cd6cb7daa804acd4c5442555d499151e994',4,'in/stock/2026-01-01.csv','2026-12-27 07:40:36.966954+00:00','34661369-e95f-46a7-a128-162ec3134a0c','type');
INSERT INTO "_undo_stock" VALUES('0de1f851-a817-4dfa-bb2e-39f075841336',1,5,'2026-01-01 00:00:00+00:00','2026-01-01 00:00:00+00:00',NULL,1,'11c70eabbd324c9c39517d205af188bd41723527caed330ca32c61458a697adb',2,'in/stock/2026-01-01.csv','2026-12-27 07:40:36.966954+00:00','34661369-e95f-46a7-a128-162ec3134a0c','type');
CREATE TABLE "accounts" (
    "id" bigint,
    "at" text,
    "plan" text,
    "op" text,
    "_valid_from" text,
    "_valid_to" text,
    "_is_current" boolean,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text
);
INSERT INTO "accounts" VALUES(1,'2026-01-01 00:00:00+00:00','free',NULL,'2026-01-01 00:00:00+00:00','2026-01-05 00:00:00+00:00',0,'0a5c6abe073e600c74724ad132d6c6a4446b79942b72dccc5b918d0ff2eb54e4',2,'in/accounts/1.csv','2026-12-27 07:40:36.589078+00:00','17417bd0-bb1e-4b87-a69a-f49cc42ed257','type');
INSERT INTO "accounts" VALUES(1,'2026-01-09 00:00:00+00:00','gold',NULL,'2026-01-09 00:00:00+00:00',NULL,1,'748ee668f7c98c23e2e2bcff8cd03ab4eaae50af115f62f46e74ce8537c6c60e',2,'in/accounts/3.csv','2026-12-27 07:40:36.828617+00:00','f6984fd1-d6a2-46eb-ae51-bb0fa539476d','type');
CREATE TABLE "events" (
    "name" text,
    "n" bigint,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text
);
INSERT INTO "events" VALUES('good',1,'a996c4ea4e76553dc8bc9358fe178cd9a34dd3b3f3a76b1395cd9a4ea453388c',2,'in/events/log.csv','2026-12-27 07:40:36.056150+00:00','919b31c6-0cca-4517-80e3-28b24e857644','type');
INSERT INTO "events" VALUES('x',10,'8b6f83dfe58935603df977a02f8236549f68f869219efb55056ee0bf9d5c3967',2,'in/events/old.csv','2026-12-27 07:40:36.056151+00:00','919b31c6-0cca-4517-80e3-28b24e857644','type');
INSERT INTO "events" VALUES('y',11,'eeee6d62f850e731b9cf24fc16be78af4c2e9a40d25e4dedd1aac552e9f3edc0',3,'in/events/old.csv','2026-12-27 07:40:36.056151+00:00','919b31c6-0cca-4517-80e3-28b24e857644','type');
INSERT INTO "events" VALUES('fixed',2,'02a4b201b7c9eac914ae81ebc140d26f2b83729566ac791b906b672d2ce65c79',3,'in/events/log.csv','2026-12-27 07:40:36.056150+00:00','3ab21457-58f3-410b-bafe-af9fc4ab2d62','type');
CREATE TABLE "orders" (
    "id" bigint,
    "at" text,
    "amount" real,
    "email" text,
    "op" text,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text, primary key ("id")
);
INSERT INTO "orders" VALUES(1,'2026-01-10 10:00:00+00:00',1.5,'3362b1a272e96eb990958efc4b2b2b4d3a2ec97a7807876b5fec6eb722f1053c',NULL,'6aa291e603694a69a7288857fd95e4ded147a7e36c58ef1a31378a93d2bccfc5',2,'in/orders/1.csv','2026-12-27 07:40:34.530238+00:00','0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef','type,mask');
INSERT INTO "orders" VALUES(2,'2026-01-20 10:00:00+00:00',2.75,'40da3be5248904dd75feaf551505c6bfdadccbcb43237662277bf37727386368',NULL,'b72aac96aa43f26d22f69c6c05e5cb478f18570adce746ebf093dd0148393c91',2,'in/orders/2.csv','2026-12-27 07:40:35.780022+00:00','6f60b811-e5f5-4a6d-ad5e-847422fb70d9','type,mask');
INSERT INTO "orders" VALUES(4,'2026-01-13 10:00:00+00:00',4.0,'a897c6a7e64ad0ff3b38acaab8e7a84fc0f228627b6075763ba5caa7dae6eee5',NULL,'fc359dafe4bfc8c3f1f4e57569639f40b57d99901ca8ffc78f5c41cb7b69df47',5,'in/orders/1.csv','2026-12-27 07:40:34.530238+00:00','91be3439-69ec-4c9f-850b-017f64065ee3','type,mask');
INSERT INTO "orders" VALUES(7,'2026-01-22 10:00:00+00:00',7.0,'4cd4ab57677149319af0775be15012aca8f84da6e45f89856edc9bb95285cd50',NULL,'435c95be446101063a8babf03a270e2daa7d1f6ad36f8bf174bc67d3c7b9f019',4,'in/orders/2.csv','2026-12-27 07:40:35.780022+00:00','6f60b811-e5f5-4a6d-ad5e-847422fb70d9','type,mask');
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
INSERT INTO "pipeline_batches" VALUES('0e5b1ce7-513f-4a71-adb5-136903e96577','0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef','test','orders','in/orders/1.csv','8705a1495ef6f0a7f1c6a23fb276cbaf83803d09be2d6b184b5e080f8d6be21b','orders',0,NULL,NULL,'2026-01-15 10:00:00+00:00','[{"file":"in/orders/1.csv","size":284,"stamp":"284:1798357233280853048:1798357233280853048","fingerprint":"8705a1495ef6f0a7f1c6a23fb276cbaf83803d09be2d6b184b5e080f8d6be21b","delivered_at":"2026-12-27T07:40:34.530238Z","dated":null,"modified":"2026-12-27T07:40:33.280853Z","window":{"start":null,"end":null,"mark":null,"is_of_dates":false},"header":{"names":["id","at","amount","email","op"],"line":1,"delimiter":",","width":5,"sheet":null,"types":[],"warnings":[]},"feeds":["id","at","amount","email","op"],"spellings":{"at":{"order":"year first"},"amount":{"decimal_mark":".","currency_sign":null,"is_assumed":false}}}]','{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}','SUCCEEDED','2026-12-27 07:40:34.847241+00:00','2026-12-27 07:40:35.397141+00:00',NULL,6,3,0,0,0,0,0,3,0,0,0);
INSERT INTO "pipeline_batches" VALUES('649ad8e0-05ef-4106-9969-98131d6581d2','91be3439-69ec-4c9f-850b-017f64065ee3','test','orders','in/orders/1.csv','8705a1495ef6f0a7f1c6a23fb276cbaf83803d09be2d6b184b5e080f8d6be21b','orders',0,'0e5b1ce7-513f-4a71-adb5-136903e96577',NULL,NULL,NULL,'{"schema_version":1,"has_the_mark":false,"mark":null,"files":[],"relies_on":["0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef"]}','SUCCEEDED','2026-12-27 07:40:35.604178+00:00','2026-12-27 07:40:35.702179+00:00',NULL,1,1,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_batches" VALUES('dc6caa33-bea2-46df-b736-685dce5ec087','6f60b811-e5f5-4a6d-ad5e-847422fb70d9','test','orders','in/orders/2.csv','6aa72aac4c583986d5c578be035660d430df9158721931b09829fb3ee1d68fb6','orders',0,NULL,NULL,'2026-01-22 10:00:00+00:00',NULL,'{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":["0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef"]}','SUCCEEDED','2026-12-27 07:40:35.881033+00:00','2026-12-27 07:40:36.010972+00:00',NULL,3,1,1,0,1,0,0,0,0,0,0);
INSERT INTO "pipeline_batches" VALUES('deb3ae6e-afc2-404b-aa15-36e6cbe3edc1','919b31c6-0cca-4517-80e3-28b24e857644','test','events','in/events/log.csv','b5386ab3cb86952dc621ca8752856e8dbaa31e38a1efc36ba47affa21356db31','events',0,NULL,NULL,'2026-12-27 07:40:36.039410+00:00','[{"file":"in/events/log.csv","size":40,"stamp":"40:1798357236039409691:1798357236039409691","fingerprint":"b5386ab3cb86952dc621ca8752856e8dbaa31e38a1efc36ba47affa21356db31","delivered_at":"2026-12-27T07:40:36.056150Z","dated":null,"modified":"2026-12-27T07:40:36.039410Z","window":{"start":null,"end":null,"mark":null,"is_of_dates":false},"header":{"names":["name","n"],"line":1,"delimiter":",","width":2,"sheet":null,"types":[],"warnings":[]},"feeds":["name","n"],"spellings":{}}]','{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}','SUCCEEDED','2026-12-27 07:40:36.079992+00:00','2026-12-27 07:40:36.138475+00:00',NULL,3,1,0,0,0,0,0,2,0,0,0);
INSERT INTO "pipeline_batches" VALUES('81689e62-1c7a-40b0-85dc-3b8fb3130c1a','919b31c6-0cca-4517-80e3-28b24e857644','test','events','in/events/old.csv','bac4684d446360b9524c4c2464b5d89e2a417aaa8ec84ee8df35eec791e2e6fc','events',0,NULL,NULL,'2026-12-27 07:40:36.039905+00:00',NULL,'{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}','SUCCEEDED','2026-12-27 07:40:36.141382+00:00','2026-12-27 07:40:36.190143+00:00',NULL,2,2,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_batches" VALUES('07ebfd8f-301d-46ad-9e8b-8c0688283c1b','3ab21457-58f3-410b-bafe-af9fc4ab2d62','test','events','in/events/log.csv','b5386ab3cb86952dc621ca8752856e8dbaa31e38a1efc36ba47affa21356db31','events',0,'deb3ae6e-afc2-404b-aa15-36e6cbe3edc1',NULL,NULL,NULL,'{"schema_version":1,"has_the_mark":false,"mark":null,"files":[],"relies_on":["919b31c6-0cca-4517-80e3-28b24e857644"]}','SUCCEEDED','2026-12-27 07:40:36.250864+00:00','2026-12-27 07:40:36.289459+00:00',NULL,1,1,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_batches" VALUES('bae20397-49ff-4501-8a4f-a8c3e5e6a26d','389d87db-bdab-406c-8aa7-366a446e00ff','test','prices','in/prices/2026-01-01.csv','5b45cc300fc9c1dfa3d3d479a5b4cf93a93bd269afccabc199d3b2ba98a7ded5','prices',0,NULL,'2026-01-01 00:00:00+00:00','2026-01-02 00:00:00+00:00',NULL,'{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}','SUCCEEDED','2026-12-27 07:40:36.421716+00:00','2026-12-27 07:40:36.467164+00:00',NULL,2,2,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_batches" VALUES('cfb16747-30c4-48e6-adec-bb186ae09b7d','48deb866-eb8e-406a-a385-3bea080f98e7','test','prices','in/prices/2026-01-03.csv','f4c15d7c32cc9462eac0d5f0e00b915251ce6f75b2d40f8388ec74d8d31895c1','prices',0,NULL,'2026-01-03 00:00:00+00:00','2026-01-04 00:00:00+00:00',NULL,'{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":["389d87db-bdab-406c-8aa7-366a446e00ff"]}','SUCCEEDED','2026-12-27 07:40:36.514127+00:00','2026-12-27 07:40:36.562503+00:00',NULL,2,0,1,1,0,0,0,0,0,0,0);
INSERT INTO "pipeline_batches" VALUES('6650a9d8-e47f-41fb-b1e7-95af5dad0982','5a35817c-12c0-4150-a16a-375cb780b6f6','test','accounts','in/accounts/1.csv','b3707c49c8d22f8f23543779ba4a46766d4b03f34b76cbdbbbe7488cc031a224','accounts',0,NULL,NULL,'2026-01-01 00:00:00+00:00',NULL,'{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}','SUCCEEDED','2026-12-27 07:40:36.607240+00:00','2026-12-27 07:40:36.681722+00:00',NULL,1,1,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_batches" VALUES('e1dcfc2f-f1bf-4091-9f4e-6e6e26c42e11','17417bd0-bb1e-4b87-a69a-f49cc42ed257','test','accounts','in/accounts/2.csv','6dc5357916c9d74a76abd47b2d6d42dffb054cd4420944d61db881e848b4d807','accounts',0,NULL,NULL,'2026-01-05 00:00:00+00:00',NULL,'{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":["5a35817c-12c0-4150-a16a-375cb780b6f6"]}','SUCCEEDED','2026-12-27 07:40:36.729280+00:00','2026-12-27 07:40:36.795569+00:00',NULL,1,0,0,0,1,0,0,0,0,0,0);
INSERT INTO "pipeline_batches" VALUES('aed30d58-2cac-4104-a161-70b5f8f18532','f6984fd1-d6a2-46eb-ae51-bb0fa539476d','test','accounts','in/accounts/3.csv','fbe4c2a15671940fa19062b353eee8051145486ec143c5491c71cb60312f9963','accounts',0,NULL,NULL,'2026-01-09 00:00:00+00:00',NULL,'{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":["17417bd0-bb1e-4b87-a69a-f49cc42ed257"]}','SUCCEEDED','2026-12-27 07:40:36.852665+00:00','2026-12-27 07:40:36.936711+00:00',NULL,1,1,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_batches" VALUES('f89cc339-16e3-49e8-8fc1-4bd1df843a98','34661369-e95f-46a7-a128-162ec3134a0c','test','stock','in/stock/2026-01-01.csv','6fcf68479af5c0b68f521a2be912429f0bdf88dc6b6e7823f50bdb65d3d2cf37','stock',1,NULL,'2026-01-01 00:00:00+00:00','2026-01-02 00:00:00+00:00',NULL,'{"schema_version":1,"has_the_mark":true,"mark":null,"files":[],"relies_on":[]}','SUCCEEDED','2026-12-27 07:40:36.990990+00:00','2026-12-27 07:40:37.058617+00:00',NULL,3,3,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_batches" VALUES('cef7f86c-c48f-4622-9344-5c314194df8b','0de1f851-a817-4dfa-bb2e-39f075841336','test','stock','in/stock/2026-01-03.csv','e76be58b75f1a8c411d652b90fd1010863b96426be8239168c02e9b44859e028','stock',1,NULL,'2026-01-03 00:00:00+00:00','2026-01-04 00:00:00+00:00',NULL,'{"schema_version":1,"has_the_mark":true,"mark":null,"files":[{"file":"in/stock/2026-01-01.csv","fingerprint":"6fcf68479af5c0b68f521a2be912429f0bdf88dc6b6e7823f50bdb65d3d2cf37","status":"LOADED","stamp":"21:1798357236950537341:1798357236950537341","delivered_at":"2026-12-27T07:40:36.966954Z","mark":null,"batch_id":"f89cc339-16e3-49e8-8fc1-4bd1df843a98"}],"relies_on":["34661369-e95f-46a7-a128-162ec3134a0c"]}','SUCCEEDED','2026-12-27 07:40:37.114989+00:00','2026-12-27 07:40:37.191304+00:00',NULL,2,0,1,1,0,0,0,0,0,0,1);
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
INSERT INTO "pipeline_files" VALUES('test','orders','8705a1495ef6f0a7f1c6a23fb276cbaf83803d09be2d6b184b5e080f8d6be21b','in/orders/1.csv','LOADED','284:1798357233280853048:1798357233280853048','2026-12-27 07:40:34.530238+00:00',NULL,'0e5b1ce7-513f-4a71-adb5-136903e96577');
INSERT INTO "pipeline_files" VALUES('test','orders','6aa72aac4c583986d5c578be035660d430df9158721931b09829fb3ee1d68fb6','in/orders/2.csv','LOADED','136:1798357235763599747:1798357235763599747','2026-12-27 07:40:35.780022+00:00',NULL,'dc6caa33-bea2-46df-b736-685dce5ec087');
INSERT INTO "pipeline_files" VALUES('test','events','b5386ab3cb86952dc621ca8752856e8dbaa31e38a1efc36ba47affa21356db31','in/events/log.csv','LOADED','40:1798357236039409691:1798357236039409691','2026-12-27 07:40:36.056150+00:00',NULL,'deb3ae6e-afc2-404b-aa15-36e6cbe3edc1');
INSERT INTO "pipeline_files" VALUES('test','events','bac4684d446360b9524c4c2464b5d89e2a417aaa8ec84ee8df35eec791e2e6fc','in/events/old.csv','LOADED','17:1798357236039905276:1798357236039905276','2026-12-27 07:40:36.056151+00:00',NULL,'81689e62-1c7a-40b0-85dc-3b8fb3130c1a');
INSERT INTO "pipeline_files" VALUES('test','events','bac4684d446360b9524c4c2464b5d89e2a417aaa8ec84ee8df35eec791e2e6fc','in/events/renamed.csv','REPEAT','17:1798357236039905276:1798357236335409700','2026-12-27 07:40:36.056151+00:00',NULL,NULL);
INSERT INTO "pipeline_files" VALUES('test','prices','5b45cc300fc9c1dfa3d3d479a5b4cf93a93bd269afccabc199d3b2ba98a7ded5','in/prices/2026-01-01.csv','LOADED','19:1798357236381792189:1798357236381792189','2026-12-27 07:40:36.398180+00:00',NULL,'bae20397-49ff-4501-8a4f-a8c3e5e6a26d');
INSERT INTO "pipeline_files" VALUES('test','prices','f4c15d7c32cc9462eac0d5f0e00b915251ce6f75b2d40f8388ec74d8d31895c1','in/prices/2026-01-03.csv','LOADED','19:1798357236478633459:1798357236478633459','2026-12-27 07:40:36.493757+00:00',NULL,'cfb16747-30c4-48e6-adec-bb186ae09b7d');
INSERT INTO "pipeline_files" VALUES('test','accounts','b3707c49c8d22f8f23543779ba4a46766d4b03f34b76cbdbbbe7488cc031a224','in/accounts/1.csv','LOADED','42:1798357236574453805:1798357236574453805','2026-12-27 07:40:36.589078+00:00',NULL,'6650a9d8-e47f-41fb-b1e7-95af5dad0982');
INSERT INTO "pipeline_files" VALUES('test','accounts','6dc5357916c9d74a76abd47b2d6d42dffb054cd4420944d61db881e848b4d807','in/accounts/2.csv','LOADED','39:1798357236693792741:1798357236693792741','2026-12-27 07:40:36.708571+00:00',NULL,'e1dcfc2f-f1bf-4091-9f4e-6e6e26c42e11');
INSERT INTO "pipeline_files" VALUES('test','accounts','fbe4c2a15671940fa19062b353eee8051145486ec143c5491c71cb60312f9963','in/accounts/3.csv','LOADED','42:1798357236808871199:1798357236808871199','2026-12-27 07:40:36.828617+00:00',NULL,'aed30d58-2cac-4104-a161-70b5f8f18532');
INSERT INTO "pipeline_files" VALUES('test','stock','e76be58b75f1a8c411d652b90fd1010863b96426be8239168c02e9b44859e028','in/stock/2026-01-03.csv','LOADED','17:1798357237077836865:1798357237077836865','2026-12-27 07:40:37.092684+00:00',NULL,'cef7f86c-c48f-4622-9344-5c314194df8b');
CREATE TABLE pipeline_format (
    version integer primary key,
    applied_at text not null
);
INSERT INTO "pipeline_format" VALUES(1,'2026-12-27 07:40:34.745122+00:00');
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
INSERT INTO "pipeline_lake_files" VALUES('0e5b1ce7-513f-4a71-adb5-136903e96577','processed/orders/schema_v=v1/run_id=0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef/year=2026/month=01/0e5b1ce7-513f-4a71-adb5-136903e96577-0-0.parquet','test','orders','0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef',NULL,NULL,'published','published',NULL);
INSERT INTO "pipeline_lake_files" VALUES('0e5b1ce7-513f-4a71-adb5-136903e96577','quarantine/orders/ingest_date=2026-12-27/run_id=0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef/0e5b1ce7-513f-4a71-adb5-136903e96577-0-0.parquet','test','orders','0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef',NULL,NULL,'published','published',NULL);
INSERT INTO "pipeline_lake_files" VALUES('0e5b1ce7-513f-4a71-adb5-136903e96577','processed/orders/schema_v=v1/run_id=0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef/_SUCCESS','test','orders','0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef',NULL,'{"counts":{"read":6,"inserted":3,"updated":0,"unchanged":0,"deleted":0,"superseded":0,"behind_mark":0,"quarantined":3,"condemned":0},"attempts":3,"causes":{"quarantined":{"BAD_TYPE in amount":3}},"started_at":"2026-12-27T07:40:34.530238Z","ended_at":"2026-12-27T07:40:35.393016Z"}','published','published',NULL);
INSERT INTO "pipeline_lake_files" VALUES('649ad8e0-05ef-4106-9969-98131d6581d2','processed/orders/schema_v=v1/run_id=91be3439-69ec-4c9f-850b-017f64065ee3/year=2026/month=01/649ad8e0-05ef-4106-9969-98131d6581d2-0-0.parquet','test','orders','91be3439-69ec-4c9f-850b-017f64065ee3',NULL,NULL,'published','published',NULL);
INSERT INTO "pipeline_lake_files" VALUES('649ad8e0-05ef-4106-9969-98131d6581d2','processed/orders/schema_v=v1/run_id=91be3439-69ec-4c9f-850b-017f64065ee3/_SUCCESS','test','orders','91be3439-69ec-4c9f-850b-017f64065ee3',NULL,'{"counts":{"read":1,"inserted":1,"updated":0,"unchanged":0,"deleted":0,"superseded":0,"behind_mark":0,"quarantined":0,"condemned":0},"attempts":1,"causes":{},"started_at":"2026-12-27T07:40:35.589591Z","ended_at":"2026-12-27T07:40:35.699067Z"}','published','published',NULL);
INSERT INTO "pipeline_lake_files" VALUES('dc6caa33-bea2-46df-b736-685dce5ec087','processed/orders/schema_v=v1/run_id=6f60b811-e5f5-4a6d-ad5e-847422fb70d9/year=2026/month=01/dc6caa33-bea2-46df-b736-685dce5ec087-0-0.parquet','test','orders','6f60b811-e5f5-4a6d-ad5e-847422fb70d9',NULL,NULL,'published','published',NULL);
INSERT INTO "pipeline_lake_files" VALUES('dc6caa33-bea2-46df-b736-685dce5ec087','processed/orders/schema_v=v1/run_id=6f60b811-e5f5-4a6d-ad5e-847422fb70d9/_SUCCESS','test','orders','6f60b811-e5f5-4a6d-ad5e-847422fb70d9',NULL,'{"counts":{"read":3,"inserted":1,"updated":1,"unchanged":0,"deleted":1,"superseded":0,"behind_mark":0,"quarantined":0,"condemned":0},"attempts":0,"causes":{},"started_at":"2026-12-27T07:40:35.780021Z","ended_at":"2026-12-27T07:40:36.008234Z"}','published','published',NULL);
CREATE TABLE pipeline_reject_counts (
    pipeline text not null,
    source text not null,
    status text not null,
    cause text not null,
    rejects bigint not null,
    primary key (pipeline, source, status, cause)
);
INSERT INTO "pipeline_reject_counts" VALUES('test','orders','quarantined','BAD_TYPE in amount',1);
INSERT INTO "pipeline_reject_counts" VALUES('test','orders','resolved','BAD_TYPE in amount',1);
INSERT INTO "pipeline_reject_counts" VALUES('test','orders','dismissed','BAD_TYPE in amount',1);
INSERT INTO "pipeline_reject_counts" VALUES('test','events','quarantined','BAD_TYPE in n',0);
INSERT INTO "pipeline_reject_counts" VALUES('test','events','resolved','BAD_TYPE in n',1);
INSERT INTO "pipeline_reject_counts" VALUES('test','events','dismissed','BAD_TYPE in n',1);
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
INSERT INTO "pipeline_rejects" VALUES(1,'test','orders','0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef','0e5b1ce7-513f-4a71-adb5-136903e96577','in/orders/1.csv',4,'{"id":"3","at":"2026-01-12 10:00:00","amount":"three","email":"0aa09350966b173528022db659dc6bec5d76203b87079803a2385cbeded3c073","op":null}','{"id":"3","at":"2026-01-12 10:00:00","amount":"three","email":"0aa09350966b173528022db659dc6bec5d76203b87079803a2385cbeded3c073","op":null}','gAAAAABrMMDzuzBOwRyN8k7voUu1PwcqcA5NuaVttPfqJjuL7MGjd1pJzH72X8CwgCuj5tIVnAju8xc_HAkIuKA1Bh3egzUsTkJHZP7YQU1CqbNwl8LkgG4ftIxncqsriAM2S0-1WrrZXpBP-9NE0Ko17LZjF9R0U4H7sP0B-e8KtHtTz21yXss8ZZ02cf9-Lmtj9euv31LvesxS-7bOPXS13Y9hDQngQEMd63QUOxxWJg5ErDzdCMx361bjPIi1aWpzuxXnAgDGVF3rP7c0sNriLdw5-m5nTw==','3d2ac1ea71b6f02e72a3b9e6d6d43cf82029af446dfd9b95c582fabe2f76265b','3','2026-01-12 10:00:00+00:00','2026-12-27 07:40:34.530238+00:00','quarantined',1,'[{"code":"BAD_TYPE","column":"amount","message":"\"three\" is not a decimal(9,2)"}]','BAD_TYPE in amount',NULL,0,'[{"at":"2026-12-27T07:40:35.233505Z","action":"load","run_id":"0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef"}]','2026-12-27 07:40:35.233618+00:00',NULL);
INSERT INTO "pipeline_rejects" VALUES(2,'test','orders','0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef','0e5b1ce7-513f-4a71-adb5-136903e96577','in/orders/1.csv',5,'{"id":"4","at":"2026-01-13 10:00:00","amount":"four","email":"a897c6a7e64ad0ff3b38acaab8e7a84fc0f228627b6075763ba5caa7dae6eee5","op":null}','{"id": "4", "at": "2026-01-13 10:00:00", "amount": "4.00", "email": "a897c6a7e64ad0ff3b38acaab8e7a84fc0f228627b6075763ba5caa7dae6eee5", "op": null}','gAAAAABrMMDzh9k6_twQFFGcpDXdJu6KDNm0aunB-1eYcEXQZsBnZIKb7NvaCZGUC6qP-Ek2MeXHOzjf34hfxRCw1KtP-mUuatbg6sJWgCJe6SvzZQTkyMfqtOtUOyT2HBCHpYRMMYQSp4oo4wa7Ubu4a0ciD4up2Vzz4Tj5PHCC4npfvdW96oXK1WkNM2ruCMULUmwqGZBnoj-m0N_JmxwnCrnltRvQsYo4FGusQnYjrpJ-meNUViwCdSuY0oD4-tJDQ97aj8cqvnw5GaAhW2sf2AYc6aUzps58dw17hjKpRkC5ExNC60Q=','9eaba92affbbabe9e90dba9e1eb0095c43ae19dcaa967ea4d97000acc53dbac8','4','2026-01-13 10:00:00+00:00','2026-12-27 07:40:34.530238+00:00','resolved',1,'[{"code":"BAD_TYPE","column":"amount","message":"\"four\" is not a decimal(9,2)"}]','BAD_TYPE in amount',NULL,1,'[{"at":"2026-12-27T07:40:35.233505Z","action":"load","run_id":"0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef"},{"at":"2026-12-27T07:40:35.583308Z","action":"edit","by":"operator","note":"amount = \"4.00\""},{"at":"2026-12-27T07:40:35.656443Z","action":"replay","run_id":"91be3439-69ec-4c9f-850b-017f64065ee3","by":"operator","note":"it passed"}]','2026-12-27 07:40:35.233618+00:00','2026-12-27 07:40:35.658482+00:00');
INSERT INTO "pipeline_rejects" VALUES(3,'test','orders','0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef','0e5b1ce7-513f-4a71-adb5-136903e96577','in/orders/1.csv',6,'{"id":"5","at":"2026-01-14 10:00:00","amount":"five","email":"e97d9bd3ac4448d1cb376b805fd8ae97e11b9298297222135624458ccf5886fd","op":null}','{"id":"5","at":"2026-01-14 10:00:00","amount":"five","email":"e97d9bd3ac4448d1cb376b805fd8ae97e11b9298297222135624458ccf5886fd","op":null}','gAAAAABrMMDzqYDlpstxBIz0M9VgZl_Gj8EKlQggmATFGQp6kxX25IjlpfOlmPZLqFX3CuRR_PZDFbCta3TWSbgSaS_XJQ3L0r8EvKldaM_wHg6R2Qggrh6da01UN6iTG2TLyidSEaCnTWJe7IVMyHctK_STR0DqYKSEjwRoeXxOjQCyueA55rvYsqr7BJHayvmKsoQ5goUNMH0ZBSHVxVtSqW0Phq0WFnFqQdYLNihF4qRGGfW4TA2ON76dPObblDk6x-vCM4C6WdlCPuow9CbZYSwK3Y59ZQ==','477f4f3e9c87c607ebfee1877e84bdc939dbde9d678b6d7fee1c8680f37afe99','5','2026-01-14 10:00:00+00:00','2026-12-27 07:40:34.530238+00:00','dismissed',1,'[{"code":"BAD_TYPE","column":"amount","message":"\"five\" is not a decimal(9,2)"}]','BAD_TYPE in amount',NULL,0,'[{"at":"2026-12-27T07:40:35.233505Z","action":"load","run_id":"0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef"},{"at":"2026-12-27T07:40:35.756940Z","action":"dismiss","by":"operator"}]','2026-12-27 07:40:35.233618+00:00','2026-12-27 07:40:35.758530+00:00');
INSERT INTO "pipeline_rejects" VALUES(4,'test','events','919b31c6-0cca-4517-80e3-28b24e857644','deb3ae6e-afc2-404b-aa15-36e6cbe3edc1','in/events/log.csv',3,'fixed,two','{"name": "fixed", "n": "2"}',NULL,'0c18f0a444b21be6498e309c7677f4f65ed020af4ec7f5f08c4cd4317e0a503a',NULL,NULL,'2026-12-27 07:40:36.056150+00:00','resolved',1,'[{"code":"BAD_TYPE","column":"n","message":"\"two\" is not an integer"}]','BAD_TYPE in n',NULL,1,'[{"at":"2026-12-27T07:40:36.131092Z","action":"load","run_id":"919b31c6-0cca-4517-80e3-28b24e857644"},{"at":"2026-12-27T07:40:36.227624Z","action":"edit","by":"operator","note":"n = \"2\""},{"at":"2026-12-27T07:40:36.276036Z","action":"replay","run_id":"3ab21457-58f3-410b-bafe-af9fc4ab2d62","by":"operator","note":"it passed"}]','2026-12-27 07:40:36.131169+00:00','2026-12-27 07:40:36.278944+00:00');
INSERT INTO "pipeline_rejects" VALUES(5,'test','events','919b31c6-0cca-4517-80e3-28b24e857644','deb3ae6e-afc2-404b-aa15-36e6cbe3edc1','in/events/log.csv',4,'dismissed,three','{"name":"dismissed","n":"three"}',NULL,'566fa02d1fe44f4017d7cef5d7a2816f2e5b9f8171002fefcb7e19db39ebdc7c',NULL,NULL,'2026-12-27 07:40:36.056150+00:00','dismissed',1,'[{"code":"BAD_TYPE","column":"n","message":"\"three\" is not an integer"}]','BAD_TYPE in n',NULL,0,'[{"at":"2026-12-27T07:40:36.131092Z","action":"load","run_id":"919b31c6-0cca-4517-80e3-28b24e857644"},{"at":"2026-12-27T07:40:36.331550Z","action":"dismiss","by":"operator"}]','2026-12-27 07:40:36.131169+00:00','2026-12-27 07:40:36.333381+00:00');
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
INSERT INTO "pipeline_runs" VALUES('0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef','test','orders','SUCCEEDED','2026-12-27 07:40:34.530238+00:00','2026-12-27 07:40:35.400061+00:00','d1ba634d0567f17661b587c2eccf4794e12135e238e0befd0906693940c1fbb5','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,6,3,0,0,0,0,0,3,0,0,0);
INSERT INTO "pipeline_runs" VALUES('91be3439-69ec-4c9f-850b-017f64065ee3','test','orders','SUCCEEDED','2026-12-27 07:40:35.589591+00:00','2026-12-27 07:40:35.704433+00:00','d1ba634d0567f17661b587c2eccf4794e12135e238e0befd0906693940c1fbb5','replay',NULL,NULL,NULL,'operator',NULL,NULL,NULL,1,1,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_runs" VALUES('6f60b811-e5f5-4a6d-ad5e-847422fb70d9','test','orders','SUCCEEDED','2026-12-27 07:40:35.780021+00:00','2026-12-27 07:40:36.013087+00:00','d1ba634d0567f17661b587c2eccf4794e12135e238e0befd0906693940c1fbb5','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,3,1,1,0,1,0,0,0,0,0,0);
INSERT INTO "pipeline_runs" VALUES('919b31c6-0cca-4517-80e3-28b24e857644','test','events','SUCCEEDED','2026-12-27 07:40:36.056150+00:00','2026-12-27 07:40:36.192129+00:00','be499d294b68323ff0c866e711e91214396a2d01aeb3225458daa5f9c8747a3a','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,5,3,0,0,0,0,0,2,0,0,0);
INSERT INTO "pipeline_runs" VALUES('3ab21457-58f3-410b-bafe-af9fc4ab2d62','test','events','SUCCEEDED','2026-12-27 07:40:36.236777+00:00','2026-12-27 07:40:36.291854+00:00','be499d294b68323ff0c866e711e91214396a2d01aeb3225458daa5f9c8747a3a','replay',NULL,NULL,NULL,'operator',NULL,NULL,NULL,1,1,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_runs" VALUES('5e8025a6-5c61-4ce7-a14b-4f41906cb110','test','events','SKIPPED','2026-12-27 07:40:36.356779+00:00','2026-12-27 07:40:36.373974+00:00','be499d294b68323ff0c866e711e91214396a2d01aeb3225458daa5f9c8747a3a','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_runs" VALUES('389d87db-bdab-406c-8aa7-366a446e00ff','test','prices','SUCCEEDED','2026-12-27 07:40:36.398180+00:00','2026-12-27 07:40:36.469431+00:00','8fda2f95b7789c9c09c1dbc7f3c4889328e99711c010d6f394e86738c6dec56d','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,2,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_runs" VALUES('48deb866-eb8e-406a-a385-3bea080f98e7','test','prices','SUCCEEDED','2026-12-27 07:40:36.493756+00:00','2026-12-27 07:40:36.564459+00:00','8fda2f95b7789c9c09c1dbc7f3c4889328e99711c010d6f394e86738c6dec56d','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,0,1,1,0,0,0,0,0,0,0);
INSERT INTO "pipeline_runs" VALUES('5a35817c-12c0-4150-a16a-375cb780b6f6','test','accounts','SUCCEEDED','2026-12-27 07:40:36.589078+00:00','2026-12-27 07:40:36.684071+00:00','ff0d1061bb4649a94162fc0f510c59842c8e84279b64b4557402e00fa2ad77c7','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,1,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_runs" VALUES('17417bd0-bb1e-4b87-a69a-f49cc42ed257','test','accounts','SUCCEEDED','2026-12-27 07:40:36.708570+00:00','2026-12-27 07:40:36.797728+00:00','ff0d1061bb4649a94162fc0f510c59842c8e84279b64b4557402e00fa2ad77c7','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,0,0,0,1,0,0,0,0,0,0);
INSERT INTO "pipeline_runs" VALUES('f6984fd1-d6a2-46eb-ae51-bb0fa539476d','test','accounts','SUCCEEDED','2026-12-27 07:40:36.828615+00:00','2026-12-27 07:40:36.938968+00:00','ff0d1061bb4649a94162fc0f510c59842c8e84279b64b4557402e00fa2ad77c7','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,1,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_runs" VALUES('34661369-e95f-46a7-a128-162ec3134a0c','test','stock','SUCCEEDED','2026-12-27 07:40:36.966954+00:00','2026-12-27 07:40:37.061136+00:00','790e7d6217423d43702c364da4b6e11c886925db1ff44b1d2021ca79d09a0e5d','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,3,3,0,0,0,0,0,0,0,0,0);
INSERT INTO "pipeline_runs" VALUES('0de1f851-a817-4dfa-bb2e-39f075841336','test','stock','SUCCEEDED','2026-12-27 07:40:37.092684+00:00','2026-12-27 07:40:37.193425+00:00','790e7d6217423d43702c364da4b6e11c886925db1ff44b1d2021ca79d09a0e5d','manual',NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,0,1,1,0,0,0,0,0,0,1);
CREATE TABLE pipeline_watermarks (
    pipeline text not null,
    source text not null,
    cursor_column text not null,
    mark text not null,
    run_id text not null,
    updated_at text not null,
    primary key (pipeline, source)
);
CREATE TABLE "prices" (
    "id" bigint,
    "price" bigint,
    "_source_date" text,
    "_valid_from" text,
    "_valid_to" text,
    "_is_current" boolean,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text
);
INSERT INTO "prices" VALUES(1,10,'2026-01-03 00:00:00+00:00','2026-01-01 00:00:00+00:00',NULL,1,'d7cad761c32d67fa212ff34257aae593b592923846339eb0f17badf0efd8679d',2,'in/prices/2026-01-03.csv','2026-12-27 07:40:36.493757+00:00','48deb866-eb8e-406a-a385-3bea080f98e7','type');
INSERT INTO "prices" VALUES(2,20,'2026-01-01 00:00:00+00:00','2026-01-01 00:00:00+00:00','2026-01-03 00:00:00+00:00',0,'6dd489c069608709c50f20bcd0347b76189447b821e263f03799f86773d69119',3,'in/prices/2026-01-01.csv','2026-12-27 07:40:36.398180+00:00','48deb866-eb8e-406a-a385-3bea080f98e7','type');
INSERT INTO "prices" VALUES(2,23,'2026-01-03 00:00:00+00:00','2026-01-03 00:00:00+00:00',NULL,1,'dc30290ea349d3312077354cc02b219fed8c96b356a955a20ef9bb309845ef13',3,'in/prices/2026-01-03.csv','2026-12-27 07:40:36.493757+00:00','48deb866-eb8e-406a-a385-3bea080f98e7','type');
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
INSERT INTO "schema_versions" VALUES('orders',1,'test','orders','[{"name": "id", "type": "integer", "header": "id", "mask": null, "in_table": true}, {"name": "at", "type": "timestamp", "header": "at", "mask": null, "in_table": true}, {"name": "amount", "type": "decimal(9,2)", "header": "amount", "mask": null, "in_table": true}, {"name": "email", "type": "text", "header": "email", "mask": "hash/e643e62f", "in_table": true}, {"name": "op", "type": "text", "header": "op", "mask": null, "in_table": true}]','["id"]','create','0d6aa3ca-4ce5-4ecb-bfa4-90d554398fef','2026-12-27 07:40:35.051306+00:00');
INSERT INTO "schema_versions" VALUES('events',1,'test','events','[{"name": "name", "type": "text", "header": "name", "mask": null, "in_table": true}, {"name": "n", "type": "integer", "header": "n", "mask": null, "in_table": true}]','[]','create','919b31c6-0cca-4517-80e3-28b24e857644','2026-12-27 07:40:36.129606+00:00');
INSERT INTO "schema_versions" VALUES('prices',1,'test','prices','[{"name": "id", "type": "integer", "header": "id", "mask": null, "in_table": true}, {"name": "price", "type": "integer", "header": "price", "mask": null, "in_table": true}, {"name": "_source_date", "type": "timestamp", "header": null, "mask": null, "in_table": true}, {"name": "_valid_from", "type": "timestamp", "header": null, "mask": null, "in_table": true}, {"name": "_valid_to", "type": "timestamp", "header": null, "mask": null, "in_table": true}, {"name": "_is_current", "type": "boolean", "header": null, "mask": null, "in_table": true}]','["id"]','create','389d87db-bdab-406c-8aa7-366a446e00ff','2026-12-27 07:40:36.457723+00:00');
INSERT INTO "schema_versions" VALUES('accounts',1,'test','accounts','[{"name": "id", "type": "integer", "header": "id", "mask": null, "in_table": true}, {"name": "at", "type": "timestamp", "header": "at", "mask": null, "in_table": true}, {"name": "plan", "type": "text", "header": "plan", "mask": null, "in_table": true}, {"name": "op", "type": "text", "header": "op", "mask": null, "in_table": true}, {"name": "_valid_from", "type": "timestamp", "header": null, "mask": null, "in_table": true}, {"name": "_valid_to", "type": "timestamp", "header": null, "mask": null, "in_table": true}, {"name": "_is_current", "type": "boolean", "header": null, "mask": null, "in_table": true}]','["id"]','create','5a35817c-12c0-4150-a16a-375cb780b6f6','2026-12-27 07:40:36.661078+00:00');
INSERT INTO "schema_versions" VALUES('stock',1,'test','stock','[{"name": "id", "type": "integer", "header": "id", "mask": null, "in_table": true}, {"name": "units", "type": "integer", "header": "units", "mask": null, "in_table": true}, {"name": "_source_date", "type": "timestamp", "header": null, "mask": null, "in_table": true}, {"name": "_valid_from", "type": "timestamp", "header": null, "mask": null, "in_table": true}, {"name": "_valid_to", "type": "timestamp", "header": null, "mask": null, "in_table": true}, {"name": "_is_current", "type": "boolean", "header": null, "mask": null, "in_table": true}]','["id"]','create','34661369-e95f-46a7-a128-162ec3134a0c','2026-12-27 07:40:37.046779+00:00');
CREATE TABLE "stock" (
    "id" bigint,
    "units" bigint,
    "_source_date" text,
    "_valid_from" text,
    "_valid_to" text,
    "_is_current" boolean,
    "_row_hash" text,
    "_source_line" bigint,
    "_source_file" text,
    "_extracted_at" text,
    "_pipeline_run_id" text,
    "_transform_steps" text
);
INSERT INTO "stock" VALUES(1,5,'2026-01-01 00:00:00+00:00','2026-01-01 00:00:00+00:00','2026-01-03 00:00:00+00:00',0,'11c70eabbd324c9c39517d205af188bd41723527caed330ca32c61458a697adb',2,'in/stock/2026-01-01.csv','2026-12-27 07:40:36.966954+00:00','0de1f851-a817-4dfa-bb2e-39f075841336','type');
INSERT INTO "stock" VALUES(2,8,'2026-01-01 00:00:00+00:00','2026-01-01 00:00:00+00:00',NULL,1,'ba32802172f536e5a9d1fe018b3a84d63d665889f7841ac123c144fe1c95cb35',3,'in/stock/2026-01-01.csv','2026-12-27 07:40:36.966954+00:00','34661369-e95f-46a7-a128-162ec3134a0c','type');
INSERT INTO "stock" VALUES(3,1,'2026-01-01 00:00:00+00:00','2026-01-01 00:00:00+00:00','2026-01-03 00:00:00+00:00',0,'7e6787856776c0575cfdb4116f4a0cd6cb7daa804acd4c5442555d499151e994',4,'in/stock/2026-01-01.csv','2026-12-27 07:40:36.966954+00:00','0de1f851-a817-4dfa-bb2e-39f075841336','type');
INSERT INTO "stock" VALUES(1,3,'2026-01-03 00:00:00+00:00','2026-01-03 00:00:00+00:00',NULL,1,'637176a922e85503985a616b7bdd3359e8e6dbec6d8aee40594d111277896a00',2,'in/stock/2026-01-03.csv','2026-12-27 07:40:37.092684+00:00','0de1f851-a817-4dfa-bb2e-39f075841336','type');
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
CREATE INDEX "_undo__tombstones_orders_by__changed_by_af7e9111" on "_undo__tombstones_orders" ("_changed_by");
CREATE INDEX "_undo_orders_by__changed_by_cd06b47f" on "_undo_orders" ("_changed_by");
CREATE UNIQUE INDEX "prices_by_id__is_current_72ff625d" on "prices" ("id")
where _is_current;
CREATE INDEX "_undo_prices_by__changed_by_cffa4a7c" on "_undo_prices" ("_changed_by");
CREATE INDEX "_undo__tombstones_accounts_by__changed_by_ae0352c1" on "_undo__tombstones_accounts" ("_changed_by");
CREATE INDEX "_undo_accounts_by__changed_by_1e79a2d7" on "_undo_accounts" ("_changed_by");
CREATE UNIQUE INDEX "accounts_by_id__is_current_d2f43d1e" on "accounts" ("id")
where _is_current;
CREATE UNIQUE INDEX "stock_by_id__is_current_cf84c366" on "stock" ("id")
where _is_current;
CREATE INDEX "_undo_stock_by__changed_by_eb94970f" on "_undo_stock" ("_changed_by");
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('pipeline_rejects',5);
COMMIT;
