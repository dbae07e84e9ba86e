"""A source's table as the ledger pins it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.model.batches import Column
from etl_pipeline.model.rows import IS_CURRENT, LINEAGE, own_columns
from etl_pipeline.warehouse.versions import Versions


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...] = ()
    key: tuple[str, ...] = ()
    #: Columns of our own beyond lineage, which only some sources have.
    extras: tuple[Column, ...] = ()

    @classmethod
    def of(cls, columns: Iterable[Column], key: Sequence[str]) -> Schema:
        """Of two columns with one name, the later is taken, in the place of the earlier."""
        named = {column.name: column for column in columns}.values()
        extras = tuple(column for column in named if column.name.startswith("_"))
        return cls(tuple(column for column in named if column not in extras), tuple(key), extras)

    @classmethod
    def pinned(cls, versions: Versions) -> Schema:
        return cls.of((Column(**column) for column in versions.columns), versions.key)

    @classmethod
    def current(cls, versions: Versions) -> Schema:
        """A table that was dropped binds its successor to nothing."""
        return cls.pinned(versions) if versions.has_table else cls()

    @property
    def types(self) -> dict[str, ColumnType]:
        """Every column of the table, lineage included."""
        return {
            each.name: each.stored_type for each in [*self.columns, *self.extras] if each.in_table
        } | LINEAGE

    @property
    def is_history(self) -> bool:
        return IS_CURRENT in self.types

    @property
    def primary_key(self) -> tuple[str, ...]:
        """In history a key has many rows, and only the current one is unique."""
        return () if self.is_history else self.key

    def dump(self) -> list[dict[str, Any]]:
        return [column.model_dump() for column in [*self.columns, *self.extras]]

    def with_columns(self, *columns: Column) -> Schema:
        return Schema.of([*self.columns, *self.extras, *columns], self.key)

    def without(self, name: str) -> Schema:
        return Schema.of((each for each in [*self.columns, *self.extras] if each.name != name), self.key)

    def for_source(self, source: Source, columns: Sequence[Column]) -> Schema:
        """What the source would like it to be. No column is dropped, and a known one keeps its place."""
        own = [
            Column(name=name, type=kind) for name, kind in own_columns(source).items() if name not in LINEAGE
        ]
        stored = self.types
        columns = [
            each.model_copy(update={"in_table": each.name in stored or source.is_in_table(each.name)})
            for each in columns
        ]
        return Schema.of([*self.columns, *columns, *self.extras, *own], source.key)
