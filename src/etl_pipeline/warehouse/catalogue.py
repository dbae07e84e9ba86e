"""The lake's files as the ledger has them: where each one is, and where it should be.

A file is `staged` when its batch commits. It is wanted `published`; or `parked`, while the run that took its
place can be undone; or `gone`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from etl_pipeline.model.batches import Batch, LakeFile
from etl_pipeline.model.rows import FILE, LINE
from etl_pipeline.warehouse.ledger import Ledger

_TEXT, _NUMBER = pl.String(), pl.Int64()
_REJECTS = {
    "reject_id": _NUMBER,
    "status": _TEXT,
    "source_file": _TEXT,
    "source_line": _NUMBER,
    "raw": _TEXT,
    "fields": _TEXT,
    "validation_error": _TEXT,
    "reasons": _TEXT,
    "row_hash": _TEXT,
    "attempt_count": _NUMBER,
    "retry_history": _TEXT,
}


@dataclass(frozen=True)
class Catalogue:
    ledger: Ledger

    def add(self, file: LakeFile) -> None:
        row = self.ledger.owner | dict(file) | {"state": "staged"}
        self.ledger.database.execute("ledger.put", table="pipeline_lake_files", row=row, key=())

    def displace(self, run_id: str, file: str | None, *, is_undoable: bool) -> None:
        """All that the source has published, or what came from one file."""
        self._run("lake.displace", run_id=run_id, file=file, wanted="parked" if is_undoable else "gone")

    def undo(self, run_id: str) -> None:
        self._run("lake.settle_displaced", run_id=run_id, wanted="published")
        self._run("lake.withdraw", run_id=run_id)

    def expire(self, run_id: str) -> None:
        self._run("lake.settle_displaced", run_id=run_id, wanted="gone")

    def begin_moves(self) -> list[LakeFile]:
        """The files that are not where they should be. They stay due until `end_moves`, whatever happens."""
        rows = self._ask("lake.due", columns=LakeFile.model_fields)
        if rows:
            self._run("lake.set_state", is_moving=True)
        return [LakeFile(**dict(zip(LakeFile.model_fields, row, strict=True))) for row in rows]

    def end_moves(self) -> None:
        self._run("lake.set_state", is_moving=False)
        self._run("lake.forget_gone")

    def markers(self, run_id: str) -> list[tuple[str, str]]:
        """For each of the run's batches that is in the lake: the name of its marker, and its metrics."""
        return [(name, metrics) for name, metrics in self._ask("lake.markers", run_id=run_id)]

    def parked_batches(self) -> set[str]:
        return {batch_id for (batch_id,) in self._ask("lake.parked")}

    def rejects(self, run_id: str, batch: Batch) -> Iterator[pl.DataFrame]:
        """Those that the batch has stored, or that have failed its replay."""
        return self.ledger.database.frames("lake.rejects", _REJECTS, run_id=run_id, batch=batch)

    def retried(self, batch: Batch) -> pl.DataFrame:
        """The attempts and the history of each row of a replay."""
        schema = {FILE: _TEXT, LINE: _NUMBER, "_attempt_count": _NUMBER, "_retry_history": _TEXT}
        return pl.concat(self.ledger.database.frames("lake.retried", schema, batch=batch))

    def _run(self, statement: str, **shape: Any) -> None:
        self.ledger.database.execute(statement, **self.ledger.owner, **shape)

    def _ask(self, statement: str, **shape: Any) -> list[tuple[Any, ...]]:
        return self.ledger.database.query(statement, **self.ledger.owner, **shape)
