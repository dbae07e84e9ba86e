"""Finding the values that a column's `sql_type` would refuse, cut or round."""

from __future__ import annotations

import re

import polars as pl

from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import sql
from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.types import INTEGER


class Cast:
    def __init__(self, database: Database, column: Column) -> None:
        self.database, self.column = database, column
        self.sql_type = database.canonical_types({"value": str(column.sql_type)})["value"]
        unsized = re.sub(r"\(.*\)", "", self.sql_type)
        #: With no length, `character` and `bit` would mean a length of 1.
        self.unsized = re.sub(
            r"^bit\b(?! varying)", "varbit", re.sub(r"^character\b(?! varying)", "bpchar", unsized)
        )

    def misfits(self, values: pl.Series) -> pl.Series:
        asked = values.drop_nulls().unique().to_frame("value").with_columns(position=pl.int_range(pl.len()))
        with self.database.transaction(keep=False, writes=False):
            self.database.create_from("_asked", asked, {"value": self.column.type, "position": INTEGER})
            try:
                with self.database.transaction():
                    positions = self._changed()
            except BatchError:  # One value stops the statement, so each has to be tried by itself.
                self._create_function()
                positions = self._refused()
        return asked["value"].gather(positions)

    @sql
    def _changed(self) -> list[int]: ...
    @sql
    def _create_function(self) -> None: ...
    @sql
    def _refused(self) -> list[int]: ...
