"""Following the log of PostgreSQL and of MariaDB."""

import re
import threading
import time
from contextlib import closing

import pytest

from etl_pipeline.model import limits
from tests.application import Application, with_two_tables
from tests.servers import mariadb_server, postgres_server

WHOLE = {"read": 3, "updated": 1, "unchanged": 2}
ONE = {"read": 1, "updated": 1}
SLOT = "from pg_replication_slots where database = current_database()"


def test_only_the_keys_that_changed_are_read(logged):
    logged.sql("update a set id = 9 where id = 1", "delete from a where id = 2")
    logged.sql("insert into a values (5, 'y')", "update a set v = 'z' where id = 5")
    logged.sql("begin", "update a set v = 'never'", "update b set v = 'never'", "rollback")
    assert (logged.run(), logged.run()) == ({"a": {"read": 4, "inserted": 2, "deleted": 2}}, {})
    logged.sql("insert into a values (2, 'back')")
    logged.run()
    logged.assert_copied("a", "b")


@pytest.mark.parametrize(
    "statement",
    ["truncate a", "alter table a add column w int default 4", "alter table a rename column v to w"],
)
def test_a_change_that_logs_no_rows_has_that_table_read_whole(logged, statement):
    logged.sql(statement, "insert into a (id) values (8)", "update b set v = 'y' where id = 1")
    assert logged.run()["b"] == ONE
    logged.assert_copied("a", "b")
    logged.sql("delete from a where id = 8")
    assert logged.run() == {"a": {"read": 1, "deleted": 1}}


def test_a_large_value_or_key_that_did_not_change_stays(slotted):
    large = "(select string_agg(md5(n::text), '') from generate_series(1, {}) n)"
    slotted.sql(
        "create table t (id text primary key, body text, n int)",
        "alter table t alter id set storage external",
    )
    slotted.sql(f"insert into t values ({large.format(70)}, {large.format(9000)}, 1), ('other', '', 1)")
    slotted.run()
    slotted.sql("update t set n = 2 where id <> 'other'")
    assert slotted.run() == {"t": ONE}
    slotted.assert_copied("t")


def test_a_transaction_that_stays_open_across_runs_loads_once_it_commits(logged):
    with closing(logged.connect()) as slow:
        logged.sql("begin", "update a set v = 'slow' where id = 1", on=slow)
        for number in (2, 3):
            logged.sql(f"update a set v = 'quick' where id = {number}")
            assert logged.run() == {"a": ONE}
        logged.sql("commit", on=slow)
    assert logged.run() == {"a": ONE}
    logged.assert_copied("a")


@pytest.mark.parametrize("has_slot", [True, False])
def test_what_was_written_before_a_table_was_published_is_not_lost(new_app, has_slot):
    app = new_app("postgres", changes="log")
    if has_slot:
        with_two_tables(app)
    app.sql("create table t (id int primary key)")
    with closing(app.connect()) as slow, pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "LOG_WAIT_SECONDS", 0.5)
        app.sql("begin", "insert into t values (1)", on=slow)
        app.run()
        assert "app.t: read whole, since a transaction has been open" in app.warnings
        app.sql("commit", on=slow)
    app.run()
    app.sql("insert into t values (2)")
    assert app.run() == {"t": {"read": 1, "inserted": 1}}
    app.assert_copied("t")


def test_a_commit_that_is_in_the_log_and_cannot_be_seen_yet_is_not_acknowledged(new_project):
    with postgres_server(
        "wal_level=logical", "synchronous_standby_names=absent", "synchronous_commit=local"
    ) as server:
        app = with_two_tables(Application(new_project("sqlite"), server, changes="log"))
        with closing(app.connect()) as waiting:
            statements = (
                "set synchronous_commit = on",
                "set client_min_messages = error",
                "update a set v = 'y' where id = 1",
            )
            commit = threading.Thread(target=app.sql, args=statements, kwargs={"on": waiting})
            commit.start()
            while not app.sql("select 1 from pg_stat_activity where wait_event = 'SyncRep'"):
                time.sleep(0.02)
            try:
                assert app.run() == {}
            finally:
                app.sql("select pg_cancel_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'")
                commit.join()
        assert app.run() == {"a": ONE}
        app.close()


def test_a_table_that_fails_holds_its_changes_and_no_other_tables(logged):
    logged.project.sql("alter table app_a add constraint refuses check (v <> 'y')")
    for number in (1, 2):
        logged.sql(*(f"update {table} set v = 'y' where id = {number}" for table in "ab"))
        a, b = logged.project.run_all().runs
        assert (a.status, b.counts.read) == ("failed", 1)
    logged.project.sql("alter table app_a drop constraint refuses")
    assert logged.run() == {"a": {"read": 2, "updated": 2}}


def test_a_dry_run_and_a_run_of_one_table_acknowledge_nothing_of_the_others(logged):
    logged.sql(*(f"update {table} set v = 'y' where id = 1" for table in "ab"))
    assert logged.run(dry_run=True) == {"a": ONE, "b": ONE}
    assert (logged.run(sources=["app.b"]), logged.run()) == ({"b": ONE}, {"a": ONE})


def test_a_first_dry_run_leaves_nothing_on_the_server(new_app):
    app = new_app("postgres", changes="log")
    app.sql("create table t (id int primary key)", "insert into t values (1)")
    assert (
        app.run(dry_run=True) == {"t": {"read": 1, "inserted": 1}} and app.project.cli("check").exit_code == 0
    )
    assert app.sql(f"select 1 {SLOT} union all select 1 from pg_publication") == []


def test_a_table_is_read_whole_after_an_undo_and_when_its_copy_is_emptied(logged):
    logged.sql("update a set v = 'y' where id = 1")
    logged.run()
    logged.project.undo(logged.result.sources["app.a"])
    logged.project.sql("delete from app_b")
    assert logged.run() == {"a": WHOLE, "b": {"read": 3, "inserted": 3}}


def test_too_many_keys_have_the_busiest_table_read_whole(logged, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHANGED_KEYS", 2)
    logged.sql("update b set v = 'y' where id = 1", "update a set v = 'y' where id < 3")
    assert logged.run() == {"a": {"read": 3, "updated": 2, "unchanged": 1}, "b": ONE}


@pytest.mark.parametrize("lost", ["slot", "publication", "membership", "by command"])
def test_a_lost_slot_or_publication_loses_no_change(slotted, lost):
    [(name,)] = slotted.sql(f"select slot_name {SLOT}")
    if lost == "by command":
        assert name in slotted.project.cli("drop-slot", "--source", "app").stdout
        assert slotted.sql(f"select 1 {SLOT} union all select 1 from pg_publication") == []
    else:
        statements = {
            "slot": f"select pg_drop_replication_slot('{name}')",
            "publication": f"drop publication {name}",
        }
        slotted.sql(statements.get(lost, f"alter publication {name} drop table a"))
    slotted.sql("update a set v = 'y' where id = 1")
    assert slotted.run()["a"] == WHOLE
    slotted.sql("update a set v = 'z' where id = 1")
    assert slotted.run() == {"a": ONE}


def test_a_publication_that_was_made_anew_by_hand_gets_a_new_slot(slotted):
    [(name,)] = slotted.sql(f"select slot_name {SLOT}")
    slotted.sql(
        f"drop publication {name}",
        "update a set v = 'y' where id = 1",
        f"create publication {name} for table a, b",
    )
    assert slotted.run()["a"] == WHOLE


@pytest.mark.parametrize("how", ["purge", "reset"])
def test_a_purged_log_loses_no_change(new_app, how):
    app = with_two_tables(new_app("mysql", changes="log"))
    app.sql("flush binary logs", "update b set v = 'y' where id = 1", "flush binary logs")
    assert app.run() == {"b": ONE}
    app.sql("update a set v = 'y' where id = 1", "flush binary logs")
    while len(files := app.sql("show binary logs")) > 1:  # The server lets go of a file a moment later.
        app.sql("reset master" if how == "reset" else f"purge binary logs to '{files[-1][0]}'")
    assert (app.run()["a"], "has purged its log" in app.warnings) == (WHOLE, True)


def test_idle_tables_let_the_server_drop_its_log_and_a_slot_that_holds_too_much_shows(new_app):
    app = with_two_tables(new_app("postgres", "sqlite", changes="log", exclude=["busy"], max_log_size="1MB"))
    app.sql("create table busy as select generate_series(1, 100000)")
    [(written,)] = app.sql("select pg_current_wal_lsn()::text")
    assert app.project.json("status")[0]["health"] == "log_held"
    for _ in range(3):
        app.sql("checkpoint")
        assert app.run() == {}
    assert app.sql(f"select restart_lsn >= '{written}' {SLOT}") == [(True,)]
    assert app.project.json("status")[0]["health"] == "ok"


def test_a_table_with_no_replica_identity_is_never_published(slotted):
    slotted.sql(
        "create table keyless (v int)",
        "create table blind (id int primary key)",
        "alter table blind replica identity nothing",
        "create table deferring (id int primary key deferrable)",
        "create unlogged table fleeting (id int primary key)",
        "alter table b drop constraint b_pkey",
    )
    tables = ["keyless", "blind", "deferring", "fleeting", "b"]
    for statement in ("insert into {} values (7)", "delete from {}"):
        slotted.sql(*map(statement.format, tables))
        slotted.run()
        slotted.assert_copied(*tables)
    assert slotted.sql("select tablename from pg_publication_tables") == [("a",)]


def test_partitions_are_one_table(slotted):
    slotted.configure(exclude="t2").sql(
        "create table t (id int, part int, v text, primary key (id, part)) partition by list (part)",
        "create table t1 partition of t for values in (1)",
        "create table t2 (v text, part int not null, id int not null)",
        "insert into t values (1, 1, 'a'), (2, 1, 'b')",
        "insert into t2 values ('c', 2, 3)",
    )
    for statement, read in {
        "alter table t attach partition t2 for values in (2)": 3,
        "update t set part = 2 where id = 1": 2,
        "truncate t1": 2,
        "alter table t detach partition t2": 0,
    }.items():
        slotted.run()
        slotted.sql(statement)
        assert slotted.run()["t"].get("read", 0) == read
        slotted.assert_copied("t")


@pytest.mark.parametrize(
    ("kind", "key", "first", "second"),
    [
        ("postgres", "numeric", "1.0", "1.00"),
        ("postgres", "timestamptz", "'2020-01-01 00:00:00.5+02'", "'2020-01-02'"),
        ("postgres", "char(5)", "'a''%s'", "''"),
        ("postgres", "bytea", "'\\x00'", "'\\x5c'"),
        ("postgres", "boolean", "true", "false"),
        ("mysql", "varchar(9)", "'abc'", "'ABC'"),
        ("mysql", "varchar(9) charset latin1", "'é€'", "'%s'''"),
        ("mysql", "char(70)", "'😀'", "''"),
        ("mysql", "bigint unsigned", str(2**64 - 1), str(2**64 - 2)),
        ("mysql", "mediumint", "-5", "0"),
        ("mysql", "binary(4)", "x'ff'", "x'00ff0000'"),
        ("mysql", "decimal(30,4)", "-1.5", "12345678901234567890.0001"),
        ("mysql", "datetime(3)", "'2020-01-01 00:00:00.5'", "'2020-01-01'"),
        ("mysql", "timestamp", "'2020-01-01 00:00:00'", "'2020-01-02'"),
        ("mysql", "date", "'2020-01-01'", "'2020-01-02'"),
    ],
)
def test_a_key_of_any_type_is_found_again(new_app, kind, key, first, second):
    app = new_app(kind, changes="log")
    app.sql(f"create table t (v text, id {key}, n int, primary key (n, id))")
    app.sql(*(f"insert into t values ('x', {second}, {number})" for number in range(5, 9)))
    app.run()
    for statement, read in {
        f"insert into t values ('é', {first}, 1)": 1,
        f"update t set id = {second} where n = 1": 2,
        "delete from t where n = 1": 1,
    }.items():
        app.sql(statement)
        assert app.run()["t"]["read"] == read
        app.assert_copied("t")


def test_what_mysql_does_not_log_as_rows_is_read_whole(new_app):
    app = with_two_tables(new_app("mysql", changes="log"))
    app.sql(
        "create table child (id int primary key, a int, foreign key (a) references a (id) on delete cascade)"
    )
    app.sql("create table other (id int primary key, b int, foreign key (b) references b (id))")
    app.sql("insert into child values (1, 1)")
    for statements in (
        [
            "set binlog_row_image = minimal",
            "update b set v = 'y' where id = 1",
            "update b set id = 7 where id = 2",
        ],
        ["delete from a where id = 1"],
        ["set binlog_format = statement", "update a set v = 'z'", "set binlog_format = row"],
    ):
        app.run()
        app.sql(*statements)
        app.run()
        app.assert_copied("a", "b", "child")
    assert (
        "app.child: read whole, since a foreign key cascades" in app.warnings
        and "app.other" not in app.warnings
    )


def advice(app):
    """The statements that `check` asks for."""
    output = app.project.cli("check").stdout
    return re.findall(
        r"(?:ALTER|GRANT|CREATE PUB|SET GLOBAL)\w* .*?(?=, (?:and|or) | and ALTER|\.\s)", output
    )


def test_check_names_what_postgresql_lacks_and_its_advice_works(new_project):
    with postgres_server("fsync=off") as server:
        app = Application(new_project("sqlite"), server, changes="log")
        app.sql(
            "create role reader login password 'word'",
            "create table t (id int primary key)",
            "grant select on t to reader",
        )
        app.configure(url=f"postgresql://reader:word@127.0.0.1:{server.port}/{app.name}")
        level, role, _, publication = advice(app)
        assert "wal_level is replica" in app.project.run_all().databases["app"].error
        app.sql(level, role, publication)
        app.close()
        server.stop()
        server.start()
        app.connection = app.connect()
        app.sql(*advice(app), "insert into t values (1)")
        app.run()
        app.sql("insert into t values (2)")
        assert (advice(app), app.run()) == ([], {"t": {"read": 1, "inserted": 1}})
        app.close()


def test_check_names_what_mariadb_lacks_and_its_advice_works(new_project):
    with mariadb_server("--log-bin=binlog") as port:
        app = Application(new_project("sqlite"), port, changes="log")
        app.sql(
            "create user reader@'127.0.0.1' identified by 'word'",
            f"grant select on {app.name}.* to reader@'127.0.0.1'",
        )
        app.configure(url=f"mysql://reader:word@127.0.0.1:{port}/{app.name}").sql(
            "create table t (id int primary key)"
        )
        statements = advice(app)
        assert len(statements) == 2
        app.sql(*statements, "set binlog_format = row", "insert into t values (1)")
        app.run()
        app.sql("insert into t values (2)")
        assert (advice(app), app.run()) == ([], {"t": {"read": 1, "inserted": 1}})
        app.close()


def test_a_superusers_publication_does_not_stop_the_applications_writes_unseen(new_app):
    app = new_app("postgres", changes="log")
    app.sql(
        f"create role {app.name} login replication password 'word'",
        "create table a (id int primary key)",
        "create table b (id int primary key)",
        "create table heir () inherits (a)",
        f"grant select on a, b, heir to {app.name}",
    )
    app.configure(url=f"postgresql://{app.name}:word@127.0.0.1:{app.server.port}/{app.name}")
    app.sql(advice(app)[-1])
    app.sql(*advice(app), "delete from a", "alter table b drop constraint b_pkey")
    app.run()
    assert "refuses updates and deletes in public.b" in app.warnings
    app.sql(*advice(app), "delete from b")
    assert "run DROP PUBLICATION" in app.project.cli("drop-slot", "--source", "app").output
