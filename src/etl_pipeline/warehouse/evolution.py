"""How a source's table follows its settings and its files: what is applied, and what is held for review."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import version_columns
from etl_pipeline.warehouse.database import Shape
from etl_pipeline.warehouse.ledger import Ledger
from etl_pipeline.warehouse.schema import Schema
from etl_pipeline.warehouse.versions import Held, Versions


class SchemaChange:
    """Takes a table from its pinned shape to one that holds a batch. Only `apply` writes."""

    def __init__(
        self, ledger: Ledger, source: Source, columns: Sequence[Column], *, may_reshape: bool
    ) -> None:
        self._database, self._source, self._table = ledger.database, source, source.table
        self._versions = Versions(ledger, source.table)
        self.is_new_table = not self._versions.has_table
        self._before = Schema.current(self._versions)
        self.after = self._before.for_source(source, columns)
        if not self.is_new_table and self._before.is_history != (source.mode == "history"):
            raise BatchError(
                f"The table {source.table} cannot change to or from history. Set another table, "
                "and run a full refresh."
            )
        #: The columns that keep their stored type, against the source's wish.
        self.kept: dict[str, ColumnType] = {}
        self._applied: list[str] = []
        #: Each change that is held, the column or key that a migration would set, and whether it blocks.
        self._held: list[tuple[str, Column | tuple[str, ...] | None, bool]] = []

        wanted = {column.name: column for column in self.after.columns}
        for stored in self._before.columns:
            self._compare(stored, wanted[stored.name], may_reshape=may_reshape)
        if not self.is_new_table and set(self._before.key) != set(source.key):
            change = f"change the key from ({', '.join(self._before.key)}) to ({', '.join(source.key)})"
            if may_reshape:
                self._applied.append(change)
            else:
                self._held.append((change, None if self.after.is_history else source.key, True))

    @property
    def is_blocked(self) -> bool:
        return any(blocks for *_, blocks in self._held)

    @property
    def version(self) -> int:
        return self._versions.number

    @property
    def rewrites(self) -> bool:
        """Whether it changes a type, a mask or the key."""
        return bool(self._applied)

    @property
    def newly_masked(self) -> list[str]:
        clear = {column.name for column in self._before.columns if not column.mask}
        return [column.name for column in self.after.columns if column.mask and column.name in clear]

    @property
    def added(self) -> list[str]:
        known = {column.name for column in self._before.columns}
        return [column.name for column in self.after.columns if column.name not in known]

    @property
    def changes(self) -> list[str]:
        """Those that `apply` makes."""
        stored, types = self._before.types, self.after.types
        known = {column.name for column in [*self._before.columns, *self._before.extras]}
        new = (
            each
            for each in [*self.after.columns, *self.after.extras]
            if each.name not in known or (each.name in types and each.name not in stored)
        )
        return [*(f"add {each.name} {each.stored_type}" for each in new), *self._applied]

    def held(self, absent: Sequence[str] = ()) -> list[Held]:
        """Against the table as it now is. `absent` names the columns that the source no longer has."""
        now = Schema.pinned(self._versions)

        def migration(change: str, schema: Schema) -> tuple[str, str]:
            shape = self._shape(schema, without=now.types.keys() - schema.types.keys())
            return self._versions.migration(change, shape, schema.dump(), schema.key)

        found = []
        for change, part, blocks in self._held:
            schema = now.with_columns(part) if isinstance(part, Column) else replace(now, key=part or ())
            found.append(Held(change, None if part is None else migration(change, schema), blocks))
        for name in absent:
            found.append(Held(f"drop {name}", migration(f"drop {name}", now.without(name))))
        return found

    def apply(self, run_id: str) -> None:
        """Alter the table, and record the new version."""
        added = {name: kind for name, kind in self.after.types.items() if name not in self._before.types}
        if not self.is_new_table:
            for name, kind in self._database.sql_types(added).items():
                self._database.execute("table.add_column", table=self._table, column=name, type=kind)
            if self._applied:
                self._database.reshape(self._table, self._shape(self.after))
        if self.changes or self.is_new_table:
            change = "create" if self.is_new_table else "; ".join(self.changes)
            self._versions.record(self.after.dump(), self.after.key, change, run_id)

    def _compare(self, stored: Column, wanted: Column, *, may_reshape: bool) -> None:
        if (stored.type, stored.mask) == (wanted.type, wanted.mask):
            return
        source, name = self._source, stored.name
        change = f"change {name} from {_described(stored)} to {_described(wanted)}"
        kinds = {stored.type.kind, wanted.type.kind}
        if may_reshape:
            self._applied.append(change)
        elif stored.mask or wanted.mask or "minor_units" in kinds:  # The stored values mean something else.
            self._held.append((change, None, True))
        elif self._can_widen(stored, wanted.type):
            self._applied.append(change)
        else:
            # Versions are compared in the stored type, and rows that are read again by the hash of their own.
            is_by_hash = source.rereads and source.mode in ("append", "insert")
            is_compared = is_by_hash or name in (*source.key, *version_columns(source), source.cursor)
            blocks = is_compared and not kinds <= {"integer", "decimal"}
            # A database would read stored text by its own idea of a date, and not by the format.
            settings = source.columns.get(name)
            is_spelled = wanted.type.is_time and (source.format or (settings and settings.format))
            has_script = not (blocks and is_by_hash) and not (is_spelled and stored.type.kind == "text")
            self._held.append((change, wanted if has_script else None, blocks))
            self.kept[name] = stored.type
            self.after = self.after.with_columns(stored)

    def _can_widen(self, stored: Column, wider: ColumnType) -> bool:
        if not (wider.widens(stored.type) and self._database.can_retype(self._table, stored.name)):
            return False
        if not stored.in_table:
            return True
        digits = wider.precision - wider.scale
        if self._database.decimals_are_floats and stored.type.kind == "integer":
            digits = min(digits, 15)
        return not self._database.query(
            "table.any_as_large", table=self._table, column=stored.name, digits=digits
        )

    def _shape(self, schema: Schema, without: set[str] | None = None) -> Shape:
        """With any columns that the user has added."""
        types = self._database.columns(self._table) | self._database.sql_types(schema.types)
        return Shape({name: types[name] for name in types if name not in (without or ())}, schema.primary_key)


def _described(column: Column) -> str:
    kind, _, mark = (column.mask or "").partition("/")
    return str(column.type) + f" masked by {kind}" * bool(kind) + f" under the secret {mark}" * bool(mark)
