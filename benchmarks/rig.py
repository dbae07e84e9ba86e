"""A PostgreSQL server and a project folder, in which whole processes are timed and their result checked."""

from __future__ import annotations

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import psycopg
import yaml

from benchmarks.workload import Totals

HERE = Path(__file__).parent
_QUIET = {"RUNTIME__DLTHUB_TELEMETRY": "false", "GX_ANALYTICS_ENABLED": "false"}
_KEYED_TABLE = """
    create table transactions (
        transaction_id text primary key, customer_id text, quantity bigint, amount numeric(18,2),
        currency text, occurred_at timestamptz, status text, note text
    )
"""


@dataclass(frozen=True)
class Measure:
    seconds: float
    peak_mb: float = 0


Round = Callable[[], Iterator[tuple[str, Measure]]]


@dataclass(frozen=True)
class Rig:
    folder: Path
    url: str
    #: The Python of the peers' own environment.
    peers: Path

    @property
    def pipeline(self) -> Path:
        return self.folder / "dags" / "pipelines" / "benchmark.yaml"

    def files(self) -> Path:
        """An empty folder for a case's input."""
        shutil.rmtree(self.folder / "input", ignore_errors=True)
        (self.folder / "input").mkdir()
        return self.folder / "input"

    def configure(self, path: Path | None, *rules: dict[str, str], **settings: Any) -> None:
        content = yaml.safe_load((HERE / "pipeline.yaml").read_text())
        source = content["sources"]["transactions"]
        source |= {"path": str(path), "expect": [*source["expect"], *rules]} | settings
        if not path:
            del source["path"]
        self.pipeline.parent.mkdir(parents=True, exist_ok=True)
        self.pipeline.write_text(yaml.safe_dump(content, sort_keys=False))

    def empty(self, *, keyed_table: bool = False) -> None:
        self.sql("drop schema if exists public, public_staging cascade; create schema public")
        if keyed_table:
            self.sql(_KEYED_TABLE)
        for name in ("var", "dlt", "lake"):
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def ours(self, expected: Totals, *flags: str) -> Measure:
        return self.measure([sys.executable, "-m", "etl_pipeline", "-c", self.pipeline, *flags], expected)

    def peer(self, name: str, given: Path | str, expected: Totals) -> Measure:
        return self.measure([self.peers, HERE / "peers" / f"with_{name}.py", given], expected)

    def measure(self, command: list[Any], expected: Totals, **environment: str) -> Measure:
        self.settle()
        # GNU time, since a child of this process would start with this process's peak.
        timed = ["time", "--format=%M", f"--output={self.folder / 'peak'}", *command]
        started = time.perf_counter()
        done = subprocess.run(
            timed, cwd=self.folder, env=os.environ | _QUIET | environment, capture_output=True
        )
        seconds = time.perf_counter() - started
        if done.returncode:
            sys.exit((done.stdout + done.stderr).decode()[-5_000:])
        self.check(expected)
        return Measure(seconds, int((self.folder / "peak").read_text()) * 1024 / 1e6)

    def settle(self) -> None:
        """So that none pays for the writes of the one before."""
        self.sql("vacuum analyze")
        self.sql("checkpoint")
        os.sync()

    def check(self, expected: Totals) -> None:
        [(rows, amount)] = self._ask("select count(*), coalesce(sum(amount), 0) from transactions")
        [(rejects,)] = self._ask("select count(*) from pipeline_rejects") if expected.rejects else [(0,)]
        if (found := Totals(rows, round(Decimal(amount), 2), rejects)) != expected:
            sys.exit(f"The load gave {found}, and not {expected}.")

    def sql(self, statement: str) -> list[Any]:
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def _ask(self, query: str) -> list[Any]:
        if not (file := self.folder / "var" / "warehouse.db").exists():
            return self.sql(query)
        with closing(sqlite3.connect(file)) as connection:
            return connection.execute(query).fetchall()
