"""A batch's rows in a temporary table, for the rules that run as SQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from etl_pipeline.databases.database import Database, TableDefinition
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.batches import Column
from etl_pipeline.model.names import BATCH_TABLE, BATCH_VIEW, POSITION
from etl_pipeline.model.types import INTEGER


class BatchTable:
    table, view, position = BATCH_TABLE, BATCH_VIEW, POSITION

    def __init__(self, database: Database, columns: Sequence[Column]) -> None:
        self.database, self._columns, self._rows = database, columns, 0
        self._types = {each.name: each.type for each in columns} | {POSITION: INTEGER}

    @classmethod
    @contextmanager
    def temporary(
        cls, database: Database, columns: Sequence[Column], copy_of: str = ""
    ) -> Iterator[BatchTable]:
        """All that is done inside is rolled back, so a rule's query can change nothing."""
        with database.transaction(keep=False, writes=False):
            batch = cls(database, columns)
            if copy_of:
                database.create_as(BATCH_TABLE, batch._numbered(copy_of))
            else:
                database.create(
                    BATCH_TABLE, TableDefinition(database.sql_types(batch._types)), temporary=True
                )
            yield batch

    def add(self, rows: pl.DataFrame) -> None:
        positions = pl.int_range(self._rows, self._rows + rows.height, eager=True).alias(POSITION)
        self._rows += rows.height
        numbered = rows.with_columns(positions).select(list(self._types))
        self.database.copy(BATCH_TABLE, self.database.encode(numbered, self._types))

    def complete(self) -> None:
        """Call it once the rows are added."""
        self.database.convert(BATCH_TABLE, [each.native for each in self._columns if each.native])
        self.database.analyze(BATCH_TABLE, list(self._types))
        self._create_view([each.name for each in self._columns])

    def count(self, query: str) -> int:
        with self.database.users_search_path():
            return self._count(query)

    def positions(self, traced: str) -> pl.Series:
        with self.database.users_search_path():
            return self._fetch(self._positions(traced)).str.split(",").cast(pl.List(pl.UInt32))

    def unlike(self, column: str, patterns: Sequence[str], escape: str | None, must_match: str) -> pl.Series:
        return self._fetch(self._unlike(column, patterns, escape, must_match)).cast(pl.UInt32)

    def _fetch(self, query: Sql) -> pl.Series:
        schema = {POSITION: pl.String()}
        return pl.concat([pl.DataFrame(schema=schema), *self.database.frames(query, schema)]).to_series()

    @sql
    def _numbered(self, table: str) -> Sql: ...
    @sql
    def _create_view(self, columns: Sequence[str]) -> None: ...
    @sql
    def _count(self, query: str) -> int: ...
    @sql
    def _positions(self, query: str) -> Sql: ...
    @sql
    def _unlike(self, column: str, patterns: Sequence[str], escape: str | None, must_match: str) -> Sql: ...
