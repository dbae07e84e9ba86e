"""What each batch found in the ledger, which is kept for as long as its run can be undone."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from etl_pipeline.model import limits
from etl_pipeline.model.batches import Value
from etl_pipeline.warehouse.catalogue import Catalogue
from etl_pipeline.warehouse.deletes import tombstones_of
from etl_pipeline.warehouse.files import KnownFile
from etl_pipeline.warehouse.images import Images
from etl_pipeline.warehouse.ledger import Ledger, Mark


class Before(Value):
    schema_version: int
    #: False for a batch that leaves the mark alone.
    has_the_mark: bool
    mark: Mark | None
    #: The records of the files whose place it took.
    files: list[KnownFile]
    #: The earlier runs whose rows it found in the place of its own, and so relies on.
    relies_on: set[str]


@dataclass(frozen=True)
class Entry:
    batch_id: str
    run_id: str
    table: str
    replaced_table: bool
    is_replay: bool
    #: None once it can no longer be undone.
    before: Before | None


@dataclass(frozen=True)
class Journal:
    ledger: Ledger

    def images(self, table: str) -> list[Images]:
        """Those of the table, and of its tombstones."""
        return [Images(self.ledger.database, name) for name in (table, tombstones_of(table))]

    def record(self, batch_id: str, before: Before) -> None:
        self._run("undo.record", batch_id=batch_id, undo=before.model_dump_json())

    def since(self, run_id: str) -> list[Entry]:
        """The run's committed batches, and all later ones, in order."""
        return [
            Entry(
                batch_id, run, table, bool(is_whole), bool(replays), undo and Before.model_validate_json(undo)
            )
            for batch_id, run, table, is_whole, replays, undo in self._ask("undo.batches", run_id=run_id)
        ]

    def changers(self, run_id: str, table: str) -> set[str]:
        """The later runs that changed a row or a reject after this one did."""
        of_rejects = {run for (run,) in self._ask("undo.reject_changers", run_id=run_id)}
        return of_rejects.union(*(each.changers(run_id) for each in self.images(table)))

    def was_migrated(self, table: str, since_version: int) -> bool:
        return bool(self._ask("undo.migrated", table=table, version=since_version))

    def expire(self, moment: datetime) -> None:
        """Let go of what runs up to this moment have kept, and of all but the latest whole copies."""
        for run_id, table in self._ask("undo.expired", moment=moment, snapshots=limits.KEPT_SNAPSHOTS):
            self._forget(run_id, table)

    def close(self, entries: list[Entry], by: str) -> None:
        """Record that a run's batches are undone, and put back the files that they found."""
        for entry in reversed(entries):
            assert entry.before
            self._run("undo.undo_files", batch_id=entry.batch_id)
            for known in entry.before.files:
                self.ledger.restore_file(known)
        run_id = entries[0].run_id
        self._run("undo.undo_batches", run_id=run_id)
        self._run("undo.undo_run", run_id=run_id, by=by, now=datetime.now(UTC))
        Catalogue(self.ledger).undo(run_id)
        self._forget(run_id, entries[0].table)

    def _forget(self, run_id: str, table: str) -> None:
        for images in self.images(table):
            images.forget(run_id)
        self._run("undo.forget_rejects", run_id=run_id)
        self._run("undo.expire", run_id=run_id)
        Catalogue(self.ledger).expire(run_id)

    def _run(self, statement: str, **shape: Any) -> None:
        self.ledger.database.execute(statement, **self.ledger.owner, **shape)

    def _ask(self, statement: str, **shape: Any) -> list[tuple[Any, ...]]:
        return self.ledger.database.query(statement, **self.ledger.owner, **shape)
