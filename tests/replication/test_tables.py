"""A whole database as one source."""

import shutil

import pytest

from etl_pipeline import load_pipeline
from etl_pipeline.model.errors import ConfigError

POSITIVE = [{"type": "expect_column_values_to_be_between", "column": "amount", "min_value": 0}]


def test_chinook_is_copied_from_five_lines(project, public_data):
    shutil.copy(public_data / "chinook" / "Chinook_Sqlite.sqlite", project.root / "chinook.db")
    target = f"target: {{url: '{project.url}'}}" if project.url else "target: {}"
    project.file.write_text(
        f"{target}\nsources:\n  chinook:\n    type: database\n    url: sqlite:///chinook.db\n"
    )
    printed = project.json("run")
    assert (len(printed["sources"]), sum(each["inserted"] for each in printed["sources"].values())) == (
        11,
        15_607,
    )
    [(invoices, total)] = project.sql("select count(*), sum(total) from chinook_invoice")
    assert (invoices, round(float(total), 2), printed["sources"]["chinook.invoice_line"]["read"]) == (
        412,
        2328.60,
        2240,
    )
    assert "Tables: 0 loaded, 11 with nothing new, 0 failed" in project.cli("run").stdout
    assert project.cli("verify").exit_code == 0


def test_rows_tables_and_columns_come_and_go(app):
    app.sql(
        "create table orders (id int primary key, note varchar(20), gone int)",
        "insert into orders values (1, 'a', 7), (2, 'b', 8), (3, '', 9)",
        "create table keyless (a int, b text)",
        "insert into keyless values (1, 'x'), (1, 'x')",
        "create table vacant (id int primary key, day date)",
    )
    assert app.run() == {
        "orders": {"read": 3, "inserted": 3},
        "keyless": {"read": 2, "inserted": 2},
        "vacant": {},
    }
    assert (app.run(), app.project.columns("app_vacant")[:2]) == ({}, ["id", "day"])

    app.sql("update orders set id = 4 where id = 1", "delete from orders where id = 2", "delete from keyless")
    app.sql("create table later (a int, b int, primary key (b, a))", "insert into later values (1, 2)")
    assert app.run().keys() == {"orders", "keyless", "later"}
    app.assert_copied("orders", "keyless", "later", "vacant")

    app.sql(
        "alter table orders add column added int default 5",
        "alter table orders drop column gone",
        "drop table later",
    )
    app.sql("update orders set note = 'c' where id = 3")
    app.run()
    app.assert_copied("orders")
    assert app.project.sql("select gone from app_orders order by id") == [(9,), (7,)]
    assert app.project.sql("select a from app_later") == [(1,)]
    assert "later has been dropped" in app.warnings and "no column matches gone" in app.warnings
    assert {each["source"]: each["health"] for each in app.project.json("status")}["app.later"] == "dropped"
    assert app.project.cli("verify").exit_code == 0


def test_a_table_may_lose_all_or_most_of_its_rows(app):
    app.sql(
        "create table t (id int primary key)",
        f"insert into t values {', '.join(f'({n})' for n in range(50))}",
    )
    app.run()
    for statement in ("delete from t where id > 2", "delete from t", "insert into t values (7)"):
        app.sql(statement)
        app.run()
        app.assert_copied("t")


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
@pytest.mark.parametrize("target", ["postgresql", "sqlite"])
def test_a_copy_follows_a_new_type_and_a_new_key(new_app, kind, target):
    app = new_app(kind, target, changes="log")
    app.sql(
        "create table t (id int not null, a int, b varchar(9))",
        "insert into t values (1, 1, 'word'), (2, 2, null)",
    )
    retype = "alter column a type" if kind == "postgres" else "modify a"
    for statements in (
        [],
        ["alter table t add primary key (id)"],
        [f"alter table t {retype} varchar(9)", "update t set a = 'text' where id = 1"],
        ["alter table t drop column b", "alter table t add column b int"],
        ["alter table t rename column id to number"],
    ):
        app.sql("select 1", *statements)
        app.run()
        app.assert_copied("t")


def test_each_table_has_its_own_rules_masks_and_quarantine(app, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a secret that is long enough to be one")
    app.configure(
        overrides={
            "Orders": {"expect": POSITIVE},
            "people": {"columns": {"email": {"mask": "redact"}}, "table": "folk"},
        }
    )
    app.sql(
        "create table orders (id int primary key, amount decimal(10,2))",
        "insert into orders values (1, 5), (2, -1), (3, -2)",
        "create table people (id int primary key, email text)",
        "insert into people values (1, 'ann@example.org')",
    )
    project = app.project
    assert app.run()["orders"] == {"read": 3, "inserted": 1, "quarantined": 2}
    assert project.sql("select email from folk") == [("[redacted]",)]
    first, _ = project.json("rejects", "list", "--source", "app")
    assert project.json("rejects", "fix", first["id"], "amount=1")["sources"]["app.orders"]["inserted"] == 1

    app.sql("delete from orders where id = 3", "update orders set amount = 6 where id = 1")
    app.run()
    assert (project.states(), project.sql("select id, amount from app_orders order by id")) == (
        ["resolved"] * 2,
        [(1, 6), (2, 1)],
    )
    assert project.json("erase", "--source", "app.orders", "--where", "id=1", "--yes")
    app.sql("update orders set amount = 7 where id = 1")
    app.run()
    assert project.sql("select id from app_orders") == [(2,)]
    assert project.cli("verify").exit_code == project.cli("preview").exit_code == 0


def test_one_bad_table_stops_no_other(app):
    for table in "abc":
        app.sql(f"create table {table} (v int)", f"insert into {table} values (1)")
    app.configure(overrides={"a": {"mode": "history"}, "b": {"expect": [{"type": "expect_nothing"}]}})
    printed = app.project.json("run", exit_code=1)
    assert [each["status"] for each in printed["sources"].values()] == ["failed", "failed", "succeeded"]
    assert (
        printed["sources"]["app.a"]["error"]
        == "sources.app.overrides.a.mode: history needs a key. Add key: [column]."
    )
    assert [each["health"] for each in app.project.json("status")] == ["ok", "failed", "failed", "ok"]


@pytest.mark.parametrize("changes", ["compare", "log"])
def test_a_copy_may_keep_deleted_rows_or_every_version(new_app, changes):
    app = new_app(
        "postgres", changes=changes, deletes={"action": "soft"}, overrides={"b": {"mode": "history"}}
    )
    key = "'00000000-0000-0000-0000-000000000001'"
    for table in "ab":
        app.sql(f"create table {table} (id uuid primary key, v inet)")
    for statement in (
        "insert into {} values ({}, null)",
        "delete from {}",
        "insert into {} values ({}, '10.0.0.1')",
        "delete from {}",
    ):
        app.sql(*(statement.format(table, key) for table in "ab"))
        assert app.run().keys() == {"a", "b"}
    assert app.project.sql("select host(v), _deleted_at is not null from app_a") == [("10.0.0.1", True)]
    assert app.project.sql("select host(v), _is_current from app_b order by _valid_from") == [
        (None, False),
        ("10.0.0.1", False),
    ]
    assert app.project.cli("verify").exit_code == 0


def test_tables_are_chosen_by_patterns_and_named_apart(new_app):
    app = new_app(
        "postgres", tables=["public.*", "sales.*", "custmers"], exclude=["audit_*"], table_prefix=""
    )
    app.sql("create schema sales", "create schema other", "create view a_view as select 1")
    for table in (
        '"Orders"',
        "orders",
        "sales.orders",
        "other.x",
        "audit_log",
        "customers",
        '"a ""b"" 100%"',
        "größe",
    ):
        app.sql(f'create table {table} ("%s" int primary key)', f"insert into {table} values (1)")
    app.sql("create table heir () inherits (customers)", "insert into heir values (2)")
    loaded = app.run()
    assert sorted(loaded) == ["a_b_100", "customers", "größe", "heir", "orders", "orders_2", "sales_orders"]
    assert loaded["customers"]["read"] == 1 and 'Did you mean "customers"' in app.warnings
    app.sql('drop table "Orders"', "insert into orders values (2)")
    assert app.run().keys() == {"orders_2"}
    assert app.run(sources=["app.heir"], full_refresh=True).keys() == {"heir"}


def test_a_target_in_the_same_database_is_not_copied(new_app):
    app = new_app("postgres")
    app.project.target = {"url": app.url}
    app.configure().sql("create table t (id int primary key)", "insert into t values (1)")
    assert (app.run().keys(), app.run(), app.result.sources.keys()) == ({"t"}, {}, {"app.t"})


def test_a_login_with_only_select_is_enough_and_row_security_is_loud(new_app):
    app = new_app("postgres")
    app.sql(
        f"create role {app.name} login password 'word'",
        "create table a (id int primary key)",
        "create table guarded (id int primary key)",
        "alter table guarded enable row level security",
        f"grant select on a, guarded to {app.name}",
    )
    app.configure(url=f"postgresql://{app.name}:word@127.0.0.1:{app.server.port}/{app.name}")
    a, guarded = app.project.run_all().runs
    assert (a.status, "row-level security" in guarded.error) == ("succeeded", True)


@pytest.mark.parametrize("is_renamed", [True, False])
def test_a_table_with_masks_does_not_load_in_clear_under_a_new_name(new_app, monkeypatch, is_renamed):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a secret that is long enough to be one")
    masks = {"columns": {"email": {"mask": "redact"}}}
    app = new_app("sqlite", overrides={"people": masks})
    app.sql("create table people (id int primary key, email text)", "insert into people values (1, 'a@b')")
    app.run()
    app.sql("alter table people rename to folk")
    error = app.project.run_all().databases["app"].error
    assert "may have been renamed" in error
    advised = (
        {"overrides": {"people": masks, "folk": masks}} if is_renamed else {"exclude": [error.split()[0]]}
    )
    app.configure(**advised).run()
    assert (app.project.sql("select email from app_folk") == [("a@b",)]) != is_renamed


def test_a_mask_for_a_table_that_is_misspelled_stops_the_run(new_app, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a secret that is long enough to be one")
    app = new_app("sqlite", overrides={"pepole": {"columns": {"email": {"mask": "hash"}}}})
    app.sql("create table people (email text)")
    done = app.project.cli("run")
    assert (done.exit_code, 'Did you mean "people"' in done.stdout) == (1, True)
    assert not app.project.sql("select 1 from pg_tables where tablename = 'app_people'")


def test_transforms_and_references_use_the_copies(new_app):
    app = new_app("sqlite", overrides={"a_child": {"columns": {"parent": {"references": "app_parent.id"}}}})
    app.project.sections = {
        "transforms": [{"name": "counted", "sql": "select count(*) as n from app_a_child"}]
    }
    app.configure().sql(
        "create table parent (id int primary key)",
        "create table a_child (id int primary key, parent int)",
        "insert into a_child values (1, 1)",
    )
    assert app.run()["a_child"]["quarantined"] == 1
    app.sql("insert into parent values (1)")
    app.run()
    assert app.project.sql("select n from counted") == [(1,)]


def test_add_drafts_the_source_and_keeps_the_password_out_of_the_file(new_app, monkeypatch):
    app = new_app("postgres")
    app.sql("create table t (id int primary key)", "create table keyless (a int)")
    app.project.file.unlink()
    done = app.project.cli("add", app.url, "--source", "app")
    assert (
        "s3cret" not in done.output + app.project.file.read_text()
        and "keyless" in app.project.file.read_text()
    )
    monkeypatch.setenv("APP_PASSWORD", "s3cret-pass")
    assert ("APP_PASSWORD" in done.stdout, app.run().keys()) == (True, {"t", "keyless"})


def test_a_table_that_exists_is_adopted(new_app):
    app = new_app("postgres", changes="log")
    app.sql("create table t (id int primary key, v text)", "insert into t values (1, 'a'), (2, 'b')")
    app.project.sql(
        "create table app_t (id int primary key, v text); insert into app_t values (1, 'a'), (3, 'c')"
    )
    assert app.project.json("adopt")["sources"]["app.t"]["rows"] == 2
    app.run()
    app.assert_copied("t")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"key": "id"}, "line 7: sources.app.key: is for one table"),
        (
            {"overrides": {"t": {"expcet": []}}},
            'line 9: sources.app.overrides.t.expcet: unknown key. Did you mean "expect"',
        ),
        ({"overrides": {"t": {"schedule": "@daily"}}}, "is for the whole database"),
        ({"overrides": {"t": {"suite": "absent"}}}, "overrides.t.suite: there is no"),
        ({"overrides": {"t": {"changes": "log"}}}, "must be compare"),
        ({"deletes": {"action": "gently"}}, "sources.app.deletes.action"),
        ({"mode": "append"}, "append needs incremental"),
    ],
)
def test_a_wrong_setting_is_named_with_no_database_at_hand(new_app, settings, message):
    with pytest.raises(ConfigError) as refusal:
        load_pipeline(new_app("sqlite", **settings).project.file)
    assert message in str(refusal.value)


def test_a_key_that_cannot_be_seen_whole_fails_the_table(new_app):
    app = new_app("mysql")
    app.sql(
        "create table t (a int, b int, v int, primary key (a, b))",
        "insert into t values (1, 1, 1), (1, 2, 2)",
        f"create user {app.name} identified by 'word'",
        f"grant select (a, v) on t to {app.name}",
    )
    app.configure(url=f"mysql://{app.name}:word@127.0.0.1:{app.server}/{app.name}")
    assert "SELECT command denied" in app.project.run_all().runs[0].error


def test_keys_that_differ_only_in_type_fail_the_table(new_app):
    app = new_app("sqlite")
    app.sql("create table t (k primary key, v text)", "insert into t values (1, 'a'), ('1', 'b')")
    assert "sources.app.overrides.t.key to []" in app.project.run_all().runs[0].error
    assert app.configure(overrides={"t": {"key": []}}).run() == {"t": {"read": 2, "inserted": 2}}


def test_other_settings_apply_to_a_table_that_has_not_changed(new_app):
    app = new_app("sqlite")
    app.sql("create table t (id int primary key)", "insert into t values (4)")
    app.run()
    app.configure(overrides={"t": {"columns": {"twice": {"type": "integer", "compute": "id * 2"}}}}).run()
    assert (app.project.sql("select twice from app_t"), app.run()) == ([(8,)], {})
