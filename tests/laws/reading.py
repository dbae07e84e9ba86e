"""What a user can see of a project: its table, the documented tables of the ledger, and the lake."""

import json
from contextlib import closing
from datetime import datetime
from functools import cache
from itertools import pairwise

import duckdb

from tests.copies import lake_query
from tests.laws.cases import Put, Reject, Remove, Rename, Row, State, in_order
from tests.laws.spelling import read_name, read_row, read_time, read_v

QUERIES = {
    "t": "select * from t",
    "pipeline_watermarks": "select cursor_column, mark, run_id from pipeline_watermarks",
    "pipeline_rejects": "select id, file, line, raw, fields, status, attempts, reasons from pipeline_rejects",
    "pipeline_reject_counts": "select status, cause, rejects from pipeline_reject_counts where rejects <> 0",
    "pipeline_files": "select fingerprint from pipeline_files where source = 'feed' and status = 'LOADED'",
    "pipeline_batches": "select batch_id from pipeline_batches where status = 'RUNNING'",
}


def read_tables(product):
    """The answer to each of `QUERIES`, as dictionaries. A table that is not there yet has no rows."""
    project, answers = product.project, {name: [] for name in QUERIES}
    catalog = (
        "tablename from pg_tables where schemaname = 'public'" if project.url else "name from sqlite_master"
    )
    with closing(project.connect()) as connection:
        for name in QUERIES.keys() & {name for (name,) in connection.execute(f"select {catalog}").fetchall()}:
            cursor = connection.execute(QUERIES[name])
            names = [column[0] for column in cursor.description]
            answers[name] = in_order(dict(zip(names, row, strict=True)) for row in cursor.fetchall())
    return answers


def read_exactly(product):
    """Every column of the table, lineage included, with the ledger and the names of the lake's files."""
    lake = product.project.root / "lake"
    published = [file for file in lake.glob("[pq]*/**/*") if file.is_file()]
    return read_tables(product) | {"lake": sorted(str(file.relative_to(lake)) for file in published)}


def read_state(product):
    """The state in the model's terms. It also asserts what must hold in any state."""
    settings, tables = product.settings, read_tables(product)
    stored = tables["t"]
    live = in_order(read_row(settings, each) for each in stored if _is_live(each))
    rejects = in_order(map(_read_reject, tables["pipeline_rejects"]))
    marks = [read_v(settings, each["mark"]) for each in tables["pipeline_watermarks"]]

    assert not tables["pipeline_batches"], "A batch is still RUNNING."
    for status in ("quarantined", "resolved", "dismissed", "condemned"):
        counted = sum(
            each["rejects"] for each in tables["pipeline_reject_counts"] if each["status"] == status
        )
        assert counted == sum(each.status == status for each in rejects), (
            f"The {status} rejects are miscounted."
        )
    if settings.mode == "history":
        _check_intervals(stored)
    if settings.lake:
        in_the_lake = _read_lake(product)
        assert in_the_lake == live, f"The lake has {in_the_lake}, and the table {live}."
    return State(
        live, in_order(_read_stored(settings, each) for each in stored), max(marks, default=None), rejects
    )


def trace(product, steps):
    """Take the steps. Returns each that does more than change a file, with its outcome and the state that it left."""
    outcomes = ((step, product.apply(step)) for step in steps)
    return [
        (step, outcome, read_state(product))
        for step, outcome in outcomes
        if not isinstance(step, Put | Rename | Remove)
    ]


def _is_live(stored):
    return stored.get("_is_current", True) and not stored.get("_deleted_at")


def _read_stored(settings, stored):
    row = read_row(settings, stored)
    if settings.mode == "history":
        return row, read_time(stored["_valid_from"]), read_time(stored["_valid_to"])
    if settings.key and settings.mode != "insert":
        return row, "live" if _is_live(stored) else "deleted"
    return row, read_name(stored["_source_file"]), stored["_source_line"]


def _read_reject(stored):
    reasons = json.loads(stored["reasons"]) if isinstance(stored["reasons"], str) else stored["reasons"]
    codes = tuple(sorted({reason["code"] for reason in reasons}))
    return Reject(read_name(stored["file"]), stored["line"], stored["status"], stored["attempts"], codes)


def _check_intervals(stored):
    """To the microsecond, which the model's times of delivery are not."""

    def moment(value):
        return datetime.fromisoformat(str(value or "9999-01-01 00:00+00:00"))

    assert all(bool(each["_is_current"]) == (each["_valid_to"] is None) for each in stored), stored
    for key in {each["id"] for each in stored}:
        own = sorted(
            (moment(each["_valid_from"]), moment(each["_valid_to"])) for each in stored if each["id"] == key
        )
        times = [time for interval in own for time in interval]
        assert all(one <= other for one, other in pairwise(times)), f"The versions of {key} overlap: {own}."


@cache
def _duckdb():
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


def _read_lake(product):
    settings = product.settings
    if not any((product.project.root / "lake" / "processed" / "feed").rglob("*.parquet")):
        return []
    query = f"select {', '.join(Row._fields)} from ({lake_query(product.project)})"
    rows = _duckdb().sql(query).to_arrow_table().to_pylist()
    return in_order(read_row(settings, each) for each in rows)
