"""`_pipeline_source_tables`: the tables of each database source, and how far each has followed its log."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping

from pydantic import Json

from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.tables import Checkpoint, SourceTable
from etl_pipeline.model.value import Value

_TABLE = "_pipeline_source_tables"


class _Row(Value):
    source: str
    schema_name: str
    table_name: str
    key_columns: Json[tuple[str, ...]]
    is_dropped: bool
    checkpoint: Json[Checkpoint] | None

    @property
    def table(self) -> SourceTable:
        return SourceTable(**dict(self), key=self.key_columns)


class SourceTables(SourceRecords):
    """The tables of one database source."""

    def all(self) -> list[SourceTable]:
        return [each.table for each in self._rows()]

    def inherited(self, copies: Collection[str]) -> list[SourceTable]:
        """The tables of the other database sources that own any of these copies, named as this one's."""
        tables = (each.table for each in self._of_other_owners(copies))
        return [each.model_copy(update={"source": f"{self.source}.{each.short_name}"}) for each in tables]

    def checkpoints(self) -> dict[str, Checkpoint]:
        return {each.source: each.checkpoint for each in self._rows() if each.checkpoint}

    def save(self, table: SourceTable) -> None:
        row = table.model_dump(exclude={"key"}) | {"key_columns": json.dumps(table.key)}
        self.put(_TABLE, ["pipeline", "source"], database_source=self.source, **row)

    def advance(self, moves: Mapping[str, tuple[Checkpoint, Checkpoint]]) -> None:
        """Move each table that had no changes from its first checkpoint to its second.

        A table that is no longer at the first is not moved.
        """
        if moves:
            self._advance(
                [(name, *(each.model_dump_json() for each in pair)) for name, pair in moves.items()]
            )

    def note_held_bytes(self, held: int) -> None:
        self.put("_pipeline_slots", ["pipeline", "source"], held_bytes=held)

    @sql
    def forget(self, table: SourceTable) -> None:
        """Remove whatever has its name as a source, or its place in the database."""

    @sql
    def forget_checkpoints(self, names: Collection[str]) -> None: ...
    @sql
    def _advance(self, moves: Collection[tuple[str, ...]]) -> None: ...
    @sql
    def _rows(self) -> list[_Row]: ...
    @sql
    def _of_other_owners(self, copies: Collection[str]) -> list[_Row]: ...


class CheckpointStore(SourceRecords):
    """One table's position in its database's log."""

    def reach(self, checkpoint: Checkpoint, *, is_whole: bool) -> None:
        """Store the checkpoint of a read.

        A read of the whole table always sets it. A read of some keys only moves it forward, and only while
        the table has the shape that it had at the stored checkpoint.
        """
        stored = self._get()
        goes_on = stored and stored.shape == checkpoint.shape and stored.position < checkpoint.position
        if is_whole or goes_on:
            self._set(checkpoint.model_dump_json())

    def forget(self) -> None:
        """The next run then reads the table whole."""
        self._set(None)

    @sql
    def _get(self) -> Json[Checkpoint] | None: ...
    @sql
    def _set(self, checkpoint: str | None) -> None: ...


def known_tables(database: Database, pipeline: str, source: str) -> list[SourceTable]:
    """In a ledger of any format, or none."""
    return SourceTables(database, pipeline, source).all() if database.has_table(_TABLE) else []
