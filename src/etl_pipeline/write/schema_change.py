"""How a source's table follows its settings and its files: what is applied, and what is held for review."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.databases.database import TableDefinition
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.schemas import PendingMigration, Schema
from etl_pipeline.model.batches import UNQUOTED, Column
from etl_pipeline.model.errors import BatchError


class SchemaChange:
    """Takes a table from its pinned schema to one that holds a batch. Only `apply` writes.

    No column is dropped, and a known one keeps its place. With `is_by_hash`, a row that is read again is
    known only by the hash of its values, so no type may change. `is_whole` says that the batch has all of the
    source's rows.
    """

    def __init__(
        self,
        ledger: Ledger,
        source: Source,
        columns: Sequence[Column],
        *,
        may_rewrite: bool,
        is_by_hash: bool,
        is_whole: bool,
    ) -> None:
        self._database, self._schemas = ledger.database, ledger.schemas
        self._source, self._table = source, source.table
        self._may_rewrite, self._is_by_hash = may_rewrite, is_by_hash
        self._may_retype = is_whole and source.is_mirror
        spelled = self._database.canonical_types(
            {each.name: each.sql_type for each in columns if each.sql_type}
        )
        columns = [each.model_copy(update={"sql_type": spelled.get(each.name)}) for each in columns]
        latest = self._schemas.latest(source.table)
        self.is_new_table, self._before = not latest.has_table, latest.pinned
        #: That of the table's schema, which `apply` may raise.
        self.version = latest.version
        given, stored_types = Schema.of(columns, source.key), self._before.types
        placed = (
            each.model_copy(update={"in_table": each.name in stored_types or source.is_in_table(each.name)})
            for each in given.columns
        )
        self.after = Schema.of([*self._before.all_columns, *placed, *given.extras], source.key)
        #: Of an adopted table, the columns that it has already. Their types are the user's to change.
        self._in_table = self._before.adopted or {}
        self.after = replace(self.after, adopted=self._before.adopted)
        if not self.is_new_table and self._before.is_history != given.is_history:
            raise BatchError(
                f"The table {source.table} cannot change to or from history, since mode: history keeps "
                "several rows for each key. Set table to a new name, and run a full refresh."
            )
        #: The columns that keep their stored type, against the source's wish.
        self.kept: dict[str, ColumnType] = {}
        self._applied: list[str] = []
        #: The columns that take their source's new type, and those that keep theirs but are read otherwise.
        self._retyped: list[str] = []
        self._reread: list[str] = []
        #: Each change that is held, the column or key that a migration would set, and whether it blocks.
        self._held: list[tuple[str, Column | tuple[str, ...] | None, bool]] = []

        wanted = {column.name: column for column in self.after.columns}
        for stored in () if self.is_adopted else self._before.columns:
            self._compare(stored, wanted[stored.name])
        if not self.is_new_table and set(self._before.key) != set(source.key):
            change = f"change the key from ({', '.join(self._before.key)}) to ({', '.join(source.key)})"
            if self.is_adopted:
                raise BatchError(
                    f"The table {source.table} is adopted. To {change}, run etl-pipeline adopt again."
                )
            if self._may_rewrite:
                self._applied.append(change)
            else:
                self._held.append((change, None if self.after.is_history else source.key, True))

    @property
    def is_adopted(self) -> bool:
        return self._before.adopted is not None

    @property
    def is_blocked(self) -> bool:
        return any(blocks for *_, blocks in self._held)

    @property
    def rewrites(self) -> bool:
        """Whether it changes a type, a mask or the key."""
        return bool(self._applied)

    @property
    def newly_masked(self) -> list[str]:
        """The masked columns that earlier runs may have read in clear."""
        masked = {column.name for column in self._before.columns if column.mask}
        return [column.name for column in self.after.columns if column.mask and column.name not in masked]

    @property
    def added(self) -> list[str]:
        known = {column.name for column in self._before.columns} | self._in_table.keys()
        return [column.name for column in self.after.columns if column.name not in known]

    @property
    def changes(self) -> list[str]:
        """Those that `apply` makes."""
        stored, types = self._stored_names, self.after.types
        known = {column.name for column in self._before.all_columns} | self._in_table.keys()
        new = (
            each
            for each in self.after.all_columns
            if each.name not in known or (each.name in types and each.name not in stored)
        )
        return [*(f"add {each.name} {each.sql_type or each.stored_type}" for each in new), *self._applied]

    def pending(self, absent: Sequence[str] = ()) -> list[PendingMigration]:
        """Against the table as it now is. `absent` names the columns that the source no longer has."""
        if self.is_adopted or not (self._held or absent):
            return []
        now = self._schemas.latest(self._table).pinned

        def migration(change: str, schema: Schema) -> PendingMigration:
            definition = self._definition(schema, without=now.types.keys() - schema.types.keys())
            return self._schemas.pending(self._table, change, definition, schema.dump(), schema.key)

        found = []
        for change, part, _ in self._held:
            schema = now.with_columns(part) if isinstance(part, Column) else replace(now, key=part or ())
            found.append(PendingMigration(change, None) if part is None else migration(change, schema))
        return found + [migration(f"drop {name}", now.without(name)) for name in absent]

    def apply(self, run_id: str) -> None:
        """Alter the table, and record the new version."""
        stored = self._stored_names
        added = {
            name: kind for name, kind in self.after.sql_types(self._database).items() if name not in stored
        }
        for name in added.keys() & self._database.columns(self._table).keys() if self.is_adopted else ():
            raise BatchError(
                f"The source has the column {name}, but the database generates {self._table}.{name}, so it "
                "cannot be loaded. Set new_columns: ignore, and do not declare that column."
            )
        if not self.is_new_table:
            self._database.add_columns(self._table, added)
            if self._applied:
                self._alter()
        if (
            self.changes
            or self._reread
            or self.is_new_table
            or (self.is_adopted and self.after != self._before)
        ):
            change = "create" if self.is_new_table else "; ".join(self.changes) or "follow the table"
            self._schemas.record(self._table, self.after.dump(), self.after.key, change, run_id)
            self.version += 1

    @property
    def _stored_names(self) -> set[str]:
        """The columns that the table has before the change."""
        return {*self._before.types, *self._in_table}

    def _alter(self) -> None:
        database, definition = self._database, self._definition(self.after)
        try:
            with database.transaction():
                database.alter(self._table, definition)
        except BatchError as error:
            if not self._retyped:
                raise
            if set(self._retyped) & set(self.after.key):
                raise BatchError(
                    f"{error} A key column has a new type in the source, and the rows of {self._table} "
                    "cannot be converted to it. Run a full refresh."
                ) from None
            # The old values do not fit the new type. The batch has the new ones, and must not be taken for
            # the same rows.
            database.clear(self._table, self._retyped)
            database.alter(self._table, definition)

    def _compare(self, stored: Column, wanted: Column) -> None:
        if (stored.type, stored.mask, stored.sql_type) == (wanted.type, wanted.mask, wanted.sql_type):
            return
        source, name = self._source, stored.name
        is_native = bool(stored.sql_type or wanted.sql_type)
        in_table = {each.sql_type or self._database.sql_type(each.stored_type) for each in (stored, wanted)}
        is_alike = len(in_table) == 1 and stored.mask == wanted.mask
        if is_native and is_alike and (source.member or stored.type == wanted.type):
            self._reread.append(name)
            return
        change = f"change {name} from {_described(stored)} to {_described(wanted)}"
        kinds = {stored.type.kind, wanted.type.kind}
        if self._may_rewrite:
            self._applied.append(change)
        elif stored.mask or wanted.mask or "minor_units" in kinds:  # The stored values mean something else.
            self._held.append((change, None, True))
        elif not is_native and self._can_widen(stored, wanted.type):
            self._applied.append(change)
        elif self._may_retype and self._database.can_retype(self._table, name):
            self._applied.append(change)
            self._retyped.append(name)
        elif stored.sql_type:  # A cast to it might round or cut the new values.
            self._held.append((change, wanted, True))
        else:
            # Versions are compared in the stored type, and rows that are read again by the hash of their own.
            is_compared = self._is_by_hash or name in (*source.key, source.order_by, source.cursor)
            blocks = is_compared and stored.type != wanted.type and not kinds <= {"integer", "decimal"}
            # A database would read stored text by its own idea of a date, and not by the format.
            settings = source.columns.get(name)
            is_spelled = wanted.type.is_time and (source.format or (settings and settings.format))
            has_script = not (blocks and self._is_by_hash) and not (is_spelled and stored.type.kind == "text")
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
        return not self._database.has_number_of(self._table, stored.name, digits + 1)

    def _definition(self, schema: Schema, without: Collection[str] = ()) -> TableDefinition:
        """With any columns that the user has added."""
        types = self._database.columns(self._table) | schema.sql_types(self._database)
        return TableDefinition(
            {name: types[name] for name in types if name not in without}, schema.primary_key
        )


def _described(column: Column) -> str:
    kind, _, mark = (column.mask or "").removesuffix(UNQUOTED).partition("/")
    return (
        str(column.sql_type or column.type)
        + f" masked by {kind}" * bool(kind)
        + f" under the secret {mark}" * bool(mark)
    )
