"""A transform's result in a temporary table, and the checks on it before it is published."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from etl_pipeline.config import ColumnType
from etl_pipeline.config.transforms import LoadTable
from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.errors import BatchError, did_you_mean, listed
from etl_pipeline.model.rows import LINEAGE
from etl_pipeline.model.types import Kind

_KINDS: dict[str, Kind] = {
    "bigint": "integer",
    "numeric|real|double": "float",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp",
}


class TransformResult:
    table = "_built"

    def __init__(self, database: Database, query: str) -> None:
        self.database, self.query = database, re.sub(r";(\s|--.*)*\Z", "", query)
        with database.users_search_path():
            # SQLite numbers a name that it meets again.
            names = [re.sub(r":\d+$", "", name) for name in database.column_names(self._describe())]
            kept = {position: name for position, name in enumerate(names) if name not in LINEAGE}
            folded = [name.lower() for name in kept.values()]
            if repeated := sorted({name for name in folded if folded.count(name) > 1}):
                raise BatchError(
                    f"it has two columns named {listed(repeated)}. Give each its own name, with AS."
                )
            self._build(len(names), kept)
        #: Each column's SQL type.
        self.types = database.result_types(self.table)
        self.rows = database.count(self.table)

    def column(self, spelled: str) -> str:
        """The column that a setting means. Raises `BatchError` if there is none."""
        for name in self.types:
            if name.lower() == spelled.lower():
                return name
        advice = did_you_mean(spelled, self.types) or f" Its columns are: {listed(list(self.types), 30)}."
        raise BatchError(f'it has no column "{spelled}".{advice}')

    def kind(self, column: str) -> ColumnType:
        """The nearest of our own types."""
        found = (
            kind for pattern, kind in _KINDS.items() if re.fullmatch(rf"({pattern})[^[]*", self.types[column])
        )
        return ColumnType(next(found, "text"))

    def nulls(self) -> dict[str, int]:
        return dict(zip(self.types, self._count_nulls(list(self.types)), strict=True))

    def verify(self, settings: LoadTable) -> list[str]:
        """Returns warnings. Raises `BatchError` for a required column, a key or a NOT NULL that fails."""
        warnings = []
        for spelled, expected in settings.columns.items():
            if not expected.required and spelled.lower() not in map(str.lower, self.types):
                warnings.append(f"{settings.name} has no column {spelled}.")
            elif not self._is_of_type(name := self.column(spelled), expected.type):
                warnings.append(
                    f"{settings.name}.{name} is {self.types[name]}, and should be {expected.type}."
                )
        key = [self.column(name) for name in settings.primary_key]
        for name in dict.fromkeys([*key, *map(self.column, settings.not_null)]):
            if nulls := self._count_nulls([name])[0]:
                raise BatchError(f"{name} must have a value, and is null in {nulls:,} of its rows.")
        for copies, *values in self._repeated_keys(key) if key else ():
            shown = ", ".join(map(str, values))
            raise BatchError(f'{copies:,} rows have the primary key ({", ".join(key)}) = "{shown:.200}".')
        return warnings

    def text(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """These columns as text, after one that is there to give the height. At least one chunk."""
        schema = {"_": pl.Int8(), **dict.fromkeys(columns, pl.String())}
        yield from self.database.frames(self._as_text(columns), schema)
        if not self.rows:
            yield pl.DataFrame(schema=schema)

    @sql
    def copy_to(self, table: str, casts: Mapping[str, str], lineage: Mapping[str, Any]) -> None: ...
    @sql
    def count_lost(self, column: str, stored_type: str) -> int: ...
    @sql
    def _describe(self) -> Sql: ...
    @sql
    def _build(self, width: int, kept: Mapping[int, str]) -> None: ...
    @sql
    def _count_nulls(self, columns: Sequence[str]) -> tuple[int, ...]: ...
    @sql
    def _repeated_keys(self, key: Sequence[str]) -> list[tuple[Any, ...]]: ...
    @sql
    def _as_text(self, columns: Sequence[str]) -> Sql: ...

    def _is_of_type(self, column: str, expected: ColumnType | None) -> bool:
        found = self.kind(column)
        if expected is None or self.types[column] in ("", self.database.sql_type(expected)):
            return True
        if expected.kind in ("decimal", "float"):
            return found.is_number
        is_flag = expected.kind == "boolean" and self.database.decimals_are_floats  # SQLite has 0 and 1.
        return found.kind == ("integer" if is_flag else expected.kind) != "text"
