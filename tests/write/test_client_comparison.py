"""Which rows of a large upsert pass by the stage. tests/laws/test_comparison.py shows that the result is the same."""

from collections import Counter

import pytest

from etl_pipeline.databases.postgres import Postgres
from etl_pipeline.model import limits
from tests.project import counts


@pytest.fixture
def copied(monkeypatch):
    """How many rows have been copied into each table. Every batch counts as large."""
    rows, copy = Counter(), Postgres.copy

    def counting(self, table, encoded):
        rows.update({table: (count := copy(self, table, encoded))})
        return count

    monkeypatch.setattr(limits, "LARGE_BATCH_BYTES", 0)
    monkeypatch.setattr(Postgres, "copy", counting)
    return rows


@pytest.fixture
def loaded(new_project, copied):
    project = new_project("postgresql")
    project.load("id,n\n1,1\n2,2\n3,x\n", key="id", columns={"n": "integer"})
    copied.clear()
    return project


def test_only_changed_rows_and_corrections_are_staged(loaded, copied):
    result = loaded.load("id,n\n1,1\n2,5\n3,3\n4,4\n")
    assert +copied == {"_unchanged_rows": 1, "_staged_rows": 2, "t": 1}
    assert (counts(result), loaded.states()) == (
        {"read": 4, "inserted": 2, "updated": 1, "unchanged": 1},
        ["resolved"],
    )
    loaded.undo(result)
    assert loaded.rows() == [(1, 1), (2, 2)]


def test_a_key_that_is_repeated_later_goes_by_its_last_line(loaded, copied):
    result = loaded.load("id,n\n1,1\n4,4\n1,7\n4,8\n")
    assert (copied["t"], copied["_unchanged_rows"]) == (1, 1)
    assert counts(result) == {"read": 4, "inserted": 1, "updated": 1, "superseded": 2}
    assert sorted(loaded.rows()) == [(1, 7), (2, 2), (4, 8)]


def test_a_batch_that_fails_leaves_none_of_its_new_rows(loaded, copied):
    assert "over 10%" in loaded.refusal("id,n\n4,4\n5,x\n", gates={"max_reject_rate": "10%"})
    assert (copied["t"], loaded.rows()) == (1, [(1, 1), (2, 2)])


def test_keys_of_any_text_are_told_apart(new_project, copied):
    project, long = new_project("postgresql"), "é" * 700
    rows = f'a,b\n"x\ny",1\nx y,1\nx | 1,2\nx,1 | 2\nx\\,3\n{long}1,1\n'
    project.load(rows, key=["a", "b"], columns={"a": "text", "b": "text"})
    assert counts(project.load(f"{rows}{long}2,1\n")) == {"read": 7, "inserted": 1, "unchanged": 6}
    assert (
        copied["_unchanged_rows"] >= 4
    )  # A line break and a space give one text, so those two are in doubt.


@pytest.mark.parametrize(
    "change",
    [
        "create unique index on t (n)",
        "alter table t add check (n > 0)",
        "alter table t alter n set not null",
        "alter table t alter n type numeric",
        "create trigger idle before update on t for each row execute function suppress_redundant_updates_trigger()",
    ],
)
def test_a_table_that_somebody_has_added_to_is_compared_in_the_database(loaded, copied, change):
    loaded.sql(change)
    assert counts(loaded.load("id,n\n1,1\n4,4\n")) == {"read": 2, "inserted": 1, "unchanged": 1}
    assert +copied == {"_staged_rows": 2}


def test_a_row_whose_key_was_changed_by_hand_comes_back(loaded):
    loaded.sql("update t set id = 9 where id = 1")
    assert counts(loaded.load("id,n\n1,1\n")) == {"read": 1, "inserted": 1}


def test_a_repeated_row_has_its_files_version_and_not_one_that_was_edited(new_project, copied):
    project = new_project("postgresql")
    project.load("id,o,v\n1,5,a\n", key="id", order_by="o")
    project.sql("update t set o = 1")
    project.load("id,o,v\n1,5,a\n1,3,old\n")
    assert (project.values("v"), copied["_unchanged_rows"]) == (["a"], 1)
