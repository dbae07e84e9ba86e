"""A first load into PostgreSQL, side by side with `psql \\copy`: whole processes, taking turns.

`psql` gets a clean file and a keyed table. We get 8 expectations and 1% bad rows.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psycopg

from benchmarks import workload
from tests.servers import PostgresServer, postgres_server

TABLE = """
    create table transactions (
        transaction_id text primary key, customer_id text, quantity bigint, amount numeric(18,2),
        currency text, occurred_at timestamptz, status text, note text
    )
"""


@dataclass(frozen=True)
class Measure:
    seconds: float
    peak_mb: float


def measure(command: list[str], server: PostgresServer, expected: dict[str, int], setup: str = "") -> Measure:
    """Time a command against an empty database, and check the row counts that it leaves."""
    with psycopg.connect(server.url(), autocommit=True) as connection:
        connection.execute(f"drop schema public cascade; create schema public; {setup}")
        connection.execute("checkpoint")
        with tempfile.NamedTemporaryFile("r") as peak:
            # GNU time, since a child of this process would start with this process's peak.
            timed = ["time", "--format=%M", f"--output={peak.name}", *command]
            started = time.perf_counter()
            subprocess.run(
                timed, env=os.environ | {"BENCHMARK_URL": server.url()}, check=True, stdout=subprocess.DEVNULL
            )
            result = Measure(time.perf_counter() - started, int(peak.read()) * 1024 / 1e6)
        for table, rows in expected.items():
            [(found,)] = connection.execute(f"select count(*) from {table}")
            if found != rows:
                sys.exit(f"{table} has {found:,} rows, not {rows:,}.")
    return result


def main(rows: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as name, postgres_server("max_wal_size=8GB") as server:
        folder = Path(name)
        (folder / "input").mkdir()
        workload.write(folder / "clean.csv", rows)
        workload.write(folder / "input" / "faulty.csv", rows, faults=True)
        pipeline = shutil.copy(Path(__file__).with_name("pipeline.yaml"), folder)
        bad = -(-rows // workload.BAD_EVERY)

        copy = ["psql", server.url(), "-c", f"\\copy transactions from '{folder / 'clean.csv'}' csv header"]
        load = [sys.executable, "-m", "etl_pipeline", "--config", str(pipeline)]
        theirs, ours = [], []
        for _ in range(rounds):
            theirs.append(measure(copy, server, {"transactions": rows}, TABLE))
            ours.append(measure(load, server, {"transactions": rows - bad, "pipeline_rejects": bad}))
            print(f"psql {theirs[-1].seconds:.1f} s, etl-pipeline {ours[-1].seconds:.1f} s", flush=True)

    floor, seconds = (statistics.median(each.seconds for each in side) for side in (theirs, ours))
    print(f"Median of {rounds}: {seconds:.1f} s against {floor:.1f} s, {seconds / floor:.2f} times psql")
    print(f"Peak memory: {max(each.peak_mb for each in ours):,.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    main(arguments.rows, arguments.rounds)
