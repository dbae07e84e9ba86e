"""Finding the loaded row that has the same key as a reject."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import sql
from etl_pipeline.model.batches import Column
from etl_pipeline.model.rows import FILE, LINE, LINEAGE, REJECT_ID, SOURCE_DATE
from etl_pipeline.model.types import INTEGER, TEXT, TIMESTAMP
from etl_pipeline.write.order import VersionOrder


@dataclass(frozen=True)
class KeyHolder:
    #: None for a row that the table had when it was adopted.
    file: str | None
    line: int | None
    values: dict[str, str | None]
    #: Whether it is newer than the row that asks for its key.
    is_newer: bool


@dataclass(frozen=True)
class KeyHolders:
    database: Database
    source: Source
    columns: Sequence[Column]

    def of(self, rows: pl.DataFrame) -> dict[int, KeyHolder]:
        """By the `REJECT_ID` of each typed row whose key a live row of the table has."""
        database, own = self.database, {each.name: each.stored_type for each in self.columns}
        order, known = VersionOrder.of(self.source, own), own | LINEAGE | {SOURCE_DATE: TIMESTAMP}
        compared = {name: known[name] for name in (*self.source.key, *order.terms)} | {REJECT_ID: INTEGER}
        stored = database.columns(self.source.table)
        shown = {name: kind for name, kind in own.items() if name in stored}
        with database.transaction(keep=False):
            database.create_from("_moved", rows.select(list(compared)), compared)
            database.convert(
                "_moved", [each.native for each in self.columns if each.native and each.name in compared]
            )
            found = self._find(order, {FILE: TEXT, LINE: INTEGER} | shown)
        return {
            reject_id: KeyHolder(
                file, line and int(line), dict(zip(shown, values, strict=True)), bool(is_newer)
            )
            for reject_id, is_newer, file, line, *values in found
        }

    @sql
    def _find(self, order: VersionOrder, shown: dict[str, ColumnType]) -> list[tuple[Any, ...]]: ...
