"""How one batch is to be written. A load, a replay, a backfill and a full refresh differ only in this."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.databases.database import Database
from etl_pipeline.ledger.files import KnownFile
from etl_pipeline.model.batches import Batch, Delivery, Replay, TableColumn
from etl_pipeline.write.order import VersionOrder
from etl_pipeline.write.schema_change import SchemaChange


@dataclass(frozen=True)
class WritePlan:
    source: Source
    batch: Batch
    run_id: str
    #: Who asked for it, for the history of rejects.
    by: str | None
    schema: SchemaChange
    order: VersionOrder

    #: Every stored row is deleted before the batch is written.
    replaces_table: bool
    #: The earlier contents of its file, whose stored rows are deleted before the batch is written.
    replaces_files: tuple[KnownFile, ...]
    #: When each earlier content of that file was delivered. Its fixes and dismissals still hold.
    earlier_contents: tuple[datetime, ...]
    #: It takes the place of all earlier deliveries, so their open rejects and the mark no longer count.
    starts_afresh: bool
    #: It deletes the keys that it lacks.
    deletes_absent: bool
    #: The fixes made by hand no longer apply, as after a full refresh.
    takes_fixes_back: bool
    #: The batch fails if it would delete stored rows that the source has purged since they loaded.
    keeps_purged_rows: bool
    #: The batch fails if it would delete the rows that the table had when it was adopted.
    keeps_adopted_rows: bool
    #: The batch fails if it would lose the stored values of a column that it does not feed.
    keeps_column_values: bool
    #: When `verify` compares the source with the table: the files that have loaded, and can no longer be
    #: read.
    gone_files: tuple[KnownFile, ...]
    #: In a replay: the stored rejects that the batch tries again.
    retries: Replay | None

    #: When the last file was delivered, of this batch or of the one whose rejects it retries.
    delivered_by: datetime
    #: An older copy of a key may yet come, so an unchanged row has to note that it was seen again.
    records_sightings: bool
    #: If `records_sightings` is set because earlier files have yet to load: when the last of them was
    #: delivered.
    awaited_since: datetime | None
    #: A later reading of the source has loaded, so only a newer version may replace a stored row.
    loses_ties: bool
    #: In a replay with no key: a row counts as loaded already only if an equal row was delivered after this
    #: time.
    known_after: datetime | None
    #: The batch has every row in its range of cursors. So if a stored row of that range has no equal in it,
    #: the way that rows are read may have changed.
    repeats_range: bool

    is_undoable: bool
    has_destinations: bool
    #: The batch depends on the earlier runs whose rows it found already stored: if one of them were undone,
    #: the batch's rows would not be read again to fill the gap.
    relies_on_stored_rows: bool
    #: The source sent the batch, so it has to pass the gates, and its files are recorded. False for a replay.
    is_delivery: bool
    moves_mark: bool
    checks_volume: bool
    ignores_gates: bool

    @property
    def table(self) -> str:
        return self.source.table

    @property
    def key(self) -> tuple[str, ...]:
        return self.source.key

    @property
    def types(self) -> dict[str, ColumnType]:
        return self.schema.after.types

    @cached_property
    def native_columns(self) -> dict[str, TableColumn]:
        """The columns that have one of the database's own types: by `sql_type`, or in an adopted table."""
        return {each.name: each.native for each in self.schema.after.columns if each.native and each.in_table}

    @property
    def meets_rows(self) -> bool:
        """Whether the table may hold rows that the batch has to be compared with."""
        return not (self.schema.is_new_table or self.replaces_table)

    @cached_property
    def dropped_columns(self) -> list[str]:
        """The columns that a table of a `database` source has lost. Our copy keeps their values."""
        return self.absent_columns(self.batch.deliveries[0]) if self.source.member else []

    @property
    def updated_columns(self) -> list[str]:
        """The columns that an update writes."""
        return [name for name in self.types if name not in self.dropped_columns]

    def staged_type(self, database: Database, name: str) -> str:
        """The SQL type that a column has in the complete stage."""
        native = self.native_columns.get(name)
        return (native and native.cast_to) or database.sql_type(self.types[name])

    def absent_columns(self, delivery: Delivery) -> list[str]:
        """The columns that neither this file nor a formula fills. In JSON, a missing key is a null."""
        filled = {*delivery.feeds, *(name for name, each in self.source.columns.items() if each.compute)}
        unfilled = (each for each in self.batch.columns if each.name not in filled)
        return [each.name for each in unfilled if not (self.source.is_json and each.header is not None)]
