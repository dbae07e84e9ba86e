"""`verify` compares a source with its table by value, and `--repair` mends the differences."""

import pytest

from etl_pipeline.operations import verify as step
from tests.project import UPSTREAM

POSITIVE = [{"type": "expect_column_values_to_be_between", "column": "n", "min_value": 0}]
BY_HAND = [
    "update t set v = 'edited' where id = 1",
    "delete from t where id = 2",
    "insert into t (id, v) values (9, 'mine')",
]


def verified(project, *flags, exit_code=0, name="feed"):
    return project.json("verify", *flags, exit_code=exit_code)["sources"][name]


def named(found):
    return {
        kind: [each["key"].get("id") or each["line"] for each in rows] for kind, rows in found["rows"].items()
    }


def ledger(project):
    return [
        project.sql(f"select * from pipeline_{each} order by 1, 2, 3")
        for each in ("runs", "batches", "files", "rejects")
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"mode": "insert"},
        {"mode": "replace"},
        {"deletes": {"absent": True}},
        {"deletes": {"column": "v", "action": "hard"}},
    ],
)
def test_edits_by_hand_are_named_and_repaired_and_that_can_be_undone(project, settings):
    project.load("id,v,n\n1,a,1\n2,b,\n3,c,3\n", key="id", **settings)
    loaded = project.rows(order="id")
    assert verified(project)["status"] == "equal"
    for statement in BY_HAND:
        project.sql(statement)
    edited, before = project.rows(order="id"), ledger(project)
    found = verified(project, exit_code=1)
    assert (named(found), found["rows"]["different"][0]["columns"]) == (
        {"missing": ["2"], "extra": ["9"], "different": ["1"]},
        ["v"],
    )
    assert (project.rows(order="id"), ledger(project)) == (edited, before)
    assert "different: id=1, in v" in project.cli("verify").stdout

    repaired = verified(project, "--repair")
    assert [repaired["runs"][0][each] for each in ("inserted", "updated", "unchanged", "removed")] == [
        1,
        1,
        1,
        1,
    ]
    assert (project.rows(order="id")[:3], verified(project)["status"]) == (loaded, "equal")
    project.json("undo", repaired["run_id"])
    assert project.rows(order="id") == edited


def test_rows_with_no_key_are_counted_by_value(project):
    project.load("id,v\n1,a\n1,a\n2,b\n2,b\n")
    project.load("id,v\n1,a\n3,c\n")
    loaded = project.rows(order="id")
    project.sql("delete from t where id = 2 and _source_line = 5")
    project.sql("insert into t (id, v) values (1, 'a')")
    project.sql("update t set v = null where id = 3")
    found = verified(project, exit_code=1)
    assert (found["missing"], found["extra"]) == (2, 2)
    assert (verified(project, "--repair")["status"], project.rows(order="id"), project.run().status) == (
        "repaired",
        loaded,
        "skipped",
    )


def test_the_quarantine_a_fix_and_an_erasure_are_no_differences(project, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a secret that is long enough to be one")
    project.load(
        "id,v,n\n1,a,1\n2,b,-1\n3,c,-1\n4,d,1\n5,e,-5\n",
        key="id",
        expect=POSITIVE,
        columns={"v": {"mask": "hash"}},
    )
    project.fix(project.rejects()[0]["id"], "n=2")
    project.json("erase", "--where", "id=4", "--yes")
    assert verified(project)["explained"] == {"quarantine": 2, "erasure": 1}
    project.configure(expect=[]).sql("delete from t where id = 2")
    states = project.states()
    assert named(verified(project, "--repair")) == {"missing": ["2"]}
    assert (project.rows("id, n", "id"), project.states()) == ([(1, 1), (2, 2)], states)


def test_rows_of_a_file_that_is_gone_or_that_were_adopted_are_set_apart(project):
    project.sql("create table t (id int primary key, v text)")
    project.sql("insert into t values (7, 'theirs')")
    project.configure(key="id").json("adopt")
    project.load("id,v\n1,old\n2,a\n", "1.csv")
    project.load("id,v\n1,new\n3,c\n", "2.csv")
    (project.root / "in" / "2.csv").unlink()
    assert verified(project, "--repair")["explained"] == {"adoption": 1, "gone_files": 2}


def test_a_file_that_has_not_loaded_is_a_difference_which_an_ordinary_run_mends(project):
    project.load("id,v\n1,a\n", columns={"id": "integer"})
    project.put("2.csv", "id,v\n2,b\nx,c\n")
    assert "have not loaded yet: in/2.csv" in verified(project, exit_code=1)["warnings"][0]
    assert (verified(project, "--repair")["status"], project.codes(), project.run().status) == (
        "repaired",
        [(3, "BAD_TYPE")],
        "skipped",
    )


def test_what_a_cursor_has_missed_is_found_and_the_mark_stays(project):
    project.upstream(
        "create table events (id int, at int, v text); insert into events values (1, 1, 'a'), (2, 2, 'b'), (3, 3, 'c')"
    )
    project.configure(**UPSTREAM, key="id", incremental="at").run()
    project.upstream(
        "update events set v = 'z' where id = 1; delete from events where id = 2; insert into events values (4, 0, 'd')"
    )
    assert named(verified(project, "--repair")) == {"missing": ["4"], "extra": ["2"], "different": ["1"]}
    assert (project.rows("id, v", "id"), project.run().watermark) == ([(1, "z"), (3, "c"), (4, "d")], "3")


def test_history_is_compared_by_its_current_rows_and_is_not_repaired(project):
    project.load("id,v\n1,a\n2,b\n", key="id", mode="history")
    project.load("id,v\n1,c\n")
    assert verified(project)["status"] == "equal"
    project.sql("update t set v = 'edited' where id = 2")
    assert "would rewrite history" in verified(project, "--repair", exit_code=1)["error"]


def test_a_repair_that_would_delete_most_rows_meets_the_gate(project):
    project.upstream(
        "create table events (id int); insert into events values " + ", ".join(f"({n})" for n in range(30))
    )
    project.configure(**UPSTREAM, key="id").run()
    project.upstream("delete from events where id > 0")
    assert "max_delete_rate" in verified(project, "--repair", exit_code=1)["error"]
    assert (verified(project, "--repair", "--ignore-gates")["extra"], project.values("id")) == (29, [0])


def test_a_repaired_copy_goes_on_following_the_log(logged):
    logged.project.sql("update app_a set v = 'edited' where id = 1")
    assert [each["status"] for each in logged.project.json("verify", "--repair")["sources"].values()] == [
        "repaired",
        "equal",
    ]
    logged.sql("delete from a where id = 2")
    assert logged.run() == {"a": {"read": 1, "deleted": 1}}
    logged.assert_copied("a")


def test_a_row_that_keeps_changing_is_no_lasting_difference(slotted, monkeypatch):
    compare = step._read_and_compare

    def while_it_changes(job):
        slotted.sql("update a set v = v || 'y' where id = 1")
        return compare(job)

    monkeypatch.setattr(step, "_read_and_compare", while_it_changes)
    assert verified(slotted.project, exit_code=1, name="app.a")["different"] == 1
    assert verified(slotted.project, "--live", name="app.a")["status"] == "equal"
    slotted.project.sql("delete from app_a where id = 3")
    assert verified(slotted.project, "--live", exit_code=1, name="app.a")["missing"] == 1


@pytest.mark.parametrize(("lost", "is_other_gone"), [("1", False), ("2", False), ("2", True)])
def test_a_row_with_no_key_comes_back_under_its_own_file(project, lost, is_other_gone):
    project.load("id,v\n1,a\n2,b\n", "1.csv", on_changed_file="replace")
    project.load("id,v\n1,a\n3,c\n", "2.csv")
    before = sorted(project.rows("v, _source_file"))
    if is_other_gone:
        (project.root / "in" / "1.csv").unlink()
    project.sql(f"delete from t where v = 'a' and _source_file = 'in/{lost}.csv'")
    assert (verified(project, "--repair")["missing"], sorted(project.rows("v, _source_file"))) == (1, before)


def test_a_snapshot_is_not_compared_with_an_older_one(local):
    local.load("id\n1\n", "2024-01-01.csv", path="in/{{ ds }}.csv", mode="replace")
    local.load("id\n2\n", "2024-01-02.csv")
    (local.root / "in" / "2024-01-02.csv").unlink()
    assert "its files are gone" in verified(local, "--repair", exit_code=1)["error"]
