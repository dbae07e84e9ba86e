"""PostgreSQL as a source, through a cursor on the server."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import Any

import polars as pl
import psycopg
from psycopg.rows import tuple_row

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.databases import postgres_client
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.connections import Connections
from etl_pipeline.model.tables import Key
from etl_pipeline.model.types import TEXT
from etl_pipeline.model.value import Value
from etl_pipeline.sources.sql.session import ANY_DECIMAL, Field, FoundTable, Session, decimal_type

_KINDS = {
    **dict.fromkeys(["int2", "int4", "int8"], "integer"),
    **dict.fromkeys(["float4", "float8"], "float"),
    **dict.fromkeys(["timestamp", "timestamptz"], "timestamp"),
    **dict.fromkeys(["json", "jsonb"], "json"),
    "bool": "boolean",
    "date": "date",
}
# The time zone stays the server's, so that a query gives the days that it gives in psql.
# They last for the one transaction, so that behind a pooler they reach nobody else.
_SETTINGS = (
    "set local client_encoding = 'UTF8'; set local datestyle = 'ISO'; set local extra_float_digits = 1"
)
# With row_security off, a query fails if a policy would hide rows from it.
_COPY_SETTINGS = (
    "set local timezone = 'UTC'; set local intervalstyle = 'postgres'; set local bytea_output = 'hex'; "
    "set local row_security = off"
)
#: Our column types hold every value of these types exactly.
_EXACT_TYPES = {"int2", "int4", "int8", "float8", "bool", "text", "varchar"}
#: They hold these too, except for NaN and the years outside 1 to 9999.
_NEARLY_EXACT_TYPES = {"numeric", "date", "timestamp", "timestamptz"}


class _Type(Value):
    name: str
    #: The name with its size, such as numeric(12,2).
    spelled: str
    is_array: bool
    is_nested: bool
    #: Whether every PostgreSQL has it, and its text means the same in each.
    is_portable: bool


class PostgresSession(Session):
    has_schemas = True

    def __init__(
        self, url: str, conn_id: str | None, connections: Connections, *, copies_tables: bool
    ) -> None:
        super().__init__(copies_tables=copies_tables)
        self._types: dict[str, _Type] = {}
        with self.errors():
            self._connection = (
                connections.postgres(conn_id) if conn_id else postgres_client.connect(url, "url")
            )
            self._connection.row_factory, self._connection.prepare_threshold = tuple_row, None
        self.begin()

    def begin(self, *, writes: bool = False) -> None:
        """End the transaction, by a commit unless it has failed, and start the next."""
        with self.errors():
            self._connection.commit()
            self._connection.read_only = not writes
            # The default would plan for the first tenth of the rows.
            self._connection.execute(f"{_SETTINGS}; set local cursor_tuple_fraction = 1")
            if self._copies_tables:
                self._connection.execute(_COPY_SETTINGS)

    def stream(self, statement: Sql) -> Generator[tuple[Any, ...]]:
        with self.errors(), self._connection.cursor("streamed", binary=True) as cursor:
            cursor.itersize = 1_000
            yield from cursor.execute(*self._render(statement))

    def relation(self, source: Source) -> str:
        """Adds ONLY, unless the table is partitioned.

        A table that inherits from another is copied by itself, while a partition's rows belong to its parent.
        """
        name, table = super().relation(source), source.member and source.member.table
        return (
            f"only {name}"
            if table and not self._is_partitioned(table.schema_name, table.table_name)
            else name
        )

    def describe(self, relation: str) -> list[Field]:
        with self.errors():
            found = psycopg.Cursor(self._connection).execute(f"select * from {relation} limit 0".encode(), ())
            columns, result = found.description or [], found.pgresult
        assert result
        sizes = [result.fmod(position) for position in range(len(columns))]
        types = self._find_types([each.type_code for each in columns], sizes)
        self._types = {each.name: kind for each, kind in zip(columns, types, strict=True)}
        return [_field(each, kind) for each, kind in zip(columns, types, strict=True)]

    def describe_table(self, source: Source, *, keeps_types: bool) -> list[Field]:
        fields = self.describe(self.relation(source))
        return [_as_copied(each, self._types[each.name], keeps_types=keeps_types) for each in fields]

    def where_keys(self, key: Sequence[Field], keys: Sequence[Key]) -> tuple[str, list[Any]]:
        columns = ", ".join(self.quote(each.name) for each in key)
        return f"where ({columns}) in ({self._select_keys(key)})", list(map(list, zip(*keys, strict=True)))

    def keys_as_text(self, key: Sequence[Field], keys: Sequence[Key]) -> pl.DataFrame:
        self.select(key, f"({self._select_keys(key)}) keys", "", self.where_keys(key, keys)[1])
        return self.read(key, len(keys))

    def close(self) -> None:
        self._close_cursor()
        super().close()

    def _select_keys(self, key: Sequence[Field]) -> str:
        names = [self.quote(each.name) for each in key]
        types = [self._escape(self._types[each.name].spelled) for each in key]
        casts = ", ".join(
            f"cast({name} as {kind}) as {name}" for name, kind in zip(names, types, strict=True)
        )
        arrays = ", ".join(["cast(%s as text[])"] * len(key))
        return f"select {casts} from unnest({arrays}) k ({', '.join(names)})"

    def _as_text(self, field: Field) -> str:
        column = self.quote(field.name)
        if field.has_zone and self._copies_tables:
            return f"replace(cast({column} as text), '+00', 'Z')"
        if field.has_zone:
            zone = f"case when isfinite({column}) then 'Z' else '' end"
            return f"cast({column} at time zone 'UTC' as text) || {zone}"
        if field.is_nested and field.type != TEXT:
            return f"cast(to_json({column}) as text)"
        if self._copies_tables and self._types[field.name].name == "money":
            return f"cast(cast({column} as numeric) as text)"
        if field.is_binary:
            return "chr(92) || 'x' || " * (field.sql_type == "bytea") + f"encode({column}, 'hex')"
        return f"cast({column} as text)"

    def _streaming_cursor(self) -> Any:
        self._close_cursor()
        return self._connection.cursor("etl_pipeline")

    def _close_cursor(self) -> None:
        with suppress(AttributeError, psycopg.Error):
            self._cursor.close()

    def errors(self) -> AbstractContextManager[None]:
        return postgres_client.errors("The source's PostgreSQL", "55006")  # Another run has the slot.

    @sql
    def tables(self) -> list[FoundTable]: ...
    @sql
    def _is_partitioned(self, schema: str, table: str) -> bool | None: ...
    @sql
    def _find_types(self, oids: Sequence[int], sizes: Sequence[int]) -> list[_Type]: ...


def _field(column: psycopg.Column, of_type: _Type) -> Field:
    name = of_type.name
    kind = ColumnType.parse(_KINDS.get(name, "text"))
    if name == "numeric":
        kind = decimal_type(column.precision, column.scale or 0) if column.precision else ANY_DECIMAL
    return Field(
        column.name,
        kind,
        has_zone=name == "timestamptz",
        is_binary=name == "bytea",
        is_nested=of_type.is_nested,
    )


def _as_copied(field: Field, of_type: _Type, *, keeps_types: bool) -> Field:
    name, spelled = of_type.name, of_type.spelled
    if name == "money":  # Its text depends on the server's locale.
        field, name, spelled = replace(field, type=ANY_DECIMAL), "numeric", "numeric"
    if not keeps_types or name in _EXACT_TYPES:
        return field
    if not of_type.is_portable:
        return replace(field, sql_type="text[]" if of_type.is_array else None)
    if name in _NEARLY_EXACT_TYPES:
        is_other = name == "timestamp" or field.type in (TEXT, ANY_DECIMAL)
        exact = "timestamp with time zone" if field.has_zone else spelled
        return replace(field, sql_type=spelled if is_other else None, exact_type=exact)
    return replace(field, type=field.type if name == "float4" else TEXT, sql_type=spelled)
