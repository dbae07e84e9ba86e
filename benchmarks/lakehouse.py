"""A load into Delta, by us with `table: null` and by dlt, and then a change of the latest rows."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import deltalake
import pyarrow
import yaml

from benchmarks.rig import Measure, Rig
from benchmarks.workload import Feed

_CHANGED = 10_000


@dataclass(frozen=True)
class _DeltaRig(Rig):
    table: Path

    def data_files(self) -> set[str]:
        return set(deltalake.DeltaTable(self.table).file_uris())

    def send(self, path: Path, **settings: Any) -> None:
        self.configure(path, table=None, **settings)
        destinations = {"lakehouse": {"type": "delta", "path": str(self.table.parent)}}
        with self.pipeline.open("a") as file:
            yaml.safe_dump({"destinations": destinations}, file)

    def empty(self, *, keyed_table: bool = False) -> None:
        super().empty()
        shutil.rmtree(self.folder / "delta", ignore_errors=True)

    def _ask(self, query: str) -> list[Any]:
        if "transactions" not in query:
            return super()._ask(query)
        found = deltalake.QueryBuilder().register("transactions", deltalake.DeltaTable(self.table))
        return [tuple(row.values()) for row in pyarrow.table(found.execute(query).read_all()).to_pylist()]


def delta(rig: Rig, rows: int, _: ExitStack) -> Callable[[], Iterator[tuple[str, Measure]]]:
    table = rig.folder / "delta" / "public" / "transactions"
    rig, files = _DeltaRig(rig.folder, rig.url, rig.peers, table), rig.folder / "for delta"
    clean, faulty = (Feed(rows, bad_percent=bad).write(files / f"{bad}.csv") for bad in (0, 1))
    # A tenth of these have a new amount.
    changed = Feed(10 * _CHANGED, rows - 10 * _CHANGED, corrects=rows).write(files / "changes.csv")

    def measure() -> Iterator[tuple[str, Measure]]:
        rig.empty()
        yield "into Delta, dlt", rig.peer("dlt_delta", files / "0.csv", clean)
        rig.empty()
        rig.send(files / "1.csv", key=[])
        yield "into Delta", rig.ours(faulty)
        rig.empty()
        rig.send(files / "1.csv")
        yield "into Delta, with a key", rig.ours(faulty)
        before = rig.data_files()
        rig.send(files / "changes.csv")
        yield "10,000 changes into Delta", rig.ours(faulty + changed)
        print(f"It rewrote {len(before - rig.data_files())} of {len(before)} files.", file=sys.stderr)

    return measure
