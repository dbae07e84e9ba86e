"""`schema_versions`: who owns a table, and each shape that it has had."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import cut, snake_case
from etl_pipeline.warehouse.database import Shape
from etl_pipeline.warehouse.ledger import Ledger


@dataclass(frozen=True)
class Held:
    """A change that is never applied by itself."""

    change: str
    #: The name and the text of a script that applies it. None where it takes a full refresh.
    migration: tuple[str, str] | None
    blocks: bool = False


class Versions:
    """Raises `BatchError` if the table is somebody else's."""

    def __init__(self, ledger: Ledger, table: str) -> None:
        self._ledger, self._table = ledger, table
        self.has_table = ledger.database.has_table(table)
        rows = ledger.database.query("ledger.schema", table=table)
        none: tuple[Any, ...] = (0, ledger.pipeline, ledger.source, "[]", "[]")
        number, pipeline, source, columns, key = rows[0] if rows else none
        if (pipeline, source) != (ledger.pipeline, ledger.source):
            raise BatchError(
                f'The table {table} belongs to "{source}" of the pipeline "{pipeline}". '
                "Use another table, or put those two names back."
            )
        if self.has_table and not number:
            raise BatchError(f"The table {table} exists, and is not one of ours. Drop it, or use another.")
        #: The latest version, or 0.
        self.number: int = number
        self.columns: list[dict[str, Any]] = json.loads(columns)
        self.key: tuple[str, ...] = tuple(json.loads(key))

    def record(self, columns: list[dict[str, Any]], key: Sequence[str], change: str, run_id: str) -> None:
        row = self._next(columns, key, change, run_id) | {"applied_at": datetime.now(UTC)}
        self._ledger.database.execute("ledger.put", table="schema_versions", row=row, key=())
        self.number, self.columns, self.key = self.number + 1, columns, tuple(key)

    def migration(
        self, change: str, shape: Shape, columns: list[dict[str, Any]], key: Sequence[str]
    ) -> tuple[str, str]:
        """A script that makes the next version. Once another has been made, it fails and changes nothing."""
        database = self._ledger.database
        script = database.text(
            "ledger.migration",
            table=self._table,
            change=change,
            statements=database.reshaping(self._table, shape),
            row=self._next(columns, key, change, "migration"),
        )
        return f"{self._table}_v{self.number + 1}_{cut(snake_case(change))}.sql", script + "\n"

    def _next(
        self, columns: list[dict[str, Any]], key: Sequence[str], change: str, run_id: str
    ) -> dict[str, Any]:
        shape = {"columns": json.dumps(columns), "key_columns": json.dumps(list(key)), "change": change}
        place = {"table_name": self._table, "version": self.number + 1, "run_id": run_id}
        return self._ledger.owner | place | shape
