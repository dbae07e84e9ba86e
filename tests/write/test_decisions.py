"""What was decided about a bad row holds when the row is read again, and for no other row."""

import pytest

from tests.project import counts

INTEGERS = {"id": "integer", "n": "integer"}
READ_AGAIN = [
    {"on_changed_file": "replace"},
    {"mode": "replace"},
    {"key": "id"},
    {"incremental": {"column": "id", "lookback": 9}},
    {"on_changed_file": "replace", "columns": {"id": "integer", "n": "integer", "who": {"mask": "hash"}}},
]


@pytest.mark.parametrize("settings", READ_AGAIN, ids=str)
@pytest.mark.parametrize("bad", ["2,two,b", "2,2,b,extra"], ids=["bad value", "malformed"])
def test_a_fix_holds_when_its_file_grows(project, monkeypatch, settings, bad):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a long secret for this test")
    project.load(f"id,n,who\n1,1,a\n{bad}\n", "a.csv", **{"columns": INTEGERS} | settings)
    project.fix(1, "id=2", "n=20", "who=b")
    assert project.load(f"id,n,who\n1,1,a\n{bad}\n3,3,c\n", "a.csv").counts.rejected == 0
    assert (project.rows("id, n", "id"), project.states()) == ([(1, 1), (2, 20), (3, 3)], ["resolved"])


def test_a_fix_is_read_as_its_own_file_spelled_numbers(local):
    local.load("id;n;price\n1;x;1,5\n", "a.csv", mode="replace", columns=INTEGERS | {"price": "decimal(9,2)"})
    local.fix(1, "n=7")
    local.load("id;n;price\n1;x;1,5\n2;2;2,5\n", "a.csv")
    assert local.rows("n, price") == [(7, 1.5), (2, 2.5)]


@pytest.mark.parametrize("settings", READ_AGAIN[:2], ids=str)
def test_a_dismissal_outlives_a_replacement_and_retention(project, settings):
    project.with_sections(retention={"undo": "0s", "rejects": "0s"})
    project.load("id,n\n1,1\n2,two\n", "a.csv", columns=INTEGERS, **settings)
    project.json("rejects", "dismiss", 1)
    assert counts(project.load("id,n\n1,1\n2,two\n3,3\n", "a.csv")) == {
        "read": 3,
        "inserted": 2,
        "unchanged": 1,
    }
    assert project.states() == ["dismissed"]


def test_a_long_key_resolves_only_its_own_reject(project):
    stem = "k" * 700
    project.load(f"id,n\nother,1\n{stem}a,bad\n", key="id", columns={"n": "integer"})
    project.load(f"id,n\n{stem}b,2\n")
    assert project.states() == ["quarantined"]
    project.load(f"id,n\n{stem}a,3\n")
    assert project.states() == ["resolved"]


def test_the_reject_rate_leaves_out_the_rows_behind_the_mark(project):
    old = "id,n\n" + "".join(f"{number},1\n" for number in range(1000))
    project.load(old, incremental="id", columns=INTEGERS, gates={"max_reject_rate": "10%"})
    error = project.refusal(old + "".join(f"{number},bad\n" for number in range(1000, 1050)))
    assert "50 of its 51 rows would be quarantined" in error


@pytest.mark.parametrize("mode", ["upsert", "history"])
def test_a_fixed_row_loses_to_a_later_line_that_changed_nothing(project, mode):
    project.load("id,n\n1,2\n", key="id", mode=mode, columns=INTEGERS)
    project.load("id,n\n1,bad\n1,2\n")
    project.fix(1, "n=5")
    assert project.sql("select n from t" + " where _is_current" * (mode == "history")) == [(2,)]
