"""Loads of other inputs than a CSV in order, each beside dlt's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

import polars as pl
import psycopg

from benchmarks.rig import Measure, Rig, Round
from benchmarks.workload import Feed

_TYPES = {"amount": pl.Decimal(18, 2), "occurred_at": pl.Datetime("us", "UTC")}
_UPSTREAM = """
    create table upstream.{} (
        transaction_id text, customer_id text, quantity bigint, amount numeric(18,2),
        currency text, occurred_at timestamptz, status text, note text
    )
"""


def shuffled(rig: Rig, rows: int, _: ExitStack) -> Round:
    """The merge of `peers`, with its keys in random order."""
    files = rig.files()
    first, second = Feed(rows), Feed(rows, rows // 2, corrects=rows, is_shuffled=True)
    totals = {
        (bad, number): replace(feed, bad_percent=bad).write(files / f"{bad}-{number}.csv")
        for bad in (0, 1)
        for number, feed in enumerate([first, second])
    }

    def measure() -> Iterator[tuple[str, Measure]]:
        rig.empty()
        rig.peer("dlt", files / "0-0.csv", totals[0, 0])
        yield "shuffled merge, dlt", rig.peer("dlt", files / "0-1.csv", totals[0, 0] + totals[0, 1])
        rig.empty()
        rig.configure(files / "1-0.csv")
        rig.ours(totals[1, 0])
        rig.configure(files / "1-1.csv")
        yield "shuffled merge", rig.ours(totals[1, 0] + totals[1, 1])

    return measure


def typed(rig: Rig, rows: int, held: ExitStack) -> Round:
    """Two fifths of the rows, from Parquet and from PostgreSQL. A bad amount is null there."""
    files = rig.files()
    clean, faulty = (Feed(rows * 2 // 5, bad_percent=bad).write(files / f"{bad}.csv") for bad in (0, 1))
    rig.sql("create schema upstream")
    held.callback(rig.sql, "drop schema upstream cascade")
    for name, bad in {"clean": 0, "faulty": 1}.items():
        frame = pl.read_csv(files / f"{bad}.csv", schema_overrides=_TYPES, null_values="n/a")
        frame.write_parquet(files / f"{name}.parquet")
        rig.sql(_UPSTREAM.format(name))
        with (
            psycopg.connect(rig.url) as connection,
            connection.cursor().copy(f"copy upstream.{name} from stdin csv header") as copy,
        ):
            copy.write(frame.write_csv())

    def measure() -> Iterator[tuple[str, Measure]]:
        rig.empty()
        yield "from Parquet, dlt", rig.peer("dlt", files / "clean.parquet", clean)
        rig.empty()
        rig.configure(files / "faulty.parquet", type="parquet")
        yield "from Parquet", rig.ours(faulty)
        rig.empty()
        yield "from PostgreSQL, dlt", rig.peer("dlt_connectorx", "clean", clean)
        rig.empty()
        rig.configure(None, type="sql", url="${BENCHMARK_URL}", source_table="upstream.faulty")
        yield "from PostgreSQL", rig.ours(faulty)

    return measure
