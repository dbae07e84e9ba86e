"""Reading some of a table's rows back, as text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.batches import Delivery
from etl_pipeline.model.types import ColumnType


@dataclass(frozen=True)
class StoredRows:
    database: Database
    table: str
    #: The columns to read.
    types: Mapping[str, ColumnType]

    def frames(self, query: Sql) -> Iterator[pl.DataFrame]:
        return self.database.frames(query, dict.fromkeys(self.types, pl.String()))

    @sql
    def all(self) -> Sql: ...
    @sql
    def most_decimals(self, column: str) -> int:
        """The most decimal places in a PostgreSQL `numeric` column of no stated size."""

    @sql
    def of_delivery(self, delivery: Delivery) -> Sql: ...
    @sql
    def between(self, clock: str, start: datetime | None, end: datetime | None, by_delivery: bool) -> Sql:
        """The rows whose `clock` column is in this range, closed and softly deleted ones included."""

    @sql
    def of_keys(self, keys: Sql, key: Sequence[str]) -> Sql:
        """A key with no live row has nulls in the other columns."""
