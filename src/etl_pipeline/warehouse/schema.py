"""A table's pinned shape, and the changes to it that a batch may make."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from etl_pipeline.batches import Column
from etl_pipeline.config import ColumnType, Source
from etl_pipeline.errors import BatchError
from etl_pipeline.rows import LINEAGE, own_columns
from etl_pipeline.warehouse.ledger import Ledger


@dataclass(frozen=True)
class Schema:
    version: int = 0
    columns: tuple[Column, ...] = ()
    key: tuple[str, ...] = ()
    #: Columns of our own beyond lineage, which only some sources have.
    extras: tuple[Column, ...] = ()

    @classmethod
    def of(cls, version: int, columns: Sequence[Column], key: Sequence[str]) -> Schema:
        extras = tuple(column for column in columns if column.name.startswith("_"))
        return cls(version, tuple(column for column in columns if column not in extras), tuple(key), extras)

    @property
    def types(self) -> dict[str, ColumnType]:
        """Every column of the table, lineage included."""
        return {column.name: column.type for column in [*self.columns, *self.extras]} | LINEAGE

    def with_columns(self, columns: Sequence[Column], source: Source) -> Schema:
        """The next version: no column is ever dropped, and one that is known keeps its place."""
        extras = [
            Column(name=name, type=kind) for name, kind in own_columns(source).items() if name not in LINEAGE
        ]
        merged = {column.name: column for column in [*self.columns, *columns, *self.extras, *extras]}
        return Schema.of(self.version + 1, list(merged.values()), source.key)

    def conflicts(self, later: Schema) -> list[str]:
        """The differences that stored rows could not follow."""
        found = [
            f"{column.name} from {column.type} to {later.types[column.name]}"
            for column in self.columns
            if column.type != later.types[column.name]
        ]
        if self.version and set(self.key) != set(later.key):
            found.append(f"the key from ({', '.join(self.key)}) to ({', '.join(later.key)})")
        return found


def pinned_schema(ledger: Ledger, table: str) -> Schema:
    """Raises `BatchError` if the table belongs to another source."""
    rows = ledger.database.query("ledger.schema", table=table)
    if not rows:
        return Schema()
    version, pipeline, source, columns, key = rows[0]
    if (pipeline, source) != (ledger.pipeline, ledger.source):
        raise BatchError(
            f'The table {table} belongs to the source "{source}" of the pipeline "{pipeline}". '
            "Give this source another table, or put those two names back."
        )
    return Schema.of(version, [Column(**column) for column in json.loads(columns)], json.loads(key))


class SchemaChange:
    """Takes a table from its pinned shape to one that holds a batch, inside that batch's transaction."""

    def __init__(
        self, ledger: Ledger, source: Source, columns: Sequence[Column], *, may_reshape: bool
    ) -> None:
        self._ledger, self._table = ledger, source.table
        self._before = pinned_schema(ledger, source.table)
        self.after = self._before.with_columns(columns, source)
        self.is_new_table = not ledger.database.has_table(source.table)
        if not self.is_new_table and not self._before.version:
            raise BatchError(
                f"The table {source.table} exists, and is not one of ours. Drop it, or set another table."
            )
        self._conflicts = self._before.conflicts(self.after)
        if self._conflicts and not may_reshape:
            raise BatchError(
                f"This would change {' and '.join(self._conflicts)} in the table {source.table}. "
                "Undo the change, or run a full refresh to rebuild the table."
            )

    def create_table(self, *, with_key: bool) -> None:
        key = self.after.key if with_key else ()
        self._ledger.database.execute("table.create", table=self._table, columns=self.after.types, key=key)

    def apply(self, run_id: str) -> None:
        """Alter the table, which must be empty if it is to be reshaped, and record the new version."""
        database = self._ledger.database
        added = {name: kind for name, kind in self.after.types.items() if name not in self._before.types}
        if not self.is_new_table:
            for name, column_type in added.items():
                database.execute("table.add_column", table=self._table, column=name, type=column_type)
            if self._conflicts:
                database.reshape(self._table, self.after.types, self.after.key)

        changes = [
            *(f"added {name} {kind}" for name, kind in added.items()),
            *(f"changed {c}" for c in self._conflicts),
        ]
        if changes:
            row = self._ledger.owner | {
                "table_name": self._table,
                "version": self.after.version,
                "columns": json.dumps(
                    [column.model_dump() for column in [*self.after.columns, *self.after.extras]]
                ),
                "key_columns": json.dumps(self.after.key),
                "change": "; ".join(changes) if self._before.version else "created",
                "run_id": run_id,
                "applied_at": datetime.now(UTC),
            }
            database.execute("ledger.put", table="schema_versions", row=row, key=())
