"""The rows of a table as they were before a run overwrote or deleted them, in a table beside it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from etl_pipeline.model.names import side_table
from etl_pipeline.warehouse.database import Database, Shape

_CHANGED_BY = "_changed_by"


@dataclass(frozen=True)
class Images:
    database: Database
    table: str

    @property
    def name(self) -> str:
        return side_table(self.table, "undo")

    def keep(self, statement: str, shape: dict[str, Any], ours: Collection[str]) -> None:
        """Run one of the `keep_` statements. Columns that the user has added are not `ours`."""
        types = {name: kind for name, kind in self.database.columns(self.table).items() if name in ours}
        stored = self.database.columns(self.name)
        if any(stored.get(name, kind) != kind for name, kind in types.items()):
            self.drop()  # After a migration, which no earlier run can be undone across.
            stored = {}
        if not stored:
            self.database.create(self.name, Shape({_CHANGED_BY: "text"} | types))
            self.database.index(self.name, [_CHANGED_BY])
        for name in types.keys() - stored.keys() if stored else ():
            self.database.execute("table.add_column", table=self.name, column=name, type=types[name])
        self.database.execute(statement, **shape | {"table": self.table, "images": self.name, "kept": types})

    def changers(self, run_id: str) -> set[str]:
        """The runs that changed rows which this one wrote."""
        if not self.database.has_table(self.name):
            return set()
        return {run for (run,) in self.database.query("images.changers", images=self.name, run_id=run_id)}

    def restore(self, run_id: str, key: Sequence[str], ours: Collection[str]) -> tuple[int, int]:
        """Returns the rows put back, and the rows removed. `key` is the table's primary key, if any."""
        columns = [name for name in self.database.columns(self.table) if name in ours]
        kept = [name for name in self.database.columns(self.name) if name in columns]
        shape = {"table": self.table, "images": self.name, "run_id": run_id, "key": key}

        def put_back() -> int:
            return self.database.execute("images.restore", columns=columns, kept=kept, **shape) if kept else 0

        # An updated row is updated back, so that whatever points to it stays.
        restored = put_back() if key else 0
        removed = self.database.execute("images.remove_written", **shape) if columns else 0
        return restored if key else put_back(), removed

    def forget(self, run_id: str) -> None:
        if self.database.has_table(self.name):
            self.database.execute("images.forget", images=self.name, run_id=run_id)

    def drop(self) -> None:
        if self.database.has_table(self.name):
            self.database.execute("table.drop", table=self.name)
