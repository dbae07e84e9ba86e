"""What the databases that a source can read have in common."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

import polars as pl
from pydantic import Json

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.config.variables import expand
from etl_pipeline.databases.statements import Sql
from etl_pipeline.model.tables import Key, TablePlace
from etl_pipeline.model.types import MAX_PRECISION, TEXT

#: A decimal whose size the database leaves open.
ANY_DECIMAL = ColumnType("decimal")


@dataclass(frozen=True)
class Field:
    name: str
    #: None where the database does not say.
    type: ColumnType | None
    has_zone: bool = False
    is_binary: bool = False
    #: True for an array or a record, which the database does not write as JSON unless asked.
    is_nested: bool = False
    #: In a copy of a table: the type that PostgreSQL has for it, where `type` would change it.
    sql_type: str | None = None
    #: PostgreSQL's type for its values as text, where some of them may not fit `type`.
    exact_type: str | None = None


class FoundTable(TablePlace):
    """A table as the database's catalog lists it now."""

    key: Json[tuple[str, ...]]
    #: Whether it has our lineage columns.
    is_a_copy: bool


class Session(ABC):
    """A read-only connection. It raises `TransientError` for a failure that may pass, else `BatchError`."""

    _quote_mark: ClassVar[str] = '"'
    #: The driver's own mark for a parameter. Where it is %s, a % in the statement has to be doubled.
    _placeholder: ClassVar[str] = "%s"
    #: Whether one database may have several schemas.
    has_schemas: ClassVar[bool] = False

    _connection: Any
    _cursor: Any
    _parameters: list[Any]

    def __init__(self, *, copies_tables: bool) -> None:
        #: Whether it reads for a database source, whose values must not depend on the server's settings.
        self._copies_tables = copies_tables

    @property
    def database(self) -> Session:
        return self

    def bind(self, value: Any) -> str:
        self._parameters.append(value)
        return self._placeholder

    def run(self, statement: Sql) -> int | tuple[list[str], list[Any]]:
        """Run the statement of an `@sql` method. Returns its columns and rows, or else its row count."""
        with self.errors(), closing(self._connection.cursor()) as cursor:
            cursor.execute(*self._render(statement))
            if cursor.description is None:
                return int(cursor.rowcount)
            return [column[0] for column in cursor.description], list(cursor.fetchall())

    def _render(self, statement: Sql) -> tuple[Any, ...]:
        """The arguments for `execute`. Empty parameters are left out, so a % need not be doubled."""
        self._parameters = []
        text = statement.render()
        return (text, self._parameters) if self._parameters else (text,)

    def quote(self, name: str) -> str:
        mark = self._quote_mark
        return self._escape(mark + name.replace(mark, mark * 2) + mark)

    def relation(self, source: Source) -> str:
        """The source's rows, as the part of a statement that follows FROM."""
        if source.member:
            return (
                f"{self.quote(source.member.table.schema_name)}.{self.quote(source.member.table.table_name)}"
            )
        if source.source_table:
            return ".".join(map(self.quote, source.source_table.split(".")))
        # On lines of its own, since it may end in a comment.
        query = re.sub(r";\s*(--[^\n']*\s*)*$", "", expand(source.query or "", keeps_unset=True))
        return f"(\n{self._escape(query)}\n) as source_rows"

    def compare(self, field: Field, operator: str, bound: int | datetime) -> str | None:
        """A condition with one parameter, which may match extra rows but misses none.

        None if the database cannot compare this column with the bound.
        """
        kind = field.type
        if kind and (kind.is_time if isinstance(bound, datetime) else kind.is_number):
            return f"{self.quote(field.name)} {operator} {self._placeholder}"
        return None

    def where_keys(self, key: Sequence[Field], keys: Sequence[Key]) -> tuple[str, list[Any]]:
        """A WHERE clause for the rows that have these keys, as the log gives them, and its parameters."""
        raise NotImplementedError

    def keys_as_text(self, key: Sequence[Field], keys: Sequence[Key]) -> pl.DataFrame:
        """The keys from the log, written as `read` would give them."""
        raise NotImplementedError

    def select(self, fields: Sequence[Field], relation: str, rest: str, bounds: Sequence[Any]) -> None:
        columns = ", ".join(map(self._as_text, fields))
        with self.errors():
            self._cursor = self._streaming_cursor()
            self._cursor.execute(f"select {columns} from {relation} {rest}", tuple(bounds))

    def read(self, fields: Sequence[Field], size: int) -> pl.DataFrame:
        """The next rows, as text. A float's text is the shortest that gives it back."""
        with self.errors():
            rows = self._cursor.fetchmany(size)
        schema = {field.name: pl.String for field in fields}
        return pl.DataFrame(list(rows), schema, orient="row", strict=False)

    def confirm_end(self, label: str) -> None:
        """Call it after the last row. Raises `IncompleteReadError` if the server has left something out."""

    def close(self) -> None:
        self._connection.close()

    @abstractmethod
    def describe(self, relation: str) -> list[Field]: ...

    @abstractmethod
    def describe_table(self, source: Source, *, keeps_types: bool) -> list[Field]:
        """The columns of a database source's table. With `keeps_types`, the target is PostgreSQL."""

    @abstractmethod
    def tables(self) -> list[FoundTable]:
        """The tables that the login can see, without views and partitions."""

    @abstractmethod
    def _as_text(self, field: Field) -> str:
        """An expression whose values the driver gives with every digit. Binary values are in hex.

        For a bytea, that starts with \\x.
        """

    @abstractmethod
    def _streaming_cursor(self) -> Any: ...

    @abstractmethod
    def errors(self) -> AbstractContextManager[None]: ...

    def _escape(self, sql: str) -> str:
        return sql.replace("%", "%%") if self._placeholder == "%s" else sql


def decimal_type(precision: int, scale: int) -> ColumnType:
    return ColumnType("decimal", precision, scale) if 0 <= scale <= precision <= MAX_PRECISION else TEXT
