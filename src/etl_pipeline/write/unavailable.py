"""Fills Debezium's marker for an unchanged value with the value of the key's version before."""

from __future__ import annotations

from collections.abc import Mapping

import polars as pl

from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.errors import listed
from etl_pipeline.model.rows import UNAVAILABLE
from etl_pipeline.model.text import counted
from etl_pipeline.model.types import ColumnType
from etl_pipeline.write.stage import Stage


class UnavailableValues:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.database, self.plan = stage, stage.database, stage.plan
        types = self.plan.types if self.plan.key and not self.plan.source.member else {}
        if self.plan.source.is_lake_only:
            kept = self.plan.schema.kept
            types = {each.name: kept.get(each.name, each.stored_type) for each in self.plan.batch.columns}
        cast = {each.name for each in self.plan.batch.columns if each.sql_type}
        self._markers = {
            name: UNAVAILABLE[kind.kind]
            for name, kind in types.items()
            if kind.kind in UNAVAILABLE
            and name not in self.plan.key
            and not name.startswith("_")
            and name not in cast
        }
        #: The columns in which a marker has been seen.
        self.columns: set[str] = set()
        #: The same for a lake-only source, whose table holds only keys, and so has no value to give.
        self._unfillable: set[str] = set()

    @property
    def scratch(self) -> list[str]:
        return ["_marked_rows"] * bool(self.columns)

    def find(self, chunk: pl.DataFrame) -> pl.Series:
        """Marks the rows whose marker may be filled. Any one thread may call it."""
        has_marker = pl.repeat(False, chunk.height, eager=True)
        for name, marker in self._markers.items():
            if name in chunk and (is_marker := chunk[name].eq_missing(marker)).any():
                (self._unfillable if self.plan.source.is_lake_only else self.columns).add(name)
                has_marker |= is_marker
        return has_marker & (not self._unfillable)

    def fill(self) -> list[str]:
        """Call it before the stage is classified. Returns a warning about the markers that have to stay."""
        if self._unfillable:
            return [
                f"{self.plan.batch.label}: Debezium's marker for an unchanged value stays in "
                f"{listed(sorted(self._unfillable))}, since table: null keeps no earlier values."
            ]
        if not (markers := {name: self._markers[name] for name in sorted(self.columns)}):
            return []
        self.database.create_as("_marked_rows", self._marked_rows(markers))
        self.stage.allow_changes()
        for name, marker in markers.items():
            self._fill(name, marker)
        if not (left := self._count_marked(markers)):
            return []
        return [
            f"{self.plan.batch.label}: {counted(left, 'row')} had Debezium's marker for an unchanged value "
            f"in {listed(list(markers))}, and no earlier version to take the value from. "
            "Have Debezium take a snapshot of the table, which has the values, and load that."
        ]

    @sql
    def filled_rows(self, types: Mapping[str, ColumnType]) -> Sql:
        """These columns, as text, of the staged rows that came with a marker."""

    @sql
    def _marked_rows(self, markers: Mapping[str, str]) -> Sql: ...
    @sql
    def _count_marked(self, markers: Mapping[str, str]) -> int: ...
    @sql
    def _fill(self, column: str, marker: str) -> None: ...
