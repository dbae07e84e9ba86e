"""Checking a table that somebody else created, and getting it ready for our loads."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from etl_pipeline.config import Source
from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.schemas import Schema
from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import BatchError, did_you_mean, listed
from etl_pipeline.model.rows import IS_CURRENT, LINEAGE, ROW_HASH, RUN_ID
from etl_pipeline.model.text import counted
from etl_pipeline.model.types import TEXT
from etl_pipeline.write.adopted import fit_columns
from etl_pipeline.write.strategies import strategy_for


class ExistingTable:
    def __init__(self, database: Database, source: Source) -> None:
        self.database, self.source, self.name = database, source, source.table
        self._stored = {each.name: each for each in database.describe(self.name)}
        named = (Column(name=name, type=TEXT) for name in source.named_columns)
        self._columns = {each.name: each for each in fit_columns(source, Schema(adopted=self._stored), named)}

    @property
    def cursor(self) -> Column:
        return self._columns[str(self.source.cursor)]

    def check(self) -> None:
        """Raises `BatchError` unless the source can load into the table as it is."""
        source = self.source
        if self.database.is_view(self.name):
            raise BatchError(f"{self.name} is a view. Set table to the table that it reads.")
        if strategy_for(source).keeps_versions or IS_CURRENT in self._stored or source.is_lake_only:
            raise BatchError(
                f"{self.name} cannot be adopted with mode: history or table: null, or if it has the column "
                f"{IS_CURRENT}. Set table to a new name, which the pipeline then creates."
            )
        for name in filter(None, [*source.key, source.order_by, source.cursor]):
            if name not in self._stored:
                advice = (
                    did_you_mean(name, self._stored) or f" Its columns are: {listed(list(self._stored), 30)}."
                )
                raise BatchError(f"{self.name} has no column {name}.{advice}")
            if unlike := self.database.count_incomparable_times(self.name, self._columns[name]):
                raise BatchError(
                    f"{counted(unlike, 'value')} of {self.name}.{name} cannot be compared with the others as "
                    "times. Write them all in one way, such as 2025-01-31 12:00:00."
                )
        if source.cursor and not (self.cursor.type.is_time or self.cursor.type.kind == "integer"):
            raise BatchError(
                f"The cursor {source.cursor} is {self._stored[source.cursor].sql_type} in {self.name}. "
                "It must be an integer, a date or a timestamp."
            )
        if source.key:
            self._check_key()

    def greatest_cursor(self) -> str | None:
        """The greatest cursor in the table, to start the mark from.

        A time in the future does not count, since rows that are yet to be written would be behind that mark.
        """
        found = self._greatest(self.cursor.name, datetime.now(UTC) if self.cursor.type.is_time else None)
        return None if found is None else str(found)

    def cautions(self) -> list[str]:
        versions = dict.fromkeys(filter(None, [self.source.cursor, self.source.order_by]))
        return [
            f"{name} has no time zone in the table, so its values are taken for UTC. If the source gives "
            "offsets and the old job stored local times, convert those to UTC, or new rows will look too old."
            for name in versions
            if self._stored[name].lacks_zone
        ]

    def prepare(self, *, forgets_lineage: bool, dry_run: bool) -> list[str]:
        """Returns what it did. No row is written, unless the table has lineage from a ledger that is lost."""
        database, key, notes = self.database, self.source.key, []
        if missing := {name: kind for name, kind in LINEAGE.items() if name not in self._stored}:
            notes.append(f"It gets the nullable columns {', '.join(missing)}.")
        if key and not database.has_unique_index(self.name, key):
            notes.append(f"It gets a unique index on ({', '.join(key)}).")
        if not dry_run:
            database.add_columns(self.name, database.sql_types(missing))
            if key:
                database.ensure_unique(self.name, key)
            if forgets_lineage and {ROW_HASH, RUN_ID} & self._stored.keys():
                database.allow_changes(self.name)
                self._forget_lineage()
        return notes

    def _check_key(self) -> None:
        key = ", ".join(self.source.key)
        if not self.database.fits_partitions(self.name, self.source.key):
            raise BatchError(f"The key ({key}) must include the columns by which {self.name} is partitioned.")
        if keyless := self._count_keyless():
            raise BatchError(
                f"{self.name} has {counted(keyless, 'row')} with a null in the key ({key}). Fill in the key, "
                "or set key to other columns."
            )
        if not self.database.has_unique_index(self.name, self.source.key) and (
            repeats := self._repeated_keys()
        ):
            examples = "; ".join(", ".join(f"{each!s:.80}" for each in row) for row in repeats)
            raise BatchError(
                f"The key ({key}) is not unique in {self.name}, where these repeat: {examples}. Remove the "
                "duplicates, or set key to columns that are unique together."
            )

    @sql
    def _count_keyless(self) -> int: ...
    @sql
    def _repeated_keys(self) -> list[tuple[Any, ...]]: ...
    @sql
    def _greatest(self, column: str, until: datetime | None) -> object: ...
    @sql
    def _forget_lineage(self) -> None: ...
