"""SQLite, through the standard library."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, ClassVar

import polars as pl
from filelock import FileLock, Timeout

from etl_pipeline.config import ColumnType, Pipeline
from etl_pipeline.databases.database import BUSY, Database, Encoded, TableDefinition
from etl_pipeline.databases.sqlite_types import table_column
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.batches import Column, TableColumn
from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import BatchError, ConfigError, TransientError
from etl_pipeline.model.rows import INFINITE_TIMES

_BUSY_SECONDS = 600
_KEPT_AS = {"blob": "blob", "text": "text", "real": "real", "int": "bigint"}  # The first that occurs.
_OUR_TIME_FORMAT = (" ", "+00:00")
_TRANSIENT = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR")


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
    in_subquery = "in ({})"
    look_up = "cross join {0} {1} on {2}"
    placeholder = "?{number}"
    left_look_up = "left join {0} {1} on {2}"
    string_agg = "group_concat"
    digest = "sha256({})"
    has_text = "instr(casefold({}), casefold({})) > 0"  # Its own lower() knows only ASCII.
    float_text = "nullif(quote({}), 'NULL')"  # A cast would keep 15 digits.
    range_index = "({})"
    sortable_time = "julianday({})"
    overriding = ""
    adds_key_later = False
    decimals_are_floats = True
    has_own_types = False

    def __init__(self, pipeline: Pipeline, connections: Connections, *, create: bool) -> None:
        file = pipeline.sqlite_file
        self._file = file if create or file.exists() else None
        self._label = f"SQLite, {file}"
        self._is_ours_to_change, self._is_locked = create, False
        try:
            if create:
                file.parent.mkdir(parents=True, exist_ok=True)
            # An empty name gives a scratch database, which vanishes when it is closed.
            self._connection = sqlite3.connect(self._file or "", timeout=_BUSY_SECONDS, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise ConfigError(f"Cannot open the SQLite file {file}: {error}.") from None
        self._connection.create_function("sha256", 1, lambda text: hashlib.sha256(text.encode()).hexdigest())
        self._connection.create_function("casefold", 1, str.casefold, deterministic=True)

    def encode(self, rows: pl.DataFrame, types: Mapping[str, ColumnType]) -> Encoded:
        stored = rows.with_columns(
            # Through text, which gives the nearest float for any number of digits.
            pl.col(pl.Decimal).cast(pl.String).cast(pl.Float64),
            *(_time_as_text(rows[name]) for name, kind in rows.schema.items() if kind.is_temporal()),
        )
        return Encoded(stored.columns, stored)

    def copy(self, table: str, rows: Encoded) -> int:
        statement, _ = self._render(self._insert(table, rows.columns))
        with self._errors():
            return self._connection.executemany(statement, rows.data.iter_rows(buffer_size=10_000)).rowcount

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
                self.command("pragma journal_mode = wal")  # So that readers do not wait for a load.
            self._is_locked = True
            try:
                yield
            finally:
                self._is_locked = False

    def columns(self, table: str) -> dict[str, str]:
        return dict(self._find_columns(table))

    def describe(self, table: str) -> list[TableColumn]:
        found = self._describe(table)
        samples = [self._sample(table, name) for name, *_ in found]
        return [table_column(*each, sample) for each, sample in zip(found, samples, strict=True)]

    def convert(self, table: str, columns: Sequence[TableColumn]) -> None:
        for each in (each for each in columns if each.time_spelling not in (None, _OUR_TIME_FORMAT)):
            self._respell(table, each.name, each.time_spelling)

    def count_incomparable_times(self, table: str, column: Column) -> int:
        if not (column.type.is_time and column.adopted):
            return 0
        between, after = column.adopted.time_spelling or _OUR_TIME_FORMAT
        date, time = "####-##-##", f"{between}##:##:##"
        fractions = [""] + [".######"] * (column.adopted.second_decimals is None)
        shapes = [date] if column.type.kind == "date" else [date + time + each + after for each in fractions]
        return self._count_unlike(table, column.name, [each.replace("#", "[0-9]") for each in shapes])

    def result_types(self, table: str) -> dict[str, str]:
        """SQLite gives an expression no type, so the type is worked out from the stored values."""
        stated = self.columns(table)
        found = self._find_value_types(table, list(stated))
        return {
            name: next((_KEPT_AS[kind] for kind in _KEPT_AS if kind in kinds or kind == stated[name]), "")
            for name, kinds in zip(stated, (each or "" for each in found), strict=True)
        }

    def alter_statements(self, table: str, definition: TableDefinition) -> list[str]:
        """SQLite alters little, so the table is made anew. Its views find it again by its name."""
        kept = [name for name in self.columns(table) if name in definition.columns]
        dropped = [name for name in self.columns(table) if name not in kept]
        rebuild = self.script(self._rebuild(table, definition, kept))
        return [*rebuild, *self._find_indexes_and_triggers(table, dropped)]

    def reclaim(self, tables: Sequence[str]) -> None:
        """The whole file is written anew, and its log emptied, so that no byte of those rows is left."""
        self.command("vacuum")
        if self._checkpoint()[0]:
            raise TransientError(f"Another program is reading {self._file}, so its log could not be emptied.")

    def address(self) -> tuple[str, str]:
        return f"sqlite://{self._file}", ""

    def label(self) -> str:
        return self._label

    def close(self) -> None:
        self._connection.close()

    def _begin(self, *, repeatable_read: bool, writes: bool) -> str:
        return "begin immediate" if writes else "begin"

    def _cursor(self, statement: str, parameters: Sequence[Any]) -> sqlite3.Cursor:
        stored = [
            str(value.astimezone(UTC)) if isinstance(value, datetime) else value for value in parameters
        ]
        return self._connection.execute(statement, stored)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            is_transient = getattr(error, "sqlite_errorname", "").startswith(_TRANSIENT)
            raise (TransientError if is_transient else BatchError)(
                f"SQLite ({self._file}): {error}."
            ) from error

    @sql
    def has_table(self, table: str) -> bool: ...
    @sql
    def referring_tables(self, table: str) -> list[str]: ...
    @sql
    def _checkpoint(self) -> tuple[int, int, int]: ...
    @sql
    def is_view(self, table: str) -> bool: ...
    @sql
    def has_unique_index(self, table: str, columns: Sequence[str]) -> bool: ...
    @sql
    def _describe(self, table: str) -> list[tuple[str, str, bool]]: ...
    @sql
    def _sample(self, table: str, column: str) -> object: ...
    @sql
    def _respell(self, table: str, column: str, spelling: tuple[str, str] | None) -> None: ...
    @sql
    def _count_unlike(self, table: str, column: str, globs: Sequence[str]) -> int: ...
    @sql
    def _find_columns(self, table: str) -> list[tuple[str, str]]: ...
    @sql
    def _find_value_types(self, table: str, columns: Sequence[str]) -> tuple[str | None, ...]: ...
    @sql
    def _find_indexes_and_triggers(self, table: str, without: Sequence[str]) -> list[str]: ...
    @sql
    def _insert(self, table: str, columns: Sequence[str]) -> Sql: ...
    @sql
    def _rebuild(self, table: str, definition: TableDefinition, columns: Sequence[str]) -> Sql: ...


def _time_as_text(times: pl.Series) -> pl.Series:
    if times.dtype == pl.Date:
        text, (least, most) = times.cast(pl.String), INFINITE_TIMES["date"]
    else:
        text = times.dt.strftime("%Y-%m-%d %H:%M:%S%.6f+00:00").str.replace(".000000", "", literal=True)
        least, most = INFINITE_TIMES["timestamp"]
    counts = times.to_physical()
    if not ((counts == least) | (counts == most)).any():
        return text
    return text.set(counts == least, "-infinity").set(counts == most, "infinity")  # They sort at the ends.
