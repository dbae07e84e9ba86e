"""Other people use the target too: they empty, restore, alter, lock and publish its tables."""

import threading
import time
from contextlib import closing

import psycopg
import pytest

from etl_pipeline.model import limits

LEDGER = ["pipeline_runs", "pipeline_batches", "pipeline_files", "pipeline_watermarks"]
HISTORY = {"mode": "history", "key": "id"}


@pytest.fixture
def shared(new_project):
    return new_project("postgresql")


@pytest.mark.parametrize("settings", [{}, {"key": "id"}, HISTORY], ids=str)
def test_an_emptied_table_fails_the_run_until_a_full_refresh(project, settings):
    project.load("id,v\n1,1\n2,x\n", columns={"v": "integer"}, **settings)
    project.sql("delete from t")
    assert "The table t has been emptied" in project.run().error
    assert project.json("status")[0]["health"] == "failed"
    assert "has been emptied" in project.fix(1, "v=2", exit_code=1)["error"]
    assert (project.run(full_refresh=True).error, project.values("id")) == (None, [1])


def test_an_emptied_table_of_snapshots_is_loaded_again(project):
    project.load("id\n1\n", mode="replace")
    project.sql("delete from t")
    assert (project.run().status, project.values("id")) == ("succeeded", [1])


def test_a_table_that_our_own_deletes_or_undo_emptied_goes_on(project):
    project.undo(project.load("id,op\n9,\n", key="id", deletes={"column": "op", "action": "hard"}))
    project.load("id,op\n1,\n")
    project.load("id,op\n1,d\n")
    project.load("id,op\n2,\n")
    assert project.values("id") == [2]


@pytest.mark.parametrize("settings", [{}, {"key": "id"}, HISTORY], ids=str)
def test_a_ledger_that_is_older_than_its_table_fails_the_run(project, settings):
    project.load("id,v\n1,a\n", **settings)
    for table in LEDGER:
        project.sql(f"create table dump_of_{table} as select * from {table}")
    project.load("id,v\n1,b\n")
    project.load("id,v\n1,c\n")
    for table in LEDGER:
        project.sql(f"delete from {table}")
        project.sql(f"insert into {table} select * from dump_of_{table}")
    rows = project.rows()
    error = project.run().error
    assert "The ledger is older than the table t" in error
    assert project.rows() == rows
    if "drop the table" in error:
        project.sql("drop table t")
    assert (project.run(full_refresh=True).error, project.rows()) == (None, rows)


@pytest.mark.parametrize("settings", [{}, {"key": "id"}], ids=str)
def test_a_column_that_somebody_narrowed_rounds_nothing(shared, settings):
    shared.load("id,v\n1,1.5\n", columns={"v": "decimal(10,4)"}, **settings)
    shared.sql("alter table t alter column v type numeric(10,1)")
    shared.load("id,v\n2,2.5\n")
    assert 'line 2: v has "1.2345", which would be changed' in shared.refusal("id,v\n3,1.2345\n")
    shared.sql("alter table t alter column v type numeric(10,4)")
    assert (shared.run().error, list(map(str, shared.values("v")))) == (None, ["1.5000", "2.5000", "1.2345"])


def reading(project):
    """A session that has read the table, and holds it until it is closed."""
    connection = psycopg.connect(project.url)
    connection.execute("select * from t")
    return closing(connection)


def test_a_new_column_gives_up_on_a_table_that_stays_held(shared, monkeypatch):
    monkeypatch.setattr(limits, "LOCK_SECONDS", 1)
    shared.load("id\n1\n")
    with reading(shared):
        result = shared.try_load("id,v\n2,a\n")
    assert (result.is_transient, "other sessions have used it" in result.error) == (True, True)
    assert shared.run().status == "succeeded"


def test_readers_get_through_while_a_new_column_waits(shared):
    shared.load("id\n1\n")
    shared.put("2.csv", "id,v\n2,a\n")
    run = threading.Thread(target=shared.run)
    with reading(shared), closing(shared.connect()) as reader:
        run.start()
        while run.is_alive() and not reader.execute("select 1 from pg_locks where not granted").fetchone():
            time.sleep(0.01)
        reader.execute("set lock_timeout = '20s'")
        assert reader.execute("select count(*) from t").fetchone() == (1,)
    run.join()
    assert shared.values("v") == [None, "a"]


@pytest.mark.parametrize("settings", [{}, {"key": "id"}, HISTORY, {"mode": "replace"}], ids=str)
def test_a_dry_run_needs_no_lock_that_a_reader_holds(shared, monkeypatch, settings):
    monkeypatch.setattr(limits, "LOCK_SECONDS", 1)
    shared.load("id,a\n1,a\n", **settings)
    shared.put("2.csv", "id,a,v\n1,b,c\n")
    with reading(shared):
        assert shared.run(dry_run=True).status == "succeeded"
    assert shared.rows() == [(1, "a")]


def test_no_statement_waits_without_limit_for_a_locked_table(shared, monkeypatch):
    monkeypatch.setattr(limits, "LOCK_SECONDS", 1)
    shared.load("id,v\n1,a\n", key="id")
    with reading(shared) as holder:
        holder.execute("update t set v = 'theirs'")
        result = shared.try_load("id,v\n1,b\n")
    assert (result.is_transient, "Another session holds" in result.error) == (True, True)


@pytest.mark.parametrize("settings", [HISTORY, {"mode": "replace"}, {"on_changed_file": "replace"}], ids=str)
def test_a_published_table_with_no_primary_key_loads(shared, settings):
    shared.sql("create publication everything for all tables")
    shared.load("id,v\n1,a\n1,a\n", "a.csv", **settings)
    shared.undo(shared.load("id,v\n1,b\n", "a.csv"))
    shared.with_sections(retention={"undo": "0s", "rejects": "0s"})
    shared.load("id,v\n1,c\n", "a.csv")
    assert "c" in shared.values("v")
