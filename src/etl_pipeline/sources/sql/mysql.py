"""MySQL and MariaDB as a source, through PyMySQL."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl
import pymysql
from pymysql.constants import FIELD_TYPE, FLAG

from etl_pipeline.config import ColumnType
from etl_pipeline.model.connections import Login
from etl_pipeline.model.errors import BatchError, ConfigError, TransientError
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
_OPTIONS = ("unix_socket", "ssl", "ssl_ca", "ssl_cert", "ssl_key", "ssl_verify_cert", "ssl_verify_identity")


class MysqlSession(Session):
    _quote_mark = "`"

    def __init__(self, login: Login) -> None:
        options = _options(login)
        with self._errors():
            self._connection = pymysql.connect(
                host=login.host,
                port=login.port or 3306,
                user=login.user,
                password=(login.password or "").encode(),
                database=login.database or None,
                conv=_NO_DECODERS,
                init_command="set time_zone = '+00:00', net_write_timeout = 600",
                connect_timeout=30,
                **options,
            )
            self._connection.query("start transaction read only")
        self._bit_or_zerofill: set[str] = set()
        self._float32_columns: list[str] = []

    def describe(self, relation: str) -> list[Field]:
        with self._errors(), self._connection.cursor() as cursor:
            cursor.execute(f"select * from {relation} limit 0", ())
            columns = cursor._result.fields  # `description` has neither the sign nor the character set.
        numbers = [each for each in columns if each.type_code != FIELD_TYPE.TIMESTAMP]
        self._bit_or_zerofill = {
            each.name for each in numbers if each.type_code == FIELD_TYPE.BIT or each.flags & FLAG.ZEROFILL
        }
        self._float32_columns = [each.name for each in columns if each.type_code == FIELD_TYPE.FLOAT]
        return [_field(column) for column in columns]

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
            return f"concat({column}, 'Z')"
        return f"lower(hex({column}))" if field.is_binary else column

    def _streaming_cursor(self) -> Any:
        return self._connection.cursor(pymysql.cursors.SSCursor)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            kind = TransientError if error.args[0] in _TRANSIENT_ERROR_CODES else BatchError
            raise kind(f"The source's MySQL: {error.args[-1]}") from None


def _options(login: Login) -> dict[str, Any]:
    """The driver's options. An unknown TLS option is refused: ignoring it could connect without TLS."""
    options = {name: login.options[name] for name in _OPTIONS if name in login.options}
    if isinstance(options.get("ssl"), str):
        with suppress(ValueError):
            options["ssl"] = json.loads(options["ssl"])
    unknown = [
        name for name in login.options if name.lower().startswith(("ssl", "tls")) and name not in options
    ]
    if unknown := unknown + ["ssl"] * (not isinstance(options.get("ssl", {}), dict)):
        raise ConfigError(f"The MySQL option {unknown[0]} is not understood. For TLS, set ssl_ca to a file.")
    for name in ("ssl_ca", "ssl_cert", "ssl_key"):
        if name in options and not Path(options[name]).is_file():
            raise ConfigError(f"The MySQL option {name} names {options[name]}, which is not there.")
    return options


def _field(column: Any) -> Field:
    code, is_unsigned = column.type_code, bool(column.flags & FLAG.UNSIGNED)
    if code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        digits = column.length - bool(column.scale) - (not is_unsigned)  # Less the point and the sign.
        return Field(column.name, decimal_type(digits, column.scale))
    if code == FIELD_TYPE.LONGLONG and is_unsigned:
        return Field(column.name, decimal_type(20, 0))
    is_binary = code not in (*_KINDS, FIELD_TYPE.TIME) and column.charsetnr == _BINARY_CHARSET
    kind = ColumnType.parse(_KINDS.get(code, "text"))
    return Field(column.name, kind, has_zone=code == FIELD_TYPE.TIMESTAMP, is_binary=is_binary)
