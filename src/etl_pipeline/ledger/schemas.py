"""`schema_versions`: who owns a table, and each schema that it has had."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field, Json

from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.databases.database import Database, TableDefinition
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.batches import Column, TableColumn
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import cut, snake_case
from etl_pipeline.model.rows import IS_CURRENT, LINEAGE
from etl_pipeline.model.types import ColumnType
from etl_pipeline.model.value import Value

Columns = list[dict[str, Any]]

_OWNED_TABLES = [
    "schema_versions",
    "_pipeline_reject_groups",
    "_pipeline_dates",
    "_pipeline_erased",
    "_pipeline_change_sets",
    "pipeline_deliveries",
    "pipeline_erasures",
    *(
        f"pipeline_{each}"
        for each in ("runs", "batches", "files", "watermarks", "rejects", "reject_counts", "lake_files")
    ),
]


@dataclass(frozen=True)
class Schema:
    """A source's table."""

    columns: tuple[Column, ...] = ()
    key: tuple[str, ...] = ()
    #: Columns of our own beyond lineage, which only some sources have.
    extras: tuple[Column, ...] = ()
    #: Of an adopted table: all its columns as they are now, also those that no file has fed. Else None.
    adopted: Mapping[str, TableColumn] | None = None

    @classmethod
    def of(cls, columns: Iterable[Column], key: Sequence[str]) -> Schema:
        """Of two columns with one name, the later is taken, in the place of the earlier."""
        named = {column.name: column for column in columns}.values()
        extras = tuple(column for column in named if column.name.startswith("_"))
        return cls(tuple(column for column in named if column not in extras), tuple(key), extras)

    @property
    def all_columns(self) -> list[Column]:
        return [*self.columns, *self.extras]

    @property
    def types(self) -> dict[str, ColumnType]:
        """Every column of the table, lineage included."""
        return {each.name: each.stored_type for each in self.all_columns if each.in_table} | LINEAGE

    def sql_types(self, database: Database) -> dict[str, str]:
        """Those that a table of ours has."""
        own = {each.name: each.sql_type for each in self.columns if each.sql_type and each.in_table}
        return database.sql_types(self.types) | own

    @property
    def is_history(self) -> bool:
        return IS_CURRENT in self.types

    @property
    def primary_key(self) -> tuple[str, ...]:
        """In history a key has many rows, and only the current one is unique."""
        return () if self.is_history else self.key

    @property
    def restorable(self) -> set[str]:
        """The columns that an undo brings back. A deleted row of an adopted table needs the user's too."""
        return {*self.types, *(self.adopted or ())}

    def dump(self) -> Columns:
        return [
            each.model_dump(
                mode="json", exclude={name for name in ("adopted", "sql_type") if not getattr(each, name)}
            )
            for each in self.all_columns
        ]

    def without(self, name: str) -> Schema:
        return Schema.of((each for each in self.all_columns if each.name != name), self.key)

    def with_columns(self, *columns: Column) -> Schema:
        return Schema.of([*self.all_columns, *columns], self.key)


class SchemaVersion(Value):
    #: 0 for a table that has never been created.
    version: int = 0
    pipeline: str
    source: str
    columns: Json[Columns] = Field(default_factory=list)
    key_columns: Json[tuple[str, ...]] = ()
    has_table: bool = False
    is_adopted: bool = False
    table_columns: tuple[TableColumn, ...] = ()

    @property
    def pinned(self) -> Schema:
        """A table that was dropped binds its successor to nothing."""
        columns = (Column(**each) for each in self.columns)
        schema = Schema.of(columns, self.key_columns) if self.has_table else Schema()
        is_adopted = self.is_adopted and self.has_table
        return (
            replace(schema, adopted={each.name: each for each in self.table_columns})
            if is_adopted
            else schema
        )


@dataclass(frozen=True)
class PendingMigration:
    """A change to a table that is never applied by itself."""

    change: str
    #: The name and the text of a script that applies it. None where it takes a full refresh.
    script: tuple[str, str] | None
    drops_column: bool = False


class SchemaStore(SourceRecords):
    def latest(self, table: str) -> SchemaVersion:
        """Raises `BatchError` if the table is somebody else's."""
        found = self.find(table) or SchemaVersion(pipeline=self.pipeline, source=self.source)
        if (found.pipeline, found.source) != (self.pipeline, self.source):
            raise BatchError(
                f'The table {table} belongs to "{found.source}" of the pipeline "{found.pipeline}". If you '
                "renamed the source, the pipeline or its file, run etl-pipeline adopt, or restore the old "
                "names (pipeline.name sets that of the pipeline). Otherwise use another table."
            )
        if (has_table := self.database.has_table(table)) and not found.version:
            advice = "Use another name."
            if self.source != TRANSFORMS:
                advice += " Or, to load into it as it is, run etl-pipeline adopt."
            raise BatchError(f"The table {table} exists, but the ledger has no record of it. {advice}")
        described = tuple(self.database.describe(table)) if has_table and found.is_adopted else ()
        return found.model_copy(update={"has_table": has_table, "table_columns": described})

    def record(self, table: str, columns: Columns, key: Sequence[str], change: str, run_id: str) -> None:
        row = self._next(table, columns, key, change)
        self.put("schema_versions", (), **row, run_id=run_id, applied_at=self.now)

    def pending(
        self, table: str, change: str, definition: TableDefinition, columns: Columns, key: Sequence[str]
    ) -> PendingMigration:
        """Its script makes the next version. Once another has been made, it fails and changes nothing."""
        database, row = self.database, self._next(table, columns, key, change)
        script = self._migration(database.alter_statements(table, definition), row).render()
        name = f"{table}_v{row['version']}_{cut(snake_case(change))}.sql"
        drops_column = bool(database.columns(table).keys() - definition.columns.keys())
        return PendingMigration(change, (name, script + "\n"), drops_column)

    def take_over(self, owner: SchemaVersion) -> None:
        """Make all the records of the table's owner, which has been renamed, this source's."""
        for table in _OWNED_TABLES:
            self._rename_owner(table, owner)

    @sql
    def _rename_owner(self, table: str, owner: SchemaVersion) -> None: ...
    @sql
    def was_emptied(self, table: str) -> bool:
        """Whether we left the table with rows, and it now has none."""

    @sql
    def note_rows(self, table: str, has_rows: bool) -> None: ...
    @sql
    def was_migrated(self, table: str, since_version: int) -> bool: ...
    @sql
    def find(self, table: str) -> SchemaVersion | None:
        """The latest version, whoever owns the table."""

    @sql
    def _migration(self, statements: Sequence[str], row: Mapping[str, object]) -> Sql: ...

    def _next(self, table: str, columns: Columns, key: Sequence[str], change: str) -> dict[str, object]:
        version = latest.version + 1 if (latest := self.find(table)) else 1
        schema = {"columns": json.dumps(columns), "key_columns": json.dumps(list(key))}
        return {"table_name": table, "version": version, "change": change, **schema}
