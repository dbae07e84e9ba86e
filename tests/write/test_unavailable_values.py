"""Debezium's marker for a value that an update left as it was."""

import json
import random
from itertools import pairwise

import pytest

from tests.destinations.test_lake import read
from tests.project import counts

MARKER = "__debezium_unavailable_value"


@pytest.fixture
def feed(project):
    return project.configure(type="json", path="in/*.jsonl", key="id", order_by="v")


def events(*rows, names=("id", "v", "body")):
    return "".join(json.dumps(dict(zip(names, row, strict=False))) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("kind", "value", "marker"),
    [
        ("text", "long", MARKER),
        ("text", "AAE=", "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="),
        ("json", [1], MARKER),
        ("json", [1], [MARKER]),
    ],
)
def test_the_stored_value_stays_and_no_rule_judges_the_marker(feed, kind, value, marker):
    rule = {"type": "expect_column_value_lengths_to_be_between", "column": "body", "max_value": 9}
    feed.load(events((1, 1, value), (2, 1, None)), columns={"body": kind}, expect=[rule], lake="lake")
    before = feed.values("body")
    update = feed.load(events((1, 2, marker), (2, 2, marker)))
    assert (counts(update), update.all_warnings) == ({"read": 2, "updated": 2}, [])
    assert (feed.values("v"), feed.values("body")) == ([2, 2], before)
    in_lake = read(feed.root / "lake", "select body from rows where v = 2 order by id")
    assert in_lake == [(value if kind == "text" else "[1]",), (None,)]
    assert counts(feed.load(events((2, 2, marker), (1, 2, marker)))) == {"read": 2, "unchanged": 2}


def test_a_masked_value_stays(feed, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "secret")
    feed.load(events((1, 1, "12345678")), columns={"body": {"mask": "last4"}})
    feed.load(events((1, 2, MARKER)))
    assert feed.rows() == [(1, 2, "****5678")]


def test_a_marker_with_no_earlier_value_stays_with_a_warning(feed):
    assert "no earlier version" in feed.load(events((1, 2, MARKER))).all_warnings[0]
    assert feed.values("body") == [MARKER]


def test_a_lake_only_source_keeps_the_marker_with_a_warning(feed):
    feed.load(events((1, 1, "x")), table=None, lake="lake")
    assert "keeps no earlier values" in feed.load(events((1, 2, MARKER))).all_warnings[0]


def test_equal_rows_with_markers_may_stand_for_different_values(feed):
    feed.load(events(("a", 0, "x"), ("a", 0, MARKER)), order_by=None)
    feed.load(events(("a", 0, "y"), ("a", 0, MARKER)))
    assert feed.values("body") == ["y"]


def test_a_first_load_fills_and_drops_rows_of_a_table_that_is_published(new_project):
    feed = new_project("postgresql").configure(type="json", path="in/*.jsonl", key="id", order_by="v")
    feed.sql("create publication everything for all tables")
    feed.load(events((1, 1, "x"), (1, 2, MARKER)))
    assert feed.rows() == [(1, 2, "x")]


@pytest.mark.parametrize("mode", ["upsert", "history"])
@pytest.mark.parametrize("seed", range(2))
def test_markers_give_the_table_that_whole_rows_give(new_project, database, mode, seed):
    chance, latest, whole, marked = random.Random(seed), {}, [], []
    for version in range(30):
        key, op = chance.randrange(3), "d" if chance.random() < 0.15 else "u"
        is_kept = op == "u" and key in latest and chance.random() < 0.6
        body = latest[key] if is_kept else None if op == "d" else chance.choice(["a", "b", None])
        latest = {each: value for each, value in (latest | {key: body}).items() if each != key or op == "u"}
        whole.append((key, version, body, op))
        marked.append((key, version, MARKER if is_kept else body, op))
    borders, tables = [0, *sorted(chance.sample(range(1, 30), 3)), 30], []
    for rows in (whole, marked):
        project = new_project(database).configure(
            type="json", path="in/*.jsonl", key="id", order_by="v", mode=mode
        )
        project.configure(deletes={"column": "op"}, columns={"body": "text"})
        for start, end in pairwise(borders):
            last = project.load(
                events(*chance.sample(rows[start:end], end - start), names=("id", "v", "body", "op"))
            )
        loaded = project.rows(order="id, v")
        project.undo(last)
        tables.append((loaded, project.rows(order="id, v")))
    assert tables[0] == tables[1]
