"""SQLite as a source. Any column can hold any value, so a declared type is only a hint."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.databases.statements import sql
from etl_pipeline.model.errors import BatchError, TransientError
from etl_pipeline.model.types import TEXT
from etl_pipeline.sources.sql.session import ANY_DECIMAL, Field, FoundTable, Session, decimal_type

_KINDS = {
    "INT": "integer",
    "CHAR|CLOB|TEXT|BLOB": "text",
    "REAL|FLOA|DOUB": "float",
    "BOOL": "boolean",
    "DATETIME|TIMESTAMP": "timestamp",
    "DATE": "date",
    "JSON": "json",
}


class SqliteSession(Session):
    _placeholder = "?"

    def __init__(self, file: Path, *, copies_tables: bool) -> None:
        super().__init__(copies_tables=copies_tables)
        self._file = file
        with self.errors():
            self._connection = sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=60)

    def describe(self, relation: str) -> list[Field]:
        with self.errors():  # A view is the only way to the declared types of a query.
            self._connection.execute(f"create temporary view _described as select * from {relation}")
            columns = self._connection.execute(
                "select name, upper(type) from pragma_table_info('_described')"
            )
            return [
                Field(name, _type(declared) if declared != "BLOB" or self._holds_bytes(name) else None)
                for name, declared in columns.fetchall()
            ]

    def describe_table(self, source: Source, *, keeps_types: bool) -> list[Field]:
        """A column with no declared type is copied as text. Raises `BatchError` if that would merge keys.

        Such a column may hold both 1 and '1', which SQLite treats as different.
        """
        fields = self.describe(relation := self.relation(source))
        own = source.member.table.key if source.member and source.key else ()
        key = [each for each in fields if each.name in own]
        if not all(each.type for each in key):
            texts = ", ".join(f"cast({self._as_text(each)} as text)" for each in key)
            twice = (
                f"select 1 from {relation} where ({texts}) = ({texts}) group by {texts} having count(*) > 1"
            )
            with self.errors():
                if self._connection.execute(twice).fetchone():
                    raise BatchError(
                        f"{source.label} has keys that differ only in their types, as 1 and '1' do. "
                        f"Set {source.setting}.key to [], to copy it with no key."
                    )
        return [replace(each, type=each.type or TEXT) for each in fields]

    @sql
    def tables(self) -> list[FoundTable]: ...

    def _holds_bytes(self, name: str) -> bool:
        """Newer versions of SQLite call a view's column BLOB also where it has no type at all."""
        first = (
            f"select typeof({self.quote(name)}) from _described where {self.quote(name)} is not null limit 1"
        )
        return ("blob",) in self._connection.execute(first)

    def compare(self, field: Field, operator: str, bound: int | datetime) -> str:
        """Values of the wrong type also match, so that they are read and become rejects."""
        column = self.quote(field.name)
        if isinstance(bound, int):
            return f"(typeof({column}) in ('text', 'blob') or {column} {operator} ?)"
        # As text, a time written with a space sorts before an earlier one with a T. julianday() rounds.
        day = f"case when {column} like '____-__-__%' then julianday({column}) end"
        return f"coalesce({day} {operator[0]}= julianday(?), {column} is not null)"

    def select(self, fields: Sequence[Field], relation: str, rest: str, bounds: Sequence[Any]) -> None:
        stored = [str(bound) if isinstance(bound, datetime) else bound for bound in bounds]
        super().select(fields, relation, rest, stored)

    def _as_text(self, field: Field) -> str:
        column = self.quote(field.name)
        return f"case typeof({column}) when 'blob' then lower(hex({column})) else {column} end"

    def _streaming_cursor(self) -> Any:
        return self._connection.cursor()

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            is_busy = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
            raise (TransientError if is_busy else BatchError)(f"{self._file}: {error}.") from None


def _type(declared: str) -> ColumnType | None:
    if decimal := re.fullmatch(r"(?:NUMERIC|DECIMAL)\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?", declared):
        return decimal_type(int(decimal[1]), int(decimal[2] or 0)) if decimal[1] else ANY_DECIMAL
    return next(
        (ColumnType.parse(kind) for words, kind in _KINDS.items() if re.search(words, declared)), None
    )
