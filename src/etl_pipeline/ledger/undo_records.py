"""What each batch found in the ledger, which is kept for as long as its run can be undone."""

from __future__ import annotations

from datetime import datetime

from pydantic import Json

from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.files import KnownFile
from etl_pipeline.ledger.marks import Mark
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.value import Value


class UndoRecord(Value):
    schema_version: int
    #: False for a batch that leaves the mark alone.
    has_the_mark: bool
    #: Whether it deleted every row first, so that a row with an earlier key is not the earlier row.
    emptied_table: bool = False
    #: Whether it took the place of the table's rows, or of a file's.
    withdrew_rows: bool = False
    mark: Mark | None
    #: The records of the files whose place it took.
    files: list[KnownFile]
    #: The earlier runs whose rows it found in the place of its own, and so relies on.
    relies_on: set[str]


class CommittedBatch(Value):
    batch_id: str
    run_id: str
    table_name: str
    replaces_table: bool
    replays: str | None
    #: None once it can no longer be undone.
    undo: Json[UndoRecord] | None


class UndoRecords(SourceRecords):
    @sql
    def save(self, batch_id: str, record: UndoRecord) -> None: ...
    @sql
    def batches_since(self, run_id: str) -> list[CommittedBatch]:
        """The run's committed batches, and all later ones, in order."""

    @sql
    def expired(self, moment: datetime, kept_snapshots: int) -> list[tuple[str, str]]:
        """The runs whose undo data can go, each with its table.

        They ended by `moment`, or came before the latest `kept_snapshots` runs that replaced the table.
        """

    @sql
    def record_undo(self, run_id: str) -> None: ...
    @sql
    def forget(self, run_id: str) -> None: ...
