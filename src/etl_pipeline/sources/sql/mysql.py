"""MySQL and MariaDB as a source, through PyMySQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

import polars as pl
import pymysql
from pymysql.constants import FIELD_TYPE, FLAG

from etl_pipeline.config import ColumnType
from etl_pipeline.model.connections import Login
from etl_pipeline.model.errors import BatchError, IncompleteReadError, TransientError
from etl_pipeline.sources.sql.mysql_tls import tls_context
from etl_pipeline.sources.sql.session import Field, Session, decimal_type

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


class MysqlSession(Session):
    _quote_mark = "`"

    def __init__(self, login: Login) -> None:
        tls = tls_context(login.options)
        with self._errors():
            self._connection = pymysql.connect(
                host=login.host,
                port=login.port or 3306,
                user=login.user,
                password=(login.password or "").encode(),
                database=login.database or None,
                conv=_NO_DECODERS,
                init_command=_SETTINGS,
                connect_timeout=30,
                unix_socket=login.options.get("unix_socket"),
                ssl=tls,
            )
            # Some versions of PyMySQL go on in the clear with a server that has no TLS.
            if tls and not self._fetch("show session status like 'Ssl_cipher'")[0][1]:
                self._connection.close()
                raise BatchError("The source's MySQL has no TLS, which the connection's options ask for.")
            self._connection.query("start transaction read only")
        self._bit_or_zerofill: set[str] = set()
        self._float32_columns: list[str] = []
        self._scales: dict[str, int] = {}

    def describe(self, relation: str) -> list[Field]:
        with self._errors(), self._connection.cursor() as cursor:
            cursor.execute(f"select * from {relation} limit 0", ())
            columns = cursor._result.fields  # `description` has neither the sign nor the character set.
        numbers = [each for each in columns if each.type_code != FIELD_TYPE.TIMESTAMP]
        self._bit_or_zerofill = {
            each.name for each in numbers if each.type_code == FIELD_TYPE.BIT or each.flags & FLAG.ZEROFILL
        }
        self._float32_columns = [each.name for each in columns if each.type_code == FIELD_TYPE.FLOAT]
        self._scales = {each.name: min(each.scale, 6) for each in columns}
        return [_field(column) for column in columns]

    def compare(self, field: Field, operator: str, bound: int | datetime) -> str | None:
        if not (field.has_zone and isinstance(bound, datetime)):
            return super().compare(field, operator, bound)
        # The first test is in the server's zone, so it has a day to spare. It lets an index be used.
        column, rough = self.quote(field.name), bound + timedelta(days=1 if operator == "<" else -1)
        exact = f"unix_timestamp({column}) * 1000000 {operator} timestampdiff(microsecond, {_EPOCH}, %s)"
        return f"({column} {operator} '{rough:%Y-%m-%d %H:%M:%S}' and {exact})"

    def confirm_end(self, label: str) -> None:
        with self._errors():
            for _, code, _ in self._fetch("show warnings"):
                if code in _LIMITS:
                    evidence = f"the server cut the result short at {_LIMITS[code]}"
                    raise IncompleteReadError(label, evidence, "Raise that limit.")

    def read(self, fields: Sequence[Field], size: int) -> pl.DataFrame:
        shortest = pl.col(self._float32_columns).cast(pl.Float64).cast(pl.Float32).cast(pl.String)
        return super().read(fields, size).with_columns(shortest)

    def close(self) -> None:
        # Closing the cursor, or letting go of it, would first read all the rows that are left.
        if result := self._connection._result:
            result.unbuffered_active = False
        if self._connection.open:
            super().close()

    def _as_text(self, field: Field) -> str:
        column = self.quote(field.name)
        if field.name in self._float32_columns:  # The server would write just six of its digits.
            return f"{column} + 0e0"
        if field.name in self._bit_or_zerofill:
            return f"{column} + 0"
        if field.has_zone:
            # Its own text is in the server's zone, which repeats an hour when the clocks go back.
            utc = f"{_EPOCH} + interval unix_timestamp({column}) * 1000000 microsecond"
            text = f"concat(cast({utc} as datetime({self._scales[field.name]})), 'Z')"
            return f"case when {column} + 0 = 0 then '0000-00-00 00:00:00' else {text} end"
        return f"lower(hex({column}))" if field.is_binary else column

    def _fetch(self, statement: str) -> Sequence[Any]:
        with self._connection.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    def _streaming_cursor(self) -> Any:
        return self._connection.cursor(pymysql.cursors.SSCursor)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            may_pass = error.args[0] in _TRANSIENT_ERROR_CODES and "CERTIFICATE" not in str(error)
            kind = TransientError if may_pass else BatchError
            raise kind(f"The source's MySQL: {error.args[-1]}") from None


def _field(column: Any) -> Field:
    code, is_unsigned = column.type_code, bool(column.flags & FLAG.UNSIGNED)
    if code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        digits = column.length - bool(column.scale) - (not is_unsigned)  # Less the point and the sign.
        return Field(column.name, decimal_type(digits, column.scale))
    if (code == FIELD_TYPE.LONGLONG and is_unsigned) or (code == FIELD_TYPE.BIT and column.length == 64):
        return Field(column.name, decimal_type(20, 0))
    is_binary = code not in (*_KINDS, FIELD_TYPE.TIME) and column.charsetnr == _BINARY_CHARSET
    kind = ColumnType.parse(_KINDS.get(code, "text"))
    return Field(column.name, kind, has_zone=code == FIELD_TYPE.TIMESTAMP, is_binary=is_binary)
