"""A batch's good rows in a staging table, and the statements that work on them and the table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import polars as pl

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Batch
from etl_pipeline.model.rows import (
    DELETED_AT,
    EXTRACTED_AT,
    FILE,
    IS_CURRENT,
    IS_DELETE,
    RAW,
    ROW_HASH,
    RUN_ID,
    SOURCE_DATE,
    STEPS,
    VALID_FROM,
    VALID_TO,
    version_columns,
)
from etl_pipeline.model.types import TEXT
from etl_pipeline.warehouse.database import Encoded, Shape
from etl_pipeline.warehouse.evolution import SchemaChange
from etl_pipeline.warehouse.images import Images
from etl_pipeline.warehouse.ledger import Ledger
from etl_pipeline.warehouse.quarantine import STAGED_REJECTS
from etl_pipeline.write.repeats import Repeats


@dataclass(frozen=True)
class Placement:
    """How a batch relates to what the table holds."""

    #: Every stored row makes way for it.
    replaces_table: bool = False
    #: The stored rows of this file make way for it.
    replaces_file: str | None = None
    #: The table's types and key may change.
    may_reshape: bool = False
    #: An earlier delivery may still load after it.
    overtakes: bool = False
    #: A later reading of the same source has loaded, so only a newer version may replace a stored row.
    is_outdated: bool = False
    #: What it overwrites or deletes is kept, so that it can be undone.
    is_undoable: bool = False


class Stage:
    def __init__(
        self,
        ledger: Ledger,
        source: Source,
        batch: Batch,
        change: SchemaChange,
        placement: Placement,
        run_id: str,
    ) -> None:
        self.database = database = ledger.database
        self.source, self.batch, self.placement = source, batch, placement
        self.types = types = change.after.types
        #: Whether the table holds rows that the batch has to be compared with.
        self.meets_rows = not (change.is_new_table or placement.replaces_table)
        #: How many rows were staged.
        self.rows = 0
        #: The runs whose stored rows stand in the place of staged ones.
        self.runs_met: set[str] = set()
        self._run_id = run_id
        self._identities = Repeats()

        # A repeat in `insert` mode becomes a reject, so there its raw record has to be at hand.
        extra = {RAW: TEXT} if source.mode == "insert" else {}
        extra |= {IS_DELETE: ColumnType("boolean")} if source.delete_marker else {}
        # What all the rows share is a third of their bytes, so `complete` stores it once.
        shared = [FILE, EXTRACTED_AT] * (len(batch.deliveries) == 1) + [RUN_ID, STEPS]
        self._shared: dict[str, object] = dict.fromkeys(shared)
        self._copied = {name: kind for name, kind in (types | extra).items() if name not in shared}
        #: Whether the rows go straight into the table, which is new.
        self.is_direct = change.is_new_table and database.adds_key_later and not extra
        self.name = source.table if self.is_direct else "_staged_rows"
        if change.is_new_table and not self.is_direct:
            database.create(source.table, Shape(database.sql_types(types), change.after.primary_key))
        database.create(self.name, Shape(database.sql_types(self._copied)), temporary=not self.is_direct)

        # A stored cursor from the future is a mistake, and must not keep its correction out.
        is_by_time = source.cursor and not source.order_by and types[source.cursor].is_time
        self._shape: dict[str, Any] = {
            "table": source.table,
            "stage": self.name,
            "rejects": STAGED_REJECTS,
            "columns": list(types),
            "key": source.key,
            "versions": version_columns(source),
            "keeps_least": source.keeps_least,
            "cursor": source.cursor,
            "horizon": datetime.now(UTC) + limits.CLOCK_SLACK if is_by_time else None,
            "is_outdated": placement.is_outdated,
            "first_wins": source.mode == "insert",
            "run_id": run_id,
            **ledger.owner,
        }

    def encode(self, chunk: pl.DataFrame, is_good: pl.Series) -> Encoded:
        """The good rows of one file, ready to be copied. Any one thread may call it."""
        chunk = chunk.with_columns(**self._own_values(chunk))
        self._shared = chunk.select(list(self._shared)).row(0, named=True)
        rows = chunk.select(name for name in self._copied if name in chunk).filter(is_good)
        self.rows += rows.height
        if identity := self.source.key or [ROW_HASH] * self.source.is_distinct:
            self._identities.add(rows.select(identity))
        return self.database.encode(rows, self._copied)

    def complete(self) -> None:
        """Call it once the rows are copied, before any other statement."""
        for name, value in self._shared.items():
            column = {"column": name, "type": self.database.sql_type(self.types[name]), "value": value}
            self.run("table.add_filled_column", table=self.name, **column)
        if self.is_direct:
            self.run("table.drop_defaults", columns=list(self._shared))

    def may_have_repeats(self) -> bool:
        """Equal keys have equal hashes, so most batches are spared the database's far slower sort."""
        return self._identities.count() > 0

    def run(self, statement: str, **shape: Any) -> int:
        return self.database.execute(statement, **self._shape | shape)

    def ask(self, statement: str, **shape: Any) -> list[tuple[Any, ...]]:
        return self.database.query(statement, **self._shape | shape)

    def frames(self, statement: str, schema: Mapping[str, pl.DataType]) -> Iterator[pl.DataFrame]:
        return self.database.frames(statement, schema, **self._shape)

    def keep(self, rows: str, **shape: Any) -> None:
        """Keep these of the stored rows as they are, before they are changed."""
        if self.placement.is_undoable:
            shape = self._shape | shape
            Images(self.database, shape["table"]).keep(f"images.keep_{rows}", shape, self.types)

    def meet(self, **shape: Any) -> None:
        """Note who wrote the stored rows that have the staged rows' keys."""
        if self.meets_rows:
            self.runs_met |= {run for (run,) in self.ask("merge.runs_met", **shape)}

    def _own_values(self, rows: pl.DataFrame) -> dict[str, pl.Expr]:
        source, time = self.source, pl.Datetime("us", "UTC")
        # When a row took effect. A snapshot's rows go by its own time, as the keys that it lacks have to.
        versions = [name for name in version_columns(source) if self.types[name].is_time]
        if source.is_snapshot or source.keeps_least:
            versions = [name for name in versions if name == SOURCE_DATE]
        moment = pl.coalesce(pl.col(name).cast(time) for name in [*versions, EXTRACTED_AT])
        values = {
            RUN_ID: pl.lit(self._run_id),
            VALID_FROM: moment,
            VALID_TO: pl.lit(None, time),
            IS_CURRENT: pl.lit(True),
            DELETED_AT: pl.when(pl.col(IS_DELETE) if IS_DELETE in rows else False).then(moment),
        }
        return {name: value for name, value in values.items() if name in self.types}
