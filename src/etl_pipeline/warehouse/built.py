"""A transform's result in a temporary table, and the checks on it before it is published."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from etl_pipeline.config import ColumnType
from etl_pipeline.config.transforms import LoadTable
from etl_pipeline.model.errors import BatchError, did_you_mean, listed
from etl_pipeline.model.rows import LINEAGE
from etl_pipeline.model.types import Kind
from etl_pipeline.warehouse.database import Database

_TABLE = "_built"
_KINDS: dict[str, Kind] = {
    "bigint": "integer",
    "numeric|real|double": "float",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp",
}


class Built:
    table = _TABLE

    def __init__(self, database: Database, sql: str) -> None:
        self._database = database
        sql = re.sub(r";(\s|--.*)*\Z", "", sql)
        # SQLite numbers a name that it meets again.
        names = [re.sub(r":\d+$", "", name) for name in database.describe("transform.describe", sql=sql)]
        kept = {position: name for position, name in enumerate(names) if name not in LINEAGE}
        folded = [name.lower() for name in kept.values()]
        if repeated := sorted({name for name in folded if folded.count(name) > 1}):
            raise BatchError(f"it has two columns named {listed(repeated)}. Give each its own name, with AS.")
        self.run("transform.build", sql=sql, width=len(names), kept=kept)
        #: Each column's SQL type.
        self.types = database.result_types(_TABLE)
        self.rows: int = database.query("table.count", table=_TABLE)[0][0]

    def run(self, statement: str, **shape: Any) -> int:
        return self._database.execute(statement, built=_TABLE, **shape)

    def ask(self, statement: str, **shape: Any) -> list[tuple[Any, ...]]:
        return self._database.query(statement, built=_TABLE, **shape)

    def drop(self) -> None:
        self._database.execute("table.drop", table=_TABLE)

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
        return dict(zip(self.types, self.ask("transform.count_nulls", columns=self.types)[0], strict=True))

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
            if nulls := self.ask("transform.count_nulls", columns=[name])[0][0]:
                raise BatchError(f"{name} must have a value, and is null in {nulls:,} of its rows.")
        for copies, *values in self.ask("transform.repeated_keys", key=key) if key else ():
            shown = ", ".join(map(str, values))
            raise BatchError(f'{copies:,} rows have the primary key ({", ".join(key)}) = "{shown:.200}".')
        return warnings

    def text(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """These columns as text, after one that is there to give the height. At least one chunk."""
        schema = {"_": pl.Int8(), **dict.fromkeys(columns, pl.String())}
        yield from self._database.frames("transform.as_text", schema, built=_TABLE, columns=columns)
        if not self.rows:
            yield pl.DataFrame(schema=schema)

    def _is_of_type(self, column: str, expected: ColumnType | None) -> bool:
        found = self.kind(column)
        if expected is None or self.types[column] in ("", self._database.sql_type(expected)):
            return True
        if expected.kind in ("decimal", "float"):
            return found.is_number
        is_flag = expected.kind == "boolean" and self._database.decimals_are_floats  # SQLite has 0 and 1.
        return found.kind == ("integer" if is_flag else expected.kind) != "text"
