"""SQLite, through the standard library."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar

import polars as pl
from filelock import FileLock, Timeout

from etl_pipeline.config import ColumnType
from etl_pipeline.model.errors import BatchError, ConfigError, TransientError
from etl_pipeline.warehouse.database import BUSY, Database, Encoded, Shape

_BUSY_SECONDS = 600
_KEPT_AS = {"blob": "blob", "text": "text", "real": "real", "int": "bigint"}  # The first that occurs.
_MAY_PASS = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR")


class Sqlite(Database):
    types: ClassVar[Mapping[str, str]] = {
        "text": "text",
        "integer": "bigint",  # An "integer" primary key would number rows by itself.
        "minor_units": "bigint",
        "float": "real",
        "decimal": "real",  # Declared as a decimal, 5.00 would be stored as 5, and 5.00 / 2 would be 2.
        "boolean": "boolean",
        "date": "text",
        "timestamp": "text",
        "json": "text",
    }
    serial = "integer primary key autoincrement"
    row_id = "_rowid_"
    among = "in ({})"
    look_up = "cross join {0} {1} on {2}"
    placeholder = "?{number}"
    joined = "group_concat"
    adds_key_later = False
    decimals_are_floats = True

    def __init__(self, file: Path, *, create: bool) -> None:
        self._file = file if create or file.exists() else None
        self._is_ours_to_change, self._is_locked = create, False
        try:
            if create:
                file.parent.mkdir(parents=True, exist_ok=True)
            # An empty name gives a scratch database, which vanishes when it is closed.
            self._connection = sqlite3.connect(self._file or "", timeout=_BUSY_SECONDS, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise ConfigError(f"Cannot open the SQLite file {file}: {error}.") from None

    def has_table(self, table: str) -> bool:
        return bool(self.query("sqlite.find_table", table=table))

    def encode(self, rows: pl.DataFrame, types: Mapping[str, ColumnType]) -> Encoded:
        stored = rows.with_columns(
            # Through text, which gives the nearest float for any number of digits.
            pl.col(pl.Decimal).cast(pl.String).cast(pl.Float64),
            pl.col(pl.Date).cast(pl.String),
            pl.col(pl.Datetime)
            .dt.strftime("%Y-%m-%d %H:%M:%S%.6f+00:00")
            .str.replace(".000000", "", literal=True),
        )
        return Encoded(stored.columns, stored)

    def copy(self, table: str, rows: Encoded) -> None:
        sql, _ = self._render("sqlite.insert", {"table": table, "columns": rows.columns})
        with self._errors():
            self._connection.executemany(sql, rows.data.iter_rows(buffer_size=10_000))

    @contextmanager
    def lock(self, name: str, seconds: float | None = None) -> Iterator[None]:
        """One lock for the whole file, whatever its name, since SQLite has one writer at a time."""
        if self._file is None or self._is_locked:
            yield
            return
        try:
            held = FileLock(f"{self._file.resolve()}.lock").acquire(seconds)
        except Timeout:
            raise TransientError(BUSY) from None
        except OSError as error:
            raise ConfigError(f"Cannot lock the SQLite file: {error}.") from None
        with held:
            if self._is_ours_to_change:
                self._command("pragma journal_mode = wal")  # So that readers do not wait for a load.
            self._is_locked = True
            try:
                yield
            finally:
                self._is_locked = False

    def columns(self, table: str) -> dict[str, str]:
        return dict(self.query("sqlite.find_columns", table=table))

    def result_types(self, table: str) -> dict[str, str]:
        """An expression has no type here, so its values are asked."""
        stated = self.columns(table)
        [found] = self.query("sqlite.find_value_types", table=table, columns=list(stated))
        return {
            name: next((_KEPT_AS[kind] for kind in _KEPT_AS if kind in kinds or kind == stated[name]), "")
            for name, kinds in zip(stated, (each or "" for each in found), strict=True)
        }

    def reshaping(self, table: str, shape: Shape) -> list[str]:
        """SQLite alters little, so the table is made anew. Its views find it again by its name."""
        shared = [name for name in self.columns(table) if name in shape.columns]
        script = self.text("sqlite.reshape", table=table, shape=shape, temporary=False, columns=shared)
        gone = [name for name in self.columns(table) if name not in shared]
        attachments = self.query("sqlite.find_attachments", table=table, gone=gone)
        return [*(statement.strip() for statement in script.split(";\n")), *(sql for (sql,) in attachments)]

    def address(self) -> tuple[str, str]:
        return f"sqlite://{self._file}", ""

    def to_time(self, stored: Any) -> datetime:
        return datetime.fromisoformat(stored)

    def close(self) -> None:
        self._connection.close()

    def _begin(self, *, steady: bool) -> str:
        return "begin immediate"

    def _cursor(self, sql: str, parameters: Sequence[Any]) -> sqlite3.Cursor:
        stored = [
            str(value.astimezone(UTC)) if isinstance(value, datetime) else value for value in parameters
        ]
        return self._connection.execute(sql, stored)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            may_pass = getattr(error, "sqlite_errorname", "").startswith(_MAY_PASS)
            raise (TransientError if may_pass else BatchError)(f"SQLite ({self._file}): {error}.") from error
