"""MySQL and MariaDB as a source, through PyMySQL."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import polars as pl
import pymysql
from pymysql.constants import FIELD_TYPE, FLAG

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.databases.statements import sql
from etl_pipeline.model.connections import Login
from etl_pipeline.model.errors import BatchError, ConfigError, IncompleteReadError, TransientError
from etl_pipeline.model.tables import Key
from etl_pipeline.model.types import TEXT, TIMESTAMP
from etl_pipeline.sources.sql.mysql_tls import tls_context
from etl_pipeline.sources.sql.session import Field, FoundTable, Session, decimal_type

_NAMES = {
    "integer": "TINY SHORT INT24 LONG LONGLONG YEAR BIT",
    "float": "FLOAT DOUBLE",
    "timestamp": "DATETIME TIMESTAMP",
    "date": "DATE",
    "json": "JSON",
}
_KINDS = {getattr(FIELD_TYPE, name): kind for kind, names in _NAMES.items() for name in names.split()}
_NO_DECODERS: Any = pymysql.converters.encoders  # So every value arrives as text.
_BINARY_CHARSET = 63
# Too many connections, a server that is stopping, a lock, a deadlock, a connection that is refused or lost.
_TRANSIENT_ERROR_CODES = {1040, 1053, 1205, 1213, 1927, 2003, 2006, 2013}
# The server gives only a warning when it cuts a value or a result short, by these limits.
_LIMITS = {"1260": "group_concat_max_len", "1301": "max_allowed_packet", "1931": "LIMIT ROWS EXAMINED"}
# The time zone stays the server's, so that a query gives the days that it gives in any other client.
_SETTINGS = f"set net_write_timeout = 600, sql_select_limit = {2**64 - 1}"
_EPOCH = "cast('1970-01-01' as datetime)"
_JSON = ColumnType("json")


class DeniedError(BatchError):
    """The login lacks a privilege on the whole server."""


class MysqlSession(Session):
    _quote_mark = "`"

    def __init__(self, login: Login, *, copies_tables: bool) -> None:
        super().__init__(copies_tables=copies_tables)
        self._login = login
        with self.errors():
            self._connection = self.connect(conv=_NO_DECODERS, init_command=_SETTINGS)
            if copies_tables:
                self._connection.query("set time_zone = '+00:00'")
            self._connection.query("start transaction read only")
        self._bit_or_zerofill: set[str] = set()
        self._float32_columns: list[str] = []
        self._scales: dict[str, int] = {}
        self._decimals: dict[str, tuple[int, int]] = {}

    def connect(self, **options: Any) -> pymysql.Connection[Any]:
        """Another connection with the same login."""
        login, tls = self._login, tls_context(self._login.options)
        connection: pymysql.Connection[Any] = pymysql.connect(
            host=login.host,
            port=login.port or 3306,
            user=login.user,
            password=(login.password or "").encode(),
            database=login.database or None,
            connect_timeout=30,
            unix_socket=login.options.get("unix_socket"),
            ssl=tls,
            **options,
        )
        with connection.cursor(pymysql.cursors.Cursor) as cursor:
            # Some versions of PyMySQL go on in the clear with a server that has no TLS.
            if (
                tls
                and cursor.execute("show session status like 'Ssl_cipher'")
                and not cursor.fetchall()[0][1]
            ):
                connection.close()
                raise BatchError(
                    "The source's MySQL has no TLS, which the connection's options ask for. "
                    "Turn TLS on in the server."
                )
        return connection

    def tables(self) -> list[FoundTable]:
        if not self._login.database:
            raise ConfigError(
                "The source's MySQL needs a database: in the url, or as the connection's schema."
            )
        keys, copies = defaultdict(list), self._copies()
        for table, column in self._key_columns():
            keys[table].append(column)
        return [
            FoundTable(
                schema_name=schema, table_name=name, key=json.dumps(keys[name]), is_a_copy=name in copies
            )
            for schema, name in self._table_names()
        ]

    def describe_table(self, source: Source, *, keeps_types: bool) -> list[Field]:
        assert source.member
        table = source.member.table.table_name
        # A grant on some columns would hide the others, which may be part of the key. With it, this fails.
        self.describe(self.relation(source))
        # By name, since * leaves out the invisible ones.
        fields = self.describe(
            self.relation(source), ", ".join(map(self.quote, self._column_names(table))) or "*"
        )
        # In MariaDB, JSON is text with a constraint.
        checks = self._checks(table) if "MariaDB" in self._connection.get_server_info() else []
        fields = [
            replace(each, type=_JSON) if f"json_valid(`{each.name}`)" in checks else each for each in fields
        ]
        return [replace(each, sql_type=self._sql_type(each)) for each in fields] if keeps_types else fields

    def where_keys(self, key: Sequence[Field], keys: Sequence[Key]) -> tuple[str, list[Any]]:
        def value(field: Field, text: str) -> object:
            # As text, a large number would be compared as a float.
            is_number = field.name in self._decimals or (field.type and field.type.is_number)
            return bytes.fromhex(text) if field.is_binary else Decimal(text) if is_number else text

        columns, row = ", ".join(self.quote(each.name) for each in key), f"({', '.join(['%s'] * len(key))})"
        values = [value(field, text) for each in keys for field, text in zip(key, each, strict=True)]
        return f"where ({columns}) in ({', '.join([row] * len(keys))})", values

    def keys_as_text(self, key: Sequence[Field], keys: Sequence[Key]) -> pl.DataFrame:
        logged = pl.DataFrame(list(keys), {each.name: pl.String for each in key}, orient="row")
        return logged.with_columns(
            ("\\x" * (each.sql_type == "bytea") + pl.col(each.name) + "Z" * each.has_zone).alias(each.name)
            for each in key
        )

    def describe(self, relation: str, names: str = "*") -> list[Field]:
        with self.errors(), self._connection.cursor() as cursor:
            cursor.execute(f"select {names} from {relation} limit 0", ())
            columns = cursor._result.fields  # `description` has neither the sign nor the character set.
        numbers = [each for each in columns if each.type_code != FIELD_TYPE.TIMESTAMP]
        self._bit_or_zerofill = {
            each.name for each in numbers if each.type_code == FIELD_TYPE.BIT or each.flags & FLAG.ZEROFILL
        }
        self._float32_columns = [each.name for each in columns if each.type_code == FIELD_TYPE.FLOAT]
        self._scales = {each.name: min(each.scale, 6) for each in columns}
        self._decimals = {each.name: size for each in columns if (size := _decimal_size(each))}
        return [_field(column) for column in columns]

    def compare(self, field: Field, operator: str, bound: int | datetime) -> str | None:
        if not (field.has_zone and isinstance(bound, datetime)):
            return super().compare(field, operator, bound)
        # The first test is in the server's zone, so it has a day to spare. It lets an index be used.
        column, rough = self.quote(field.name), bound + timedelta(days=1 if operator == "<" else -1)
        exact = f"unix_timestamp({column}) * 1000000 {operator} timestampdiff(microsecond, {_EPOCH}, %s)"
        return f"({column} {operator} '{rough:%Y-%m-%d %H:%M:%S}' and {exact})"

    def confirm_end(self, label: str) -> None:
        with self.errors():
            for _, code, _ in self._fetch("show warnings"):
                if code in _LIMITS:
                    evidence = f"the server cut the result short at {_LIMITS[code]}"
                    raise IncompleteReadError(label, evidence, "Raise that limit.")

    def read(self, fields: Sequence[Field], size: int) -> pl.DataFrame:
        names = [each.name for each in fields if each.name in self._float32_columns]
        shortest = pl.col(names).cast(pl.Float64).cast(pl.Float32).cast(pl.String)
        return super().read(fields, size).with_columns(shortest)

    def close(self) -> None:
        # Closing the cursor, or letting go of it, would first read all the rows that are left.
        if result := self._connection._result:
            result.unbuffered_active = False
        if self._connection.open:
            super().close()

    def _sql_type(self, field: Field) -> str | None:
        if field.type == TEXT and field.name in self._decimals:
            return "numeric({},{})".format(*self._decimals[field.name])
        if field.type == TIMESTAMP and not field.has_zone:
            return "timestamp without time zone"
        return "bytea" if field.is_binary else None

    def _as_text(self, field: Field) -> str:
        column = self.quote(field.name)
        if self._copies_tables and field.type and field.type.is_time:  # A zero date is MySQL's own null.
            text = f"concat({column}, 'Z')" if field.has_zone else column
            return f"case when {column} + 0 <> 0 then {text} end"
        if field.name in self._float32_columns:  # The server would write just six of its digits.
            return f"{column} + 0e0"
        if field.name in self._bit_or_zerofill:
            return f"{column} + 0"
        if field.has_zone:
            # Its own text is in the server's zone, which repeats an hour when the clocks go back.
            utc = f"{_EPOCH} + interval unix_timestamp({column}) * 1000000 microsecond"
            text = f"concat(cast({utc} as datetime({self._scales[field.name]})), 'Z')"
            return f"case when {column} + 0 = 0 then '0000-00-00 00:00:00' else {text} end"
        if field.is_binary and field.sql_type == "bytea":
            return f"concat(char(92, 120 using ascii), lower(hex({column})))"
        return f"lower(hex({column}))" if field.is_binary else column

    def _fetch(self, statement: str) -> Sequence[Any]:
        with self._connection.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    def _streaming_cursor(self) -> Any:
        return self._connection.cursor(pymysql.cursors.SSCursor)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            may_pass = error.args[0] in _TRANSIENT_ERROR_CODES and "CERTIFICATE" not in str(error)
            kind = TransientError if may_pass else DeniedError if error.args[0] == 1227 else BatchError
            raise kind(f"The source's MySQL: {error.args[-1]}") from None

    @sql
    def _table_names(self) -> list[tuple[str, str]]: ...
    @sql
    def _key_columns(self) -> list[tuple[str, str]]: ...
    @sql
    def _copies(self) -> set[str]: ...
    @sql
    def _column_names(self, table: str) -> list[str]: ...
    @sql
    def _checks(self, table: str) -> list[str]: ...


def _decimal_size(column: Any) -> tuple[int, int] | None:
    if column.type_code not in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        return None
    # Less the point and the sign.
    return column.length - bool(column.scale) - (not column.flags & FLAG.UNSIGNED), column.scale


def _field(column: Any) -> Field:
    code, is_unsigned = column.type_code, bool(column.flags & FLAG.UNSIGNED)
    if size := _decimal_size(column):
        return Field(column.name, decimal_type(*size))
    if (code == FIELD_TYPE.LONGLONG and is_unsigned) or (code == FIELD_TYPE.BIT and column.length == 64):
        return Field(column.name, decimal_type(20, 0))
    is_binary = code not in (*_KINDS, FIELD_TYPE.TIME) and column.charsetnr == _BINARY_CHARSET
    kind = ColumnType.parse(_KINDS.get(code, "text"))
    return Field(column.name, kind, has_zone=code == FIELD_TYPE.TIMESTAMP, is_binary=is_binary)
