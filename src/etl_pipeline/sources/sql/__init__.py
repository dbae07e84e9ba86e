"""A table or a query of another database, streamed into a Parquet file of text."""

from __future__ import annotations

import json
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import polars as pl
import pyarrow.parquet

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.config.variables import expand
from etl_pipeline.formats.parquet import ParquetReader
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Header
from etl_pipeline.model.connections import Connections, Login
from etl_pipeline.model.errors import BatchError, ConfigError
from etl_pipeline.model.names import fold
from etl_pipeline.model.types import MAX_PRECISION, TEXT
from etl_pipeline.sources.reading import Reading
from etl_pipeline.sources.sql.selection import window_condition
from etl_pipeline.sources.sql.session import ANY_DECIMAL, Session

_FIRST_FETCH_ROWS, _MAX_FETCH_ROWS = 100, 50_000
_LEAST_SCALE, _JSON = 9, ColumnType("json")


class SqlReader(ParquetReader):
    """Reads what `fetch` wrote."""

    def header(self, expected: Collection[str]) -> Header:
        stated = json.loads(pyarrow.parquet.read_metadata(self.path).metadata[b"types"])
        return Header(names=tuple(stated), types=tuple(stated.values()))


def fetch(reading: Reading, file: Path) -> tuple[int, list[str]]:
    source, window = reading.source, reading.window
    with closing(_connect(source, source.root, reading.connections)) as session:
        relation = session.relation(source)
        fields = [
            replace(field, type=_JSON)
            if field.is_nested and fold(field.name) in source.json_headers
            else field
            for field in session.describe(relation)
        ]
        types = {field.name: field.type for field in fields}
        if len(types) < len(fields):
            raise BatchError(f"{source.label}: two columns have one name. Give each its own, with AS.")
        condition, bounds, warnings = window_condition(session, source, fields, window)
        limit = f"limit {_FIRST_FETCH_ROWS}" if reading.is_trial else ""
        session.select(fields, relation, f"{condition} {limit}", bounds)

        empty = pl.DataFrame(schema=dict.fromkeys(types, pl.String))
        digits = {name: (0, 0) for name in types if types[name] == ANY_DECIMAL}
        count, size = 0, _FIRST_FETCH_ROWS
        with pyarrow.parquet.ParquetWriter(file, empty.to_arrow().schema, use_dictionary=False) as writer:
            while (chunk := session.read(fields, size)).height:
                writer.write_table(chunk.to_arrow())
                count += chunk.height
                # A value costs far more as a Python object on its way here than it does in the frame.
                row_bytes = int(chunk.estimated_size()) // chunk.height + 16 * chunk.width
                size = min(max(limits.CHUNK_BYTES // row_bytes, 1), _MAX_FETCH_ROWS)
                for name, (whole, scale) in digits.items():
                    digits[name] = (
                        max(whole, _longest(chunk[name], "^-?0*([0-9]*)")),
                        max(scale, _longest(chunk[name], r"\.([0-9]*[1-9])")),
                    )
            session.confirm_end(source.label)
            types |= {name: _fitting_type(*each) for name, each in digits.items()}
            writer.add_key_value_metadata({"types": json.dumps(types, default=str)})
    return count, warnings


def _longest(numbers: pl.Series, part: str) -> int:
    return int(numbers.str.extract(part).str.len_bytes().fill_null(0).top_k(1)[0])


def _fitting_type(whole_digits: int, scale: int) -> ColumnType:
    """For a decimal of no stated size. As text, it keeps any number of digits."""
    scale = max(scale, _LEAST_SCALE)
    return TEXT if whole_digits + scale > MAX_PRECISION else ColumnType("decimal", MAX_PRECISION, scale)


def _connect(source: Source, root: Path, connections: Connections) -> Session:
    url = expand(source.url.get_secret_value()) if source.url else ""
    login = connections.login(source.conn_id) if source.conn_id else _login(url)
    if login.kind in ("postgres", "postgresql"):
        from etl_pipeline.sources.sql.postgres import PostgresSession

        return PostgresSession(url, source.conn_id, connections)
    if login.kind in ("mysql", "mariadb"):
        try:
            from etl_pipeline.sources.sql.mysql import MysqlSession
        except ImportError:
            raise ConfigError("MySQL and MariaDB need: pip install pymysql") from None
        return MysqlSession(login)
    if login.kind == "sqlite":
        from etl_pipeline.sources.sql.sqlite import SqliteSession

        return SqliteSession(root / (login.host or login.database or ""))
    raise ConfigError(f"sources.{source.name}: the database must be postgresql, mysql, mariadb or sqlite.")


def _login(url: str) -> Login:
    kind, _, rest = url.partition("://")
    kind = kind.partition("+")[0].lower()
    if kind not in ("mysql", "mariadb"):
        return Login(kind, database=unquote(rest.removeprefix("/")) if kind == "sqlite" else None)
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.query + parts.fragment:
            raise ValueError
        sign_in = (unquote(parts.username or ""), unquote(parts.password or ""), unquote(parts.path[1:]))
        return Login(
            kind, parts.hostname, parts.port, *sign_in, dict(parse_qsl(parts.query, keep_blank_values=True))
        )
    except ValueError:
        raise ConfigError(
            f"url must be {kind}://user:password@host:3306/database, with any @, / or % in the password "
            "percent-encoded."
        ) from None
