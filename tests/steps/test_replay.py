import json

import pytest

from tests.project import UPSTREAM, counts

N = {"n": "integer"}
AT_LEAST_5 = {"type": "expect_column_values_to_be_between", "column": "n", "min_value": 5}
UNIQUE = {"type": "expect_column_values_to_be_unique", "column": "n"}


def history(project, reject_id=1):
    [(text,)] = project.sql(f"select cast(history as text) from pipeline_rejects where id = {reject_id}")
    return json.loads(text)


@pytest.mark.parametrize("mode", ["upsert", "insert", "history", "append", "replace"])
def test_a_fixed_row_loads_with_its_own_file_and_line(project, mode, monkeypatch):
    monkeypatch.setenv("LOGNAME", "on-call")
    project.load("id,n\n1,1\n2,two\n", columns=N, mode=mode, key=[] if mode == "append" else ["id"])
    assert project.fix(1, "N=2")["inserted"] == 1
    assert project.rows("id, n, _source_file, _source_line") == [(1, 1, "in/1.csv", 2), (2, 2, "in/1.csv", 3)]
    assert [(each["status"], each["raw"]) for each in project.rejects()] == [("resolved", "2,two")]
    assert [(each["action"], each.get("by")) for each in history(project)] == [
        ("load", None),
        ("edit", "on-call"),
        ("replay", "on-call"),
    ]
    assert project.run().status == "skipped"
    assert "is resolved" in project.cli("rejects", "fix", 1, "n=3").stderr


def test_a_replay_loads_what_a_changed_rule_allows_and_skips_rules_about_the_batch(project):
    size = {"type": "expect_table_row_count_to_equal", "value": 3}
    project.load("n\n5\n4\n1\n", expect=[AT_LEAST_5, size])
    project.configure(expect=[AT_LEAST_5 | {"min_value": 4}, size])
    result = project.replay()
    assert (result["read"], result["inserted"], result["quarantined"]) == (2, 1, 1)
    assert [(each["status"], each["attempts"]) for each in project.rejects()] == [
        ("resolved", 1),
        ("quarantined", 2),
    ]


def test_three_failures_condemn_and_only_a_person_tries_again(project):
    project.load("id,n\n1,1\n2,x\n", columns=N, key=["id"])
    assert project.fix(1, "n=y", exit_code=1)["quarantined"] == 1
    assert project.messages()[0].startswith('"y"')
    assert [project.replay()["quarantined"] for _ in range(3)] == [1, 1, 1]  # Nothing has changed.
    assert project.fix(1, "n=z", exit_code=1)["condemned"] == 1
    assert (project.codes(), project.rejects()[0]["attempts"]) == ([(3, "BAD_TYPE", "MAX_ATTEMPTS")], 3)
    assert project.json("rejects", "replay")["sources"] == {}
    assert project.fix(1, "n=2")["inserted"] == 1


@pytest.mark.parametrize(("later", "kept"), [("1,9,2\n", 9), ("1,9,1\n", 9), ("1,9,0\n", 7)])
def test_a_replay_never_overwrites_a_newer_row(project, later, kept):
    project.load(f"id,n,v\n2,1,1\nx,7,1\n{later}", columns={"id": "integer"}, key=["id"], order_by="v")
    project.fix(1, "id=1", "--on-conflict", "newer")
    assert project.sql("select n from t where id = 1") == [(kept,)]
    assert project.states() == ["resolved"]


def test_a_replay_reads_values_as_their_file_spelled_them(project):
    columns = {"day": "date", "price": "decimal(10,3)", "n": "integer"}
    project.load(
        "day;price;n\n25/05/2025;£1,5;1\n04/05/2025;£1,234;x\nsoon;£2;1\n25/05/2025;$3;1\n26/05/2025;£1;1\n",
        columns=columns,
    )
    project.fix(1, "n=1")
    project.fix(2, "day=2025-05-06")
    assert project.replay()["quarantined"] == 1
    assert project.values("day")[1:3] == ["2025-05-04", "2025-05-06"]
    assert float(project.values("price")[1]) == 1.234


def test_a_failure_across_rows_is_replayed_with_its_group(project):
    project.load("id,n\na,1\nb,1\nc,2\n", expect=[UNIQUE])
    project.fix(1, "id=A", exit_code=1)
    assert [(each["status"], each["attempts"]) for each in project.rejects()] == [
        ("quarantined", 2),
        ("quarantined", 1),
    ]
    project.fix(2, "n=2", exit_code=1)  # The row that loaded has that value.
    assert project.states() == ["resolved", "quarantined"]
    project.fix(2, "n=3")
    assert project.values("n") == [1, 3, 2]


def test_a_malformed_row_needs_all_its_values(project):
    project.load("id,n\n1,1\n2,2,extra\n")
    assert "could not be replayed. Fix each one first" in project.replay()["warnings"][0]
    assert "Missing: id" in project.cli("rejects", "fix", 1, "n=2").stderr
    project.fix(1, "id=2", "n=")
    assert project.rows() == [(1, 1), (2, None)]


@pytest.mark.parametrize("key", [["id"], []])
def test_a_mended_or_dismissed_row_does_not_come_back_with_the_next_window(project, key):
    project.upstream(
        "create table events (id integer, n text, at integer); insert into events values (1, '1', 1), (2, 'x', 1), (3, 'y', 1)"
    )
    project.configure(**UPSTREAM, columns=N, key=key, incremental="at").run()
    project.fix(1, "n=2")
    project.json("rejects", "dismiss", 2)
    project.upstream("insert into events values (4, '4', 2)")
    assert counts(project.run()) == {"read": 4, "inserted": 1, "unchanged": 3}
    assert (sorted(project.values("n")), project.states()) == ([1, 2, 4], ["resolved", "dismissed"])


def test_dismissing_by_reason_keeps_the_note(project):
    project.load("id,n\n1,x\n,2\n3,3\n", columns=N, key=["id"])
    assert project.cli("rejects", "dismiss").exit_code == 2
    assert project.json("rejects", "dismiss", "--reason", "bad_type", "--note", "test data") == {
        "dismissed": 1
    }
    assert (project.states(), history(project)[-1]["note"]) == (["dismissed", "quarantined"], "test data")
    assert project.json("status")[0]["open_rejects"] == 1


def test_orphans_load_once_their_parents_arrive_and_waiting_costs_no_attempt(project):
    parents = {name: {"type": "csv", "path": f"{name}.csv", "key": ["id"]} for name in "ab"}
    project.with_sections(parents).configure(columns={name: {"references": f"{name}.id"} for name in "ab"})

    def deliver(**ids):
        for name, values in ids.items():
            (project.root / f"{name}.csv").write_text("\n".join(["id", *values]))
        return project.run_all(sources=list(ids))

    deliver(a="1", b="1")
    project.load("a,b\n1,1\n2,1\n2,2\n9,1\n")
    for _ in range(3):
        assert project.run().adoptions == []
    assert deliver(a="12").sources["a"].adoptions[0].resolved == 1
    deliver(b="12")
    assert project.rows() == [(1, 1), (2, 1), (2, 2)]
    assert [(each["status"], each["attempts"]) for each in project.rejects()][2] == ("quarantined", 1)


def test_retention_drops_closed_rejects_and_never_an_open_one(project):
    project.load("n\n1\nx\ny\n", columns=N)
    project.json("rejects", "dismiss", 1)
    project.run()
    assert len(project.rejects()) == 2
    project.with_sections(retention={"rejects": "0s", "undo": "0s"}).run()
    assert project.states() == ["quarantined"]
    assert project.sql("select sum(rejects) from pipeline_reject_counts") == [(1,)]


def test_a_fix_rebuilds_the_transforms(local):
    local.with_sections(transforms=[{"name": "total", "sql": "select sum(n) as n from t"}]).load(
        "n\n1\nx\n", columns=N
    )
    local.fix(1, "n=2")
    assert local.sql("select n from total") == [(3,)]


def test_a_keyless_row_that_its_source_has_mended_is_not_doubled_by_a_fix(project):
    project.upstream(
        "create table events (n text, at integer); insert into events values ('1', 1), ('x', 1), ('y', 1)"
    )
    project.configure(**UPSTREAM, columns=N, incremental="at").run()
    project.upstream("update events set n = '2' where n = 'x'")
    project.run()
    assert (project.fix(1, "n=2")["unchanged"], project.fix(2, "n=1")["inserted"]) == (1, 1)


def test_a_full_refresh_says_that_it_takes_fixes_back(project):
    project.load("id,n\n1,1\n2,x\n", key="id", columns={"n": "integer"})
    project.fix(1, "n=2")
    for dry_run in (True, False):
        [warning] = project.run(full_refresh=True, dry_run=dry_run).all_warnings
        assert "takes back the fixes to 1 of the rows" in warning
    assert (project.values("n"), project.run(full_refresh=True).all_warnings) == ([1], [])


def test_a_fixed_keyless_row_is_not_doubled_when_its_original_passes(project):
    project.upstream("create table events (n integer, at integer); insert into events values (1, 1), (9, 1)")
    rule = {"type": "expect_column_values_to_be_between", "column": "n", "max_value": 5}
    project.configure(**UPSTREAM, incremental="at", expect=[rule]).run()
    project.fix(1, "n=2")
    project.upstream("insert into events values (3, 1)")
    assert counts(project.configure(expect=[]).run()) == {"read": 3, "inserted": 1, "unchanged": 2}
    assert sorted(project.values("n")) == [1, 2, 3]


def test_a_fixed_key_stays_for_as_long_as_its_original_is_in_the_snapshot(project):
    project.upstream("create table events (k text); insert into events values ('a'), ('B')")
    rule = {"type": "expect_column_values_to_match_regex", "column": "k", "regex": "^[A-Z]$"}
    project.configure(**UPSTREAM, key="k", deletes={"absent": True, "action": "hard"}, expect=[rule]).run()
    project.fix(1, "k=A")
    for change, keys in {
        "insert into events values ('C')": "ABC",
        "delete from events where k = 'a'": "BC",
    }.items():
        project.upstream(change)
        assert (project.run().status, sorted(project.values("k"))) == ("succeeded", list(keys))
