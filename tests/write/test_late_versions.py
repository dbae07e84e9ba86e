"""History keeps every version, with intervals that meet, in whatever order they arrive."""

from itertools import permutations

import polars as pl
import pytest

DAYS = {1: "1,A\n2,x\n", 2: "1,B\n", 3: "1,A\n2,x\n"}
DAILY = {"path": "in/{{ ds }}.csv", "mode": "history", "key": "id"}


def versions(project):
    """Each with its first day, and the day on which it ended."""
    rows = project.sql("select id, v, _valid_from, _valid_to from t order by 1, 3")
    return [(key, value, int(start[8:10]), end and int(end[8:10])) for key, value, start, end in rows]


def test_one_file_may_hold_several_versions(project):
    rows = "id,at,v\n1,2026-01-03,c\n1,2026-01-01,a\n1,2026-01-02,b\n"
    project.load(rows, mode="history", key="id", order_by="at")
    assert versions(project) == [(1, "a", 1, 2), (1, "b", 2, 3), (1, "c", 3, None)]


@pytest.mark.parametrize("days", list(permutations(DAYS)), ids=str)
def test_snapshots_give_the_same_history_in_any_order(project, days):
    for day in days:
        project.load(f"id,v\n{DAYS[day]}", f"2026-01-0{day}.csv", **DAILY, deletes={"absent": True})
    assert versions(project) == [
        (1, "A", 1, 2),
        (1, "B", 2, 3),
        (1, "A", 3, None),
        (2, "x", 1, 2),
        (2, "x", 3, None),
    ]


def test_snapshots_that_wait_for_one_run_all_load(project):
    for day, rows in DAYS.items():
        project.put(f"2026-01-0{day}.csv", f"id,v\n{rows}")
    assert len(project.configure(**DAILY, deletes={"absent": True}).run().batches) == 3
    assert versions(project)[:3] == [(1, "A", 1, 2), (1, "B", 2, 3), (1, "A", 3, None)]
    assert project.run().status == "skipped"


def test_a_key_that_is_sent_unchanged_each_day_costs_one_sighting(project):
    for day in range(1, 7):
        project.load("id,v\n1,A\n", f"2026-01-0{day}.csv", **DAILY)
    assert project.sql("select count(*) from _sightings_t") == [(1,)]


def test_a_fixed_row_with_a_newer_version_beats_a_later_file_of_its_snapshot(project):
    project.put("a.csv", "id,version,v\n1,2,bad\n")
    settings = {"mode": "history", "key": "id", "order_by": "version", "deletes": {"absent": True}}
    project.load("id,version,v\n1,1,10\n", "b.csv", **settings, columns={"v": "integer"})
    project.fix(1, "v=20")
    assert project.sql("select v from t where _is_current") == [(20,)]


def test_an_undone_snapshot_of_several_files_loads_again_as_advised(project):
    project.load("id,v\n1,A\n", "a.csv", mode="history", key="id", deletes={"absent": True})
    project.undo(project.load("id,v\n2,B\n", "b.csv"))
    assert "To load it, give it as --path" in project.run().all_warnings[0]
    project.json("run", "--path", "in/b.csv")
    assert project.sql("select v from t where _is_current order by id") == [("A",), ("B",)]


def test_the_lake_gets_the_current_row_again_after_a_late_one_with_every_value_exact(project):
    values = {
        "float": "0.30000000000000004",
        "decimal(18,4)": "12345678901.2345",
        "boolean": "true",
        "date": "2026-02-03",
        "timestamp": "2026-02-03 04:05:06.000007",
        "integer": "9007199254740993",
        "text": " padded ",
        "json": "[1]",
    }
    columns = {f"c{number}": kind for number, kind in enumerate(values)}
    header, row = f"id,v,{','.join(columns)}\n", ",".join(values.values())
    project.load(f"{header}1,current,{row}\n", "2026-01-03.csv", **DAILY, columns=columns, lake="lake")
    project.load(f"{header}1,late,{row}\n", "2026-01-01.csv")
    lake = pl.read_parquet(project.root / "lake/processed/**/*.parquet").sort("_ingestion_timestamp")
    assert lake["v"].to_list() == ["current", "late", "current"]
    assert lake.select(list(columns)).n_unique() == 1
    assert not any(lake.select(list(columns)).null_count().row(0))


def test_an_orphan_loads_in_its_place_although_a_newer_version_has(project):
    columns = {"v": {"references": "feed.id"}}
    project.load(
        "id,at,v\nz,2026-01-01,\nb,2026-01-01,a\n", mode="history", key="id", order_by="at", columns=columns
    )
    project.load("id,at,v\na,2026-01-01,\nb,2026-01-02,z\n")
    assert versions(project)[1:3] == [("b", "a", 1, 2), ("b", "z", 2, None)]


def test_a_file_that_was_undone_costs_each_key_one_sighting(project):
    project.load("id,v\n1,A\n", mode="history", key="id")
    project.undo(project.load("id,v\n1,B\n"))
    for number in range(3):
        project.load(f"id,v\n1,A\n{number + 2},C\n")
    assert project.sql("select count(*) from _sightings_t") == [(1,)]
    project.json("run", "--path", "in/2.csv")
    assert project.sql("select v from t where id = 1 order by _valid_from") == [("A",), ("B",), ("A",)]


def test_a_new_order_by_keeps_the_stored_versions_and_deletes(project):
    header, settings = "id,a,b,v,op\n", {"mode": "history", "key": "id", "deletes": {"column": "op"}}
    rows = ["1,2026-01-01,2025-01-01,A,", "1,2026-01-05,,,d", "1,2026-01-07,2025-01-07,B,"]
    project.load(header + "\n".join(rows), **settings, order_by="a")
    project.load(f"{header}1,2026-01-09,2026-01-09,C,\n", order_by="b")
    assert versions(project) == [(1, "A", 1, 5), (1, "B", 7, 9), (1, "C", 9, None)]


def test_a_new_order_by_that_would_reorder_the_past_is_refused(project):
    project.load("id,a,b\n1,2026-01-01,9\n1,2026-01-02,8\n", mode="history", key="id", order_by="a")
    assert "would be in another order" in project.refusal("id,a,b\n1,2026-01-03,10\n", order_by="b")
    assert project.configure(order_by="a").run().status == "succeeded"


def test_a_version_that_format_1_closed_at_its_own_start_was_not_deleted(project):
    project.load("id,at,v\n1,,A\n2,2026-01-01,A\n", mode="history", key="id", order_by="at")
    project.load("id,at,v\n1,2026-01-03,B\n")
    project.sql("update t set _valid_from = _extracted_at, _valid_to = _extracted_at where not _is_current")
    project.sql("drop table _sightings_t")
    project.load("id,at,v\n1,2026-01-10,C\n")
    assert project.sql("select v from t where _is_current order by id") == [("C",), ("A",)]
