"""The digests of a table's rows and of its copy's, in a temporary table in which they are paired."""

from __future__ import annotations

import json

import polars as pl

from etl_pipeline.databases.database import Database, TableDefinition
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.rows import dtype
from etl_pipeline.model.types import INTEGER, TEXT
from etl_pipeline.model.verification import Difference, Kind

_TYPES = {"identity": TEXT, "digest": TEXT, "file": TEXT, "line": INTEGER, "side": INTEGER}


class Digests:
    """Use it in a transaction that is rolled back. `identity` is a row's key as JSON, or else its digest."""

    def __init__(self, database: Database, *, has_key: bool) -> None:
        self.database, self.has_key = database, has_key
        database.create("_digests", TableDefinition(database.sql_types(_TYPES)), temporary=True)

    def add(self, rows: pl.DataFrame, *, is_copy: bool) -> None:
        sided = rows.with_columns(side=-1 if is_copy else 1).cast(
            {name: dtype(kind) for name, kind in _TYPES.items()}
        )
        self.database.copy("_digests", self.database.encode(sided, _TYPES))

    def compare(self) -> dict[Kind, int]:
        self.database.create_as("_differences", self._differences())
        return dict(self._count())

    def first(self, kind: Kind, most: int) -> list[Difference]:
        return [
            Difference(key=json.loads(identity) if self.has_key else {}, file=file, line=line, row_hash=None)
            for identity, file, line in self._first(kind, most)
        ]

    @sql
    def _differences(self) -> Sql: ...
    @sql
    def _count(self) -> list[tuple[Kind, int]]: ...
    @sql
    def _first(self, kind: Kind, most: int) -> list[tuple[str, str | None, int | None]]: ...
