"""Taking over a table that a team has already."""

import json
from decimal import Decimal

import pytest

from tests.project import UPSTREAM, counts


def adopt(project, *arguments, exit_code=0):
    return project.json("adopt", *arguments, exit_code=exit_code)["sources"]["feed"]


def table(project, columns="id, name"):
    return project.sql(f"select {columns} from t order by 1")


@pytest.fixture
def shop(project):
    for statement in (
        "create table t (id integer primary key, name varchar(5) not null, price numeric(6,2), "
        "updated_at timestamp, note text default 'new')",
        "insert into t values (1, 'Ann', 1.5, '2024-01-01 10:00:00', 'mine'), (2, 'Bob', null, '2024-01-02 10:00:00', 'too')",
        "create view names as select id, name from t",
        "create index by_name on t (name)",
    ):
        project.sql(statement)
    return project.configure(key="id")


HEADER = "ID,Name,Price,Updated At\n"
AGAIN = HEADER + "1,Ann,1.50,2024-01-01T10:00:00Z\n2,Bob,,2024-01-02 10:00\n"


def test_a_run_advises_adopt_and_then_rows_that_come_again_are_unchanged(shop):
    message = shop.refusal(AGAIN)
    assert ("etl-pipeline adopt" in message, "Drop" in message) == (True, False)
    assert (adopt(shop)["status"], adopt(shop)["rows"]) == ("adopted", 2)
    result = shop.run()
    assert (counts(result), result.all_warnings, result.batches[0].drift) == (
        {"read": 2, "unchanged": 2},
        [],
        [],
    )
    assert table(shop, "id, _row_hash, _pipeline_run_id") == [(1, None, None), (2, None, None)]


def test_loads_and_undos_leave_the_users_columns_views_and_indexes(shop):
    adopt(shop)
    before = table(shop, "*")
    result = shop.load(HEADER + "2,Rob,2,2024-01-03 10:00\n3,Cy,3,2024-01-03 11:00\n")
    assert counts(result) == {"read": 2, "inserted": 1, "updated": 1}
    assert table(shop, "id, note") == [(1, "mine"), (2, "too"), (3, "new")]
    assert table(shop, "id, updated_at")[2] == (3, "2024-01-03 11:00:00")
    assert shop.sql("select name from names order by id") == [("Ann",), ("Rob",), ("Cy",)]
    shop.undo(result)
    assert table(shop, "*") == before
    shop.sql("drop index by_name")


def test_a_dry_run_changes_nothing(shop):
    found = adopt(shop.configure(incremental="updated_at"), "--dry-run")
    assert (found["watermark"], "_row_hash" in found["notes"][1]) == ("2024-01-02T10:00:00+00:00", True)
    assert "_row_hash" not in shop.columns()
    assert "has no record of it" in shop.refusal(AGAIN)


def test_an_older_version_does_not_overwrite_an_adopted_row(shop):
    adopt(shop.configure(order_by="updated_at"))
    result = shop.load(HEADER + "1,Old,1,2024-01-01 09:59:59\n2,New,1,2024-01-02 10:00:01\n")
    assert (counts(result), table(shop)) == (
        {"read": 2, "updated": 1, "superseded": 1},
        [(1, "Ann"), (2, "New")],
    )


@pytest.mark.parametrize(
    ("settings", "arguments", "mark"),
    [
        ({}, [], "2024-01-02T10:00:00+00:00"),
        ({"initial": "2024-01-02"}, [], "2024-01-02T00:00:00+00:00"),
        ({"initial": "2023-01-01"}, ["--mark", "2024-01-02T03:00:00+02:00"], "2024-01-02T01:00:00+00:00"),
    ],
)
def test_where_the_mark_comes_from(shop, settings, arguments, mark):
    shop.sql("insert into t values (9, 'Zed', 1, '2062-01-01 00:00:00', null)")
    assert (
        adopt(shop.configure(incremental={"column": "updated_at", **settings}), *arguments)["watermark"]
        == mark
    )
    assert counts(shop.load(AGAIN)) == {"read": 2, "behind_mark": 1, "unchanged": 1}
    assert "never goes back" in adopt(shop, "--mark", "2020-01-01", exit_code=1)["error"]


@pytest.mark.parametrize(
    ("mark", "words"), [("7", "is of type timestamp"), ("soon", "not a mark"), ("2999-01-01", "future")]
)
def test_a_wrong_mark_adopts_nothing(shop, mark, words):
    assert words in adopt(shop.configure(incremental="updated_at"), "--mark", mark, exit_code=2)["error"]
    assert "_row_hash" not in shop.columns()


@pytest.mark.parametrize(
    ("rows", "settings", "words"),
    [
        ("(1, 'a'), (1, 'b')", {}, "is not unique in t, where these repeat: 1"),
        ("(null, 'a')", {}, "t has 1 row with a null in the key"),
        ("(1, 'a')", {"key": "idd"}, 'has no column idd. Did you mean "id"?'),
        ("(1, 'a')", {"columns": {"name": "integer"}}, "Declare it as text"),
        ("(1, 'a')", {"columns": {"name": {"mask": "redact"}}}, "no masks"),
        ("(1, 'a')", {"mode": "history"}, "cannot be adopted"),
        ("(1, 'a')", {"incremental": "name"}, "must be an integer"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(project, rows, settings, words):
    project.sql("create table t (id integer, name text)")
    project.sql(f"insert into t values {rows}")
    assert words in adopt(project.configure(**{"key": "id"} | settings), exit_code=1)["error"]
    assert project.columns() == ["id", "name"]


def test_a_key_with_no_index_gets_one(project):
    project.sql("create table t as select 1 as id, cast('a' as text) as name")
    assert "unique index on (id)" in adopt(project.configure(key="id"))["notes"][-1]
    project.undo(project.load("id,name\n1,b\n"))
    assert table(project) == [(1, "a")]


def test_removing_adopted_rows_needs_force_and_can_be_undone(shop):
    adopt(shop)
    before = table(shop, "*")
    shop.put("1.csv", HEADER + "3,Cy,3,2024-01-03 11:00\n")
    assert "2 rows that t had when it was adopted" in shop.run(full_refresh=True).error
    forced = shop.run(force=True)
    assert (table(shop), shop.sql("select name from names")) == ([(3, "Cy")], [("Cy",)])
    shop.undo(forced)
    assert table(shop, "*") == before


def test_a_snapshot_needs_force_once(shop):
    adopt(shop.configure(key=[], path="in/all.csv"))
    assert "--force" in shop.refusal(AGAIN, "all.csv")
    assert shop.run(force=True).error is None
    assert shop.load(HEADER + "3,Cy,3,\n", "all.csv").removed == 2


def test_with_no_key_or_cursor_the_user_says_which_files_have_loaded(project):
    project.sql("create table t as select 1 as id")
    project.put("jan.csv", "id\n1\n")
    project.put("feb.csv", "id\n2\n")
    assert "--loaded GLOB" in adopt(project, exit_code=2)["error"]
    assert "matches no file" in adopt(project, "--loaded", "mar.csv", exit_code=2)["error"]
    assert adopt(project, "--loaded", "j*.csv")["loaded_files"] == ["in/jan.csv"]
    assert (project.run().skipped_files, table(project, "id")) == (1, [(1,), (2,)])
    assert "cannot be told from" in project.refusal("id\n3\n", "jan.csv", on_changed_file="replace")


@pytest.mark.parametrize("settings", [{}, {"key": "id", "mode": "insert"}])
def test_rows_at_the_mark_are_not_added_twice(project, settings):
    project.sql("create table t (id integer, at integer, body text)")
    project.sql("insert into t values (1, 1, 'a'), (2, 5, null)")
    project.upstream(
        "create table events (id int, at int, body text); insert into events values (1, 1, 'a'), (2, 5, null), (3, 5, 'c')"
    )
    adopt(project.configure(**UPSTREAM, **settings, incremental="at"))
    assert counts(project.run()) == {"read": 2, "inserted": 1, "unchanged": 1}


def test_distinct_rows_are_compared_with_the_adopted_ones(project):
    project.sql("create table t as select 1 as id, cast(null as text) as name")
    adopt(project.with_sections(deduplication={"feed": {"method": "distinct"}}), "--none-loaded")
    assert counts(project.load("id,name\n1,\n1,b\n")) == {"read": 2, "inserted": 1, "superseded": 1}


def test_a_new_column_is_added_and_a_deleted_row_is_marked(shop):
    adopt(shop.configure(deletes={"column": "gone"}))
    shop.load("id,name,gone,weight\n1,,true,\n3,Cy,,1.5\n")
    shop.load("id,name,gone,weight\n4,Di,,2.5\n5,,,1\n")
    assert shop.sql("select id, weight from t where _deleted_at is null order by 1") == [
        (2, None),
        (3, 1.5),
        (4, 2.5),
    ]
    assert shop.codes() == [(3, "MISSING_VALUE")]


@pytest.mark.parametrize(
    ("kind", "fits", "misfit"),
    [
        ("varchar(3)", "äöü", "abcd"),
        ("char(3)", "ab", "abcd"),
        ("smallint", "32767", "32768"),
        ("integer", "-2147483648", "1.5"),
        ("numeric(4,2)", "99.99", "1.005"),
        ("numeric(4,2)", "1.50", "100"),
        ("numeric", "1.125", "1e40"),
        ("money", "12.34", "1.005"),
        ("real", "0.1", "16777217"),
        ("timestamp(0)", "2024-01-01 10:00:00", "2024-01-01 10:00:00.5"),
        ("date", "2024-01-01", "2024-01-01 10:00:00"),
        ("time(0)", "10:00:00", "10:00:00.5"),
        ("uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0eebc99"),
        ("mood", "good", "odd"),
        ("code", "abc", "abcd"),
        ("json", "[1,  2]", "[1"),
    ],
)
def test_a_value_that_the_tables_type_would_change_is_a_reject(new_project, kind, fits, misfit):
    project = new_project("postgresql").configure(key="id", delimiter=";", decimal_mark=".")
    project.sql("create type mood as enum ('good'); create domain code as varchar(3)")
    project.sql(f"create table t (id int primary key, v {kind}); insert into t values (1, '{fits}')")
    types = "select format_type(atttypid, atttypmod) from pg_attribute where attrelid = 't'::regclass and attname = 'v'"
    before = project.sql(types)
    adopt(project)
    result = project.load(f"id;v\n1;{fits}\n2;{fits}\n3;{misfit}\n")
    assert (counts(result), project.codes()) == (
        {"read": 3, "unchanged": 1, "inserted": 1, "quarantined": 1},
        [(4, "BAD_TYPE")],
    )
    assert (len(set(project.sql("select replace(cast(v as text), ' ', '') from t"))), project.sql(types)) == (
        1,
        before,
    )


def test_a_reject_loads_once_the_user_has_widened_the_column(new_project):
    project = new_project("postgresql").configure(key="id", columns={"price": "decimal(18,3)"})
    project.sql(
        "create table t (id int generated always as identity primary key, name varchar(3), price numeric(6,2))"
    )
    adopt(project)
    project.load("id,name,price\n1,abc,1\n2,abcd,1\n3,abc,1.125\n4,d,2\n5,e,2\n")
    assert (
        project.messages()[0]
        == '"abcd" does not fit the table\'s character varying(3), and nothing is cut or rounded'
    )
    project.sql("alter table t alter name type varchar(9), alter price type numeric(9,3)")
    assert (project.replay()["inserted"], table(project, "id, price")[2]) == (2, (3, Decimal("1.125")))


def test_a_uuid_key_in_any_spelling_with_deletes_and_grants(new_project):
    one, two = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    project = new_project("postgresql").configure(key="id", deletes={"column": "gone", "action": "hard"})
    project.sql("create table t (id uuid primary key, n int, tags text[]); grant select on t to public")
    project.sql(f"insert into t values ('{one}', 1, '{{a}}')")
    adopt(project)
    first = project.load(
        f"id,n,tags,gone\n{one.upper()},2,{{a}},\n{one},3,{{b}},\n{two},x,,\nbad,1,,\n{one},4,{{b}},\n"
    )
    assert counts(first) == {"read": 5, "updated": 1, "superseded": 2, "quarantined": 2}
    second = project.load(f"id,n,tags,gone\n{one},,,true\n{two.upper()},1,,\n")
    assert (second.resolved, table(project, "cast(id as text), n")) == (1, [(two, 1)])
    assert project.sql("select has_table_privilege('public', 't', 'select')") == [(True,)]


@pytest.mark.parametrize("spelling", ["2024-01-02T{}Z", "2024-01-02T{}", "2024-01-02 {}+00:00"])
def test_times_that_sqlite_keeps_as_text_keep_their_spelling(local, spelling):
    local.sql("create table t (id integer primary key, at text)")
    local.sql(
        f"insert into t values (1, '{spelling.format('10:00:00')}'), (2, '{spelling.format('10:00:00')}')"
    )
    assert adopt(local.configure(key="id", incremental="at"))["watermark"] == "2024-01-02T10:00:00+00:00"
    assert counts(local.load("id,at\n1,2024-01-02 10:00\n2,2024-01-02 11:00\n")) == {
        "read": 2,
        "unchanged": 1,
        "updated": 1,
    }
    assert table(local, "id, at")[1] == (2, spelling.format("11:00:00"))


def test_times_in_mixed_spellings_cannot_order_rows(local):
    local.sql("create table t (id integer primary key, at text)")
    local.sql("insert into t values (1, '2024-01-02 10:00:00'), (2, '2024-01-02T09:00:00')")
    assert "1 value of t.at" in adopt(local.configure(key="id", order_by="at"), exit_code=1)["error"]


def test_a_table_of_ours_whose_ledger_is_lost(project):
    project.load("id,n\n1,1\n2,2\n", key="id")
    for name in ("schema_versions", "pipeline_runs", "pipeline_batches", "pipeline_files"):
        project.sql(f"delete from {name}")
    adopt(project)
    assert counts(project.run()) == {"read": 2, "unchanged": 2}


def test_a_renamed_file_gets_its_tables_and_records_back(project):
    project.configure(lake="lake", on_changed_file="replace").with_sections(
        transforms=[{"name": "copy", "sql": "select id from t"}]
    )
    project.load("id\n1\n", "a.csv", columns={"id": "integer"})
    last = project.load("id\n2\n3\nx\n", "a.csv")
    old, project.file = project.file, project.file.with_name("renamed.yaml")
    message = project.configure().run().error
    assert ("run etl-pipeline adopt" in message, "pipeline.name" in message, "Drop" in message) == (
        True,
        True,
        False,
    )
    assert "test.yaml still has" in adopt(project, exit_code=1)["error"]
    old.unlink()
    assert adopt(project, "--dry-run")["status"] == "recovered"
    assert [each["status"] for each in project.json("adopt")["sources"].values()] == [
        "recovered",
        "recovered",
    ]
    assert (project.run_all().status, project.run().skipped_files, project.states()) == (
        "succeeded",
        1,
        ["quarantined"],
    )
    assert (project.undo(last)["warnings"], project.sql("select id from copy")) == ([], [(1,)])
    assert len(list(project.root.glob("lake/processed/**/*.parquet"))) == 1


def test_what_adopt_prints(shop):
    assert shop.cli("adopt", "--dry-run").stdout.startswith("feed: would adopt t, with 2 rows (dry run")
    done = shop.with_sections({"other": {"type": "csv", "path": "x.csv"}}).cli("adopt")
    assert done.stdout.splitlines()[0] == "feed: adopted t, with 2 rows"
    assert "other: skipped stg_other\n" in done.stdout and "has no such table." in done.stdout
    assert json.loads(shop.cli("status", "--json").stdout)[0]["health"] == "new"
    assert shop.cli("check").exit_code == 0


def test_an_undone_refresh_gives_the_users_own_columns_back(project):
    project.sql(
        f"create table t (number {'serial' if project.url else 'integer'} primary key, id int, name text, note text)"
    )
    project.sql("insert into t (id, name, note) values (1, 'a', 'mine'), (2, 'b', 'too')")
    adopt(project.configure(key="id"))
    project.load("id,name\n2,y\n1,x\n")
    before = table(project, "*")
    assert "has in note" in project.run(full_refresh=True).error
    project.undo(project.run(force=True))
    assert table(project, "*") == before


def test_a_timezone_for_times_that_have_none_is_refused(shop):
    shop.configure(columns={"updated_at": {"type": "timestamp", "timezone": "Europe/Berlin"}})
    assert "leave timezone out" in adopt(shop, exit_code=1)["error"]


def test_triggers_find_their_tables_and_may_not_change_the_version(new_project):
    project = new_project("postgresql")
    project.target["schema"] = "raw"
    project.sql("""
        create schema raw; create table audit (id int);
        create table raw.t (id int primary key deferrable, at timestamptz);
        create function note() returns trigger language plpgsql as 'begin insert into audit values (new.id); return new; end';
        create function touch() returns trigger language plpgsql as 'begin new.at = now(); return new; end';
        create trigger note after insert or update on raw.t for each row execute function note()
    """)
    adopt(project.configure(key="id", order_by="at"))
    project.load("id,at\n1,2024-01-01\n")
    project.undo(project.load("id,at\n1,2024-01-02\n"))
    assert project.sql("select count(*) from audit") == [(3,)]
    project.sql("create trigger touch before update on raw.t for each row execute function touch()")
    assert "has changed at" in project.refusal("id,at\n1,2024-01-03\n")


def test_white_space_that_the_old_job_kept_doubles_no_row(project):
    project.sql("create table t (at integer, name text)")
    project.sql("insert into t values (1, 'a '), (1, '')")
    adopt(project.configure(incremental="at", cleaning={"trim": True}))
    assert counts(project.load("at,name\n1,a \n1,\n")) == {"read": 2, "unchanged": 2}


def test_sqlites_numeric_rounds_nothing(local):
    local.sql("create table t (id numeric primary key)")
    adopt(local.configure(key="id"))
    assert counts(local.load("id\n1.5\n7\n12345678901234567\n")) == {
        "read": 3,
        "inserted": 2,
        "quarantined": 1,
    }


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("create view t as select 1 as id", "is a view"),
        ("create table t (id int, at date) partition by range (at)", "is partitioned"),
    ],
)
def test_a_dry_run_refuses_what_cannot_be_adopted(new_project, statement, words):
    (project := new_project("postgresql").configure(key="id")).sql(statement)
    assert words in adopt(project, "--dry-run", exit_code=1)["error"]


def test_the_advice_about_a_generated_column_works(new_project):
    project = new_project("postgresql").configure(key="id")
    project.sql("create table t (id int primary key, twice int generated always as (id * 2) stored)")
    adopt(project)
    assert "new_columns: ignore" in project.refusal("id,twice\n1,2\n")
    assert project.configure(new_columns="ignore").run().counts.inserted == 1


def test_a_table_is_not_taken_from_a_file_that_cannot_be_read(local):
    local.load("id\n1\n")
    local.file.write_text("sources: [")
    local.file = local.file.with_name("other.yaml")
    assert "test.yaml may still load t" in adopt(local.configure(), exit_code=1)["error"]


def test_a_full_refresh_names_every_loss_at_once(shop):
    shop.sql("alter table t add column owner text")
    shop.put("1.csv", AGAIN)
    notes = adopt(shop.configure(order_by="updated_at"))["notes"]
    assert "updated_at has no time zone" in notes[-1]
    error = shop.run(full_refresh=True).error
    assert "remove 2 rows" in error and "has in note, owner" in error
