"""A batch's good rows in a staging table, where they wait to be classified."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property

import polars as pl

from etl_pipeline.databases.database import Database, Encoded, TableDefinition
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model import rows as names
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.types import ColumnType
from etl_pipeline.write.plan import WritePlan
from etl_pipeline.write.repeats import Repeats

#: Up to this many rows, an index look-up for each is too quick to be worth avoiding.
FEW_ROWS = 10_000


class Stage:
    """The staging table. It has the columns of the source's table, and the `extra` ones.

    With `may_be_table`, a first load copies its rows straight into the new table, which then serves as the
    stage.
    """

    def __init__(
        self, database: Database, plan: WritePlan, extra: Mapping[str, ColumnType], *, may_be_table: bool
    ) -> None:
        self.database, self.plan = database, plan
        #: How many rows it holds, and whether a cursor among them is past the order's horizon.
        self.rows, self.has_future_rows = 0, False
        self._identities = Repeats()
        #: A table with the keys of the good rows that were left out for being unchanged, if any may be.
        self.unchanged_table: str | None = None
        # What all the rows share is a third of their bytes, so `complete` stores it once.
        shared = [names.FILE, names.EXTRACTED_AT] * (len(plan.batch.deliveries) == 1) + [
            names.RUN_ID,
            names.STEPS,
        ]
        self._shared: dict[str, object] = dict.fromkeys(shared)
        self._copied = {name: kind for name, kind in {**plan.types, **extra}.items() if name not in shared}
        self.is_table = may_be_table and plan.schema.is_new_table and database.adds_key_later and not extra
        self.name = plan.table if self.is_table else "_staged_rows"
        if plan.schema.is_new_table and not self.is_table:
            definition = TableDefinition(plan.schema.after.sql_types(database), plan.schema.after.primary_key)
            database.create(plan.table, definition)
        database.create(
            self.name, TableDefinition(database.sql_types(self._copied)), temporary=not self.is_table
        )

    @property
    def prefers_index_look_ups(self) -> bool:
        """Whether a look-up for each row beats reading the table, which the planner is slow to believe."""
        plan, is_small = self.plan, self.rows <= FEW_ROWS or self.unchanged_table is not None
        # An adopted key's index may be of no use for our type, as with char(8) and text.
        return (
            is_small and not plan.schema.is_adopted and self.database.has_unique_index(plan.table, plan.key)
        )

    @property
    def clock(self) -> str | None:
        """The column that says when a row took effect, if there is one.

        Otherwise the date in the row's path says so, or else the time of its delivery. A snapshot has no such
        column: its rows take the snapshot's own time, because the keys that it lacks have no other.
        """
        order = self.plan.order
        is_by_own = order.own and self.plan.types[order.own].is_time and not order.keeps_least
        return order.own if is_by_own and not self.plan.source.is_snapshot else None

    def as_stored(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With the columns that the table has."""
        rows = rows.with_columns(**self._own_values(rows))
        return rows.select(name for name in self.plan.types if name in rows)

    def encode(self, chunk: pl.DataFrame, is_good: pl.Series) -> Encoded:
        """The good rows of one file, ready to be copied. Any one thread may call it."""
        chunk = chunk.with_columns(**self._own_values(chunk))
        self._shared = chunk.select(list(self._shared)).row(0, named=True)
        self.rows += int(is_good.sum())
        rows = chunk.select(name for name in self._copied if name in chunk).filter(
            is_good & self.plan.source.stores_rows
        )
        self.has_future_rows |= rows.select(self.plan.order.is_future.any()).item()
        if identity := self.plan.key or [names.ROW_HASH] * self.plan.source.is_distinct:
            self._identities.add(chunk.select(identity).drop_nulls())
        return self.database.encode(rows, self._copied)

    def complete(self) -> None:
        """Call it once the rows are copied, before any other statement."""
        for name, value in self._shared.items():
            self.database.add_column(self.name, name, self.database.sql_type(self.plan.types[name]), value)
        if self.is_table:
            self._drop_defaults(list(self._shared))
        self.database.convert(self.name, list(self.plan.native_columns.values()))

    @cached_property
    def may_have_repeats(self) -> bool:
        """Whether two rows of the batch, good or bad, may have the same key.

        It compares hashes of the keys, which spares most batches a far slower sort in the database.
        """
        plan, native = self.plan, self.plan.native_columns
        # A cast can make two texts the same key, as with a uuid in upper and in lower case. That cannot
        # happen if they were read from a database column of that type.
        is_respelled = any(native[name].cast_to for name in plan.key if name in native)
        return (
            is_respelled and not (plan.source.is_mirror and plan.is_delivery)
        ) or self._identities.count() > 0

    def allow_changes(self) -> None:
        """Call it before a staged row is updated or deleted. A new table may be published already."""
        if self.is_table:
            self.database.allow_changes(self.name)

    def set_aside(self, places: Sql) -> int:
        """Remove staged rows that are already counted and change nothing. Returns how many."""
        self.allow_changes()
        self.rows -= (count := self._delete(places))
        return count

    def refuse_lost_values(self) -> None:
        """Raises `BatchError` if a column that somebody has altered would round or cut a staged value."""
        database, native = self.database, self.plan.native_columns
        actual = database.columns(self.plan.table)
        for name in self.plan.types:
            ours = self.plan.staged_type(database, name)
            is_checked = name in native and not native[name].cast_to  # Row by row, while it was validated.
            if (theirs := actual.get(name, ours)) != ours and not is_checked:
                columns = {"file": "text", "line": "bigint", "ours": ours, "theirs": theirs}
                database.create("_converted", TableDefinition(columns), temporary=True)
                self._convert(name)
                state, way = (
                    ("is", "to")
                    if self.plan.schema.is_adopted and name in native
                    else ("has been altered to", "back to")
                )
                for file, line, value in self._first_lost(ours):
                    raise BatchError(
                        f'{file}, line {line}: {name} has "{value:.80}", which would be changed, since that '
                        f"column of {self.plan.table} {state} {theirs}. Alter it {way} {ours}."
                    )
                database.drop("_converted")

    def count_purged(self) -> int:
        """How many stored rows have a cursor before every staged row's, and no staged copy of their key."""
        plan, stored = self.plan, self.database.columns(self.plan.table)
        compared = {
            name: plan.staged_type(self.database, name) for name in (str(plan.source.cursor), *plan.key)
        }
        is_comparable = plan.schema.is_adopted or compared.items() <= stored.items()
        return self._count_purged(stored) if is_comparable and not self.is_table else 0

    def become_table(self) -> int:
        """Returns how many rows the table has."""
        if self.plan.schema.after.primary_key:
            self._add_key()
        return self.database.count(self.name)

    @sql
    def lines(self, rows: Sql) -> list[tuple[str, bool, str]]:
        """The lines of `ChangeSet.changed_rows`, in groups.

        Each group is a file, whether its rows are final, and up to a million line numbers with commas between
        them.
        """

    @sql
    def count_adopted(self) -> int: ...
    @sql
    def file_that_filled(self, column: str, delivered_at: Sequence[datetime]) -> str | None: ...
    @sql
    def _count_purged(self, stored: Mapping[str, str]) -> int: ...
    @sql
    def _delete(self, places: Sql) -> int: ...
    @sql
    def _drop_defaults(self, columns: Sequence[str]) -> None: ...
    @sql
    def _add_key(self) -> None: ...
    @sql
    def _convert(self, column: str) -> None: ...
    @sql
    def _first_lost(self, ours: str) -> list[tuple[str, int, str]]: ...

    def _own_values(self, rows: pl.DataFrame) -> dict[str, pl.Expr]:
        time = pl.Datetime("us", "UTC")
        clocks = (
            name for name in (self.clock, names.SOURCE_DATE, names.EXTRACTED_AT) if name and name in rows
        )
        moment = pl.coalesce(pl.col(name).cast(time) for name in clocks)
        values = {
            names.RUN_ID: pl.lit(self.plan.run_id),
            names.VALID_FROM: moment,
            names.VALID_TO: pl.lit(None, time),
            names.IS_CURRENT: pl.lit(True),
            names.DELETED_AT: pl.when(pl.col(names.IS_DELETE) if names.IS_DELETE in rows else False).then(
                moment
            ),
        }
        return {name: value for name, value in values.items() if name in self.plan.types}
