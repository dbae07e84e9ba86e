"""Finding and deleting the rows that hold a value, or one of some keys, in a table and those beside it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

import polars as pl

from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.ledger.schemas import Schema
from etl_pipeline.model.types import TEXT, ColumnType
from etl_pipeline.write.undo_log import UndoLog


class TableCopies:
    """A source's table, its side tables and their undo logs, from which rows are to be erased.

    Use it in a transaction. It keeps no undo data, since that would be another copy of the rows.
    """

    def __init__(self, database: Database, table: str, schema: Schema) -> None:
        self.database, self.table, self._schema = database, table, schema
        named = (name for log in UndoLog.all_of(database, table) for name in (log.table, log.name))
        #: The source's table, its side tables and the undo data of each, as far as they exist.
        self.tables = list(filter(database.has_table, named))
        #: Each temporary table of wanted values, with its columns.
        self.wanted: dict[str, list[str]] = {}

    def want(self, values: pl.DataFrame) -> None:
        """Also select the stored rows that equal a row of `values` in all of that frame's columns."""
        if values.height and self.tables and set(values.columns) <= self._schema.types.keys():
            name, types = (
                f"_erased_{len(self.wanted)}",
                {each: self._schema.types[each] for each in values.columns},
            )
            self.database.create_from(name, values, types)
            pinned = (each.native for each in self._schema.columns if each.name in types)
            self.database.convert(name, list(filter(None, pinned)))
            self.wanted[name] = values.columns

    def rows(self, table: str, names: Collection[str]) -> Iterator[pl.DataFrame]:
        """Those of these columns that the table has, as text."""
        stored, known = self.database.columns(table), self._schema.types
        if types := {name: known[name] for name in names if name in stored and name in known}:
            yield from self.database.frames(self._rows(table, types), dict.fromkeys(types, pl.String()))

    def delete(self, table: str) -> int:
        self.database.allow_changes(table)
        with self.database.users_search_path():  # For an adopted table's triggers.
            return self._delete(table)

    def still_held(self, column: str, texts: Collection[str]) -> list[str]:
        """Those of these values that a row of the table has."""
        if column not in self.database.columns(self.table):
            return []
        self.database.create_from("_texts", pl.DataFrame({"text": list(texts)}), {"text": TEXT})
        found = self._still_held(column)
        self.database.drop("_texts")
        return found

    def close(self) -> None:
        for name in self.wanted:
            self.database.drop(name)

    @sql
    def count(self, table: str) -> int: ...
    @sql
    def count_children(self, child: str, column: str, parent_column: str) -> int: ...
    @sql
    def count_alike(self, column: str, text: str) -> int:
        """How many other rows have the text in another letter case, or with spaces around it."""

    @sql
    def _rows(self, table: str, types: Mapping[str, ColumnType]) -> Sql: ...
    @sql
    def _delete(self, table: str) -> int: ...
    @sql
    def _still_held(self, column: str) -> list[str]: ...
