"""A small file is validated while the one before it commits, and none the worse for it."""

import gzip

import pytest

from etl_pipeline.model import limits
from etl_pipeline.steps import direct

RULES = [
    {"type": "expect_column_values_to_be_between", "column": "n", "min_value": 1},
    {"type": "expect_table_row_count_to_be_between", "min_value": 2},
]


@pytest.fixture
def validated(monkeypatch):
    """The file of each batch, as often as it is validated."""
    files, validate = [], direct.validate
    monkeypatch.setattr(
        direct, "validate", lambda job, batch, *rest: files.append(batch.label) or validate(job, batch, *rest)
    )
    return files


@pytest.mark.parametrize("small", [False, True])
def test_each_file_has_its_own_verdict_and_a_bad_one_fails_alone(local, monkeypatch, validated, small):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 400 if small else 4)
    for number, rows in enumerate(["1\n2", "3\n0", "4", "5\n6\n7"]):
        local.put(f"{number}.csv", f"n\n{rows}\n")
    batches = local.configure(expect=RULES).run().batches
    assert [
        (each.status, each.counts.inserted, [rule.success for rule in each.findings.rules])
        for each in batches
    ] == [
        ("succeeded", 2, [True, True]),
        ("succeeded", 1, [False, True]),
        ("failed", 0, [True, False]),
        ("succeeded", 3, [True, True]),
    ]
    assert local.values("n") == [1, 2, 3, 5, 6, 7]
    assert [validated.count(f"in/{number}.csv") for number in range(4)] == [1, 1, 2 if small else 1, 1]


def test_a_file_whose_fixes_were_not_foreseen_is_validated_again(local, validated):
    local.load("n\n1\nx\n", "b.csv", columns={"n": "integer"}, on_changed_file="replace")
    local.fix(local.rejects()[0]["id"], "n=2")
    local.put("a.csv", "n\n9\n")
    local.load("n\n1\nx\n3\n", "b.csv")
    assert (sorted(local.values("n")), validated[1:]) == ([1, 2, 3, 9], ["in/a.csv", "in/b.csv", "in/b.csv"])


def test_a_small_file_that_unpacks_to_many_chunks_is_not_held_in_memory(local, monkeypatch, validated):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 400)
    local.put("1.csv", "n\n1\n")
    local.load(gzip.compress(b"n\n" + b"2\n" * 2_000), "2.csv.gz", path="in/*")
    assert (local.values("n"), validated) == ([1] + [2] * 2_000, ["in/1.csv", "in/2.csv.gz", "in/2.csv.gz"])
