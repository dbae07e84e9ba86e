"""DuckDB and the cloud warehouses. dlt loads a change into staging tables, and plain SQL then applies it.

Not each of them has transactions. So every row has the number of its change, and a second try first deletes
the rows of the first.
"""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import chain
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import dlt
import polars as pl
from dlt.common.libs.pyarrow import py_arrow_to_table_schema_columns
from dlt.destinations.exceptions import DatabaseUndefinedRelation
from filelock import FileLock

from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.destinations.table import Change, Table, TableState, Types, dtypes, to_arrow
from etl_pipeline.destinations.warehouse_logins import dlt_arguments
from etl_pipeline.model.errors import BatchError, ConfigError
from etl_pipeline.model.names import cut
from etl_pipeline.model.types import INTEGER, TEXT, ColumnType

os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
os.environ.setdefault("PROVIDERS__ENABLE_AIRFLOW_SECRETS", "false")  # It would look for logins in a Variable.

CHANGE_SET, RECORDS = "_change_set", "_etl_pipeline_tables"
_RECORD_TYPES = dict.fromkeys(["table_name", "owner", "columns"], TEXT) | {"change_set": INTEGER}


class WarehouseTable(Table):
    records, change_set = RECORDS, CHANGE_SET

    def describe(self) -> TableState | None:
        if (stored := self._stored_columns(self.name)) is None:
            return None
        if not (record := self._stored_columns(RECORDS) and self._record()):
            return TableState(None)
        owner, number, types = record
        known = {name: ColumnType.parse(kind) for name, kind in json.loads(types).items()}
        # A column that somebody has dropped there would come back empty.
        return TableState(
            owner, number if {each.lower() for each in known} <= stored else None, dtypes(known)
        )

    def check(self, types: Types) -> None:
        self._sql_types(types)

    def apply(self, change: Change, owner: str) -> None:
        types = {**change.types, CHANGE_SET: INTEGER}
        rows = (
            each.with_columns(pl.lit(change.number, pl.Int64).alias(CHANGE_SET)) for each in change.rows()
        )
        staged, deletes = (cut(f"{prefix}_{self.name}", "_staged") for prefix in ("rows", "keys"))
        parts: dict[str, Iterable[pl.DataFrame]] = {staged: chain([pl.DataFrame(schema=dtypes(types))], rows)}
        self._drop_staged(staged, deletes)
        self._stage(parts if change.deletes is None else parts | {deletes: [change.deletes]})
        self._prepare(change, owner)
        with self._client.begin_transaction():
            self._delete(None if change.replaces else change.number)
            if change.deletes is not None:
                self._delete_matching(deletes, change.deletes.columns)
            self._insert(staged, list(types))
            self._write_record(owner, change.number, change.types)
        self._drop_staged(staged, deletes)

    def read(self, types: Types) -> Iterator[pl.DataFrame]:
        query = self._select(list(types)).render()
        with self._client.execute_query(query) as cursor, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Arrow output on a DB-API result")  # DuckDB's advice to dlt
            for table in cursor.iter_arrow(chunk_size=100_000):
                yield pl.DataFrame(table.rename_columns(list(types)))

    def about_erased_rows(self) -> str | None:
        if self.settings.type == "duckdb":
            return f"free blocks of {self.settings.path} may have them, until you COPY FROM DATABASE"
        return "the warehouse's time travel and backups have them, for as long as those are kept"

    def close(self) -> None:
        for name in ("_client", "_pipeline"):
            vars(self).pop(name, None)
        self._opened.close()

    # For `@sql` methods and their templates.

    @property
    def database(self) -> WarehouseTable:
        return self

    def bind(self, value: object) -> str:
        if value is None or isinstance(value, int):
            return "null" if value is None else str(value)
        return str(self._client.capabilities.escape_literal(str(value)))

    def run(self, statement: Sql) -> int | tuple[list[str], list[Any]]:
        rows = self._client.execute_sql(text := statement.render())
        return ([], list(map(tuple, rows or ()))) if text.startswith("select") else 0

    def table(self, name: str, is_staged: bool = False) -> str:
        with self._client.with_alternative_dataset_name(
            self._staging if is_staged else self._client.dataset_name
        ):
            return str(self._client.make_qualified_table_name(name))

    def column(self, name: str) -> str:
        return str(self._client.escape_column_name(name))

    def _prepare(self, change: Change, owner: str) -> None:
        """Give the table the change's columns."""
        if not self._client.has_dataset():
            self._client.create_dataset()
        if self._stored_columns(RECORDS) is None:
            self._create(RECORDS, self._sql_types(_RECORD_TYPES))
        held, wanted = self.describe(), self._sql_types({**change.types, CHANGE_SET: INTEGER})
        if held and not dict(held.columns or {}).items() <= dtypes(change.types).items():
            self._drop(self.name, False)
            held = None
        if not held:  # The record comes first, so that no table of ours is ever without one.
            self._write_record(owner, None, change.types)
            self._create(self.name, wanted)
        stored = self._stored_columns(self.name) or set()
        for name in (each for each in wanted if each.lower() not in stored):
            self._add_column(name, wanted[name])

    def _write_record(self, owner: str, number: int | None, types: Types) -> None:
        values = (owner, number, json.dumps(dict(types), default=str))
        write = self._update_record if self._record() else self._insert_record
        write(*values)

    def _stage(self, tables: Mapping[str, Iterable[pl.DataFrame]]) -> None:
        def resource(name: str, frames: Iterable[pl.DataFrame]) -> Any:
            made = dlt.resource(map(to_arrow, frames), name=name, write_disposition="append")
            # dlt creates no table for a schema that it has seen, so this makes each a new one.
            return made.apply_hints(additional_table_hints={"description": uuid4().hex})

        self._client.close_connection()  # DuckDB's own would keep dlt from seeing the tables go.
        self._pipeline.run([resource(*each) for each in tables.items()])
        self._client.open_connection()

    def _drop_staged(self, *tables: str) -> None:
        for name in tables:
            with suppress(DatabaseUndefinedRelation):
                self._drop(name, True)

    def _sql_types(self, types: Types) -> dict[str, str]:
        capabilities, found = self._client.capabilities, {}
        mapper = capabilities.get_type_mapper()
        columns = py_arrow_to_table_schema_columns(to_arrow(pl.DataFrame(schema=dtypes(types))).schema)
        for name, column in columns.items():
            try:
                found[name] = mapper.to_destination_type(column, {"name": self.name, "columns": columns})
            except ValueError as error:
                raise BatchError(f"it cannot hold {name}, which is {types[name]}: {error}") from None
        return found

    def _stored_columns(self, table: str) -> set[str] | None:
        try:
            with self._client.execute_query(self._no_rows(table).render()) as cursor:
                return {each[0].lower() for each in cursor.description}
        except DatabaseUndefinedRelation:
            return None

    @property
    def _staging(self) -> str:
        return f"{self.settings.db_schema}_staging"

    @cached_property
    def _opened(self) -> ExitStack:
        return ExitStack()

    @cached_property
    def _pipeline(self) -> Any:
        settings = self.settings
        if settings.type == "duckdb":
            (file := self.root / str(settings.path)).parent.mkdir(parents=True, exist_ok=True)
            self._opened.enter_context(FileLock(f"{file}.lock"))  # One process at a time can open it.
            arguments: dict[str, Any] = {"credentials": str(file)}
        else:
            arguments = dlt_arguments(settings.type, self.connections.login(str(settings.conn_id)))
            self._redact_secrets(arguments.get("credentials", {}))
        kind = getattr(dlt.destinations, settings.type)
        destination = kind(
            naming_convention=f"{__name__}_naming", enable_dataset_name_normalization=False, **arguments
        )
        folder = self._opened.enter_context(TemporaryDirectory(prefix="etl-dlt-"))
        pipeline = dlt.pipeline("etl_pipeline", folder, destination=destination, dataset_name=self._staging)
        pipeline.config.restore_from_destination = False
        return pipeline

    @cached_property
    def _client(self) -> Any:
        try:
            client = self._pipeline.sql_client()
        except ImportError:
            raise ConfigError(f"it needs: pip install 'etl-pipeline[{self.settings.type}]'") from None
        client.dataset_name = self.settings.db_schema
        return self._opened.enter_context(client)

    @sql
    def _no_rows(self, table: str) -> Sql: ...
    @sql
    def _select(self, columns: list[str]) -> Sql: ...
    @sql
    def _record(self) -> tuple[str, int | None, str] | None: ...
    @sql
    def _insert_record(self, owner: str, number: int | None, types: str) -> int: ...
    @sql
    def _update_record(self, owner: str, number: int | None, types: str) -> int: ...
    @sql
    def _create(self, table: str, columns: dict[str, str]) -> int: ...
    @sql
    def _add_column(self, name: str, kind: str) -> int: ...
    @sql
    def _drop(self, table: str, is_staged: bool) -> int: ...
    @sql
    def _delete(self, number: int | None) -> int:
        """The rows of that change, or with none, all."""

    @sql
    def _delete_matching(self, staged: str, columns: list[str]) -> int: ...
    @sql
    def _insert(self, staged: str, columns: list[str]) -> int: ...
