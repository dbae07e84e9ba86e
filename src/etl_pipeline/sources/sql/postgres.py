"""PostgreSQL as a source, through a cursor on the server."""

from __future__ import annotations

from contextlib import AbstractContextManager, suppress
from typing import Any

import psycopg
from psycopg.rows import tuple_row

from etl_pipeline.config import ColumnType
from etl_pipeline.databases import postgres_client
from etl_pipeline.model.connections import Connections
from etl_pipeline.model.types import TEXT
from etl_pipeline.sources.sql.session import ANY_DECIMAL, Field, Session, decimal_type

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
_NESTED_TYPES = (
    "select oid from pg_type "
    "where oid = any(%s) and (typcategory in ('A', 'C') or typname in ('hstore', 'record'))"
)


class PostgresSession(Session):
    def __init__(self, url: str, conn_id: str | None, connections: Connections) -> None:
        with self._errors():
            self._connection = (
                connections.postgres(conn_id) if conn_id else postgres_client.connect(url, "url")
            )
            self._connection.read_only, self._connection.row_factory = True, tuple_row
            # The default would plan for the first tenth of the rows.
            self._connection.execute(f"{_SETTINGS}; set local cursor_tuple_fraction = 1")

    def describe(self, relation: str) -> list[Field]:
        with self._errors():
            found = psycopg.Cursor(self._connection).execute(f"select * from {relation} limit 0".encode(), ())
            columns = found.description or ()
            nested = self._connection.execute(
                _NESTED_TYPES, [[each.type_code for each in columns]]
            ).fetchall()
        return [self._field(each, is_nested=(each.type_code,) in nested) for each in columns]

    def close(self) -> None:
        with suppress(AttributeError, psycopg.Error):
            self._cursor.close()
        super().close()

    def _field(self, column: psycopg.Column, *, is_nested: bool) -> Field:
        known = self._connection.adapters.types.get(column.type_code)
        name = known.name if known and known.oid == column.type_code else "text"  # Arrays are text.
        kind = ColumnType.parse(_KINDS.get(name, "text"))
        if name == "numeric":
            kind = decimal_type(column.precision, column.scale or 0) if column.precision else ANY_DECIMAL
        return Field(
            column.name, kind, has_zone=name == "timestamptz", is_binary=name == "bytea", is_nested=is_nested
        )

    def _as_text(self, field: Field) -> str:
        column = self.quote(field.name)
        if field.has_zone:
            zone = f"case when isfinite({column}) then 'Z' else '' end"
            return f"cast({column} at time zone 'UTC' as text) || {zone}"
        if field.is_nested and field.type != TEXT:
            return f"cast(to_json({column}) as text)"
        return f"encode({column}, 'hex')" if field.is_binary else f"cast({column} as text)"

    def _streaming_cursor(self) -> Any:
        return self._connection.cursor("etl_pipeline")

    def _errors(self) -> AbstractContextManager[None]:
        return postgres_client.errors("The source's PostgreSQL")
