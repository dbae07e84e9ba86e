"""Finding the values of a column that its parent table lacks."""

from __future__ import annotations

import re
from typing import Any

import polars as pl

from etl_pipeline.config.pipeline import Parent
from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.errors import BatchError, did_you_mean
from etl_pipeline.model.types import INTEGER, ColumnType

_NUMBER = r"bigint|int|smallint|numeric|real|double"


class ParentTable:
    """Raises `BatchError` if the table or its column is gone."""

    def __init__(self, database: Database, parent: Parent) -> None:
        self.database, self.table, self.column = database, parent.table, parent.column
        self.columns = {name.lower(): kind for name, kind in database.columns(parent.table).items()}
        if parent.column not in self.columns:
            advice = did_you_mean(parent.column, self.columns)
            raise BatchError(f"the parent {parent.table}.{parent.column} does not exist.{advice}")

    def lacks(self, values: pl.Series, column_type: ColumnType) -> pl.Series:
        asked = values.drop_nulls().unique().to_frame("value").with_columns(position=pl.int_range(pl.len()))
        self.database.create_from("_asked", asked, {"value": column_type, "position": INTEGER})
        positions = self._unmatched_positions()
        self.database.drop("_asked")
        return asked["value"].gather(positions)

    def is_compared_as_text(self, sql_type: str) -> bool:
        own = self.columns[self.column]
        return sql_type != own and not (re.match(_NUMBER, sql_type) and re.match(_NUMBER, own))

    @sql
    def orphans_in(self, table: str, column: str) -> list[tuple[Any, int]]:
        """Each value with no parent, and how many live rows have it."""

    @sql
    def waiting_rejects(self, rejects: Sql, table: str, column: str) -> list[int]:
        """The ids of those whose first fault is a missing parent, which has now arrived."""

    @sql
    def _unmatched_positions(self) -> list[int]: ...
