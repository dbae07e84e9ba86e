"""Comparing a table with its copy in a destination, by value. The rows are paired in the target."""

from __future__ import annotations

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.transforms import TRANSFORMS, Transform
from etl_pipeline.conform.row_hash import canonical, row_hash
from etl_pipeline.destinations.replica import Replica
from etl_pipeline.destinations.table import Types, dtypes
from etl_pipeline.ledger import Ledger
from etl_pipeline.model import limits
from etl_pipeline.model.errors import BatchError, PipelineError
from etl_pipeline.model.rows import FILE, LINE, LINEAGE, ROW_HASH, SOURCE_DATE
from etl_pipeline.model.text import counted
from etl_pipeline.model.verification import Verified
from etl_pipeline.steps.job import Environment
from etl_pipeline.steps.outbox import Outbox
from etl_pipeline.write.digests import Digests


class _VerifiedCopy(Verified):
    """A destination's table is compared with the target, and not with the source."""

    @property
    def headline(self) -> str:
        if self.status == "equal":
            return f"{self.table} equals the table in the target: {counted(self.read, 'row')} compared"
        if self.status == "differs":
            return f"{self.table} differs from the table in the target: {self.tally}"
        return super().headline


def verify_destination(
    environment: Environment, owner: Source | Transform, destination: str, *, repairs: bool
) -> Verified:
    """Compare a table with its copy. A failure is returned. A repair sends the whole table again."""
    source = owner if isinstance(owner, Source) else None
    name = source.destination_table if source else owner.name
    found = _VerifiedCopy(table=f"{name} in {destination}", status="skipped")
    try:
        # Under the lock, or a run could change one of the two in between.
        with environment.locked(source.name if source else TRANSFORMS) as ledger:
            outbox = Outbox(environment, ledger, owner)
            if not outbox.has_table or (source and not source.stores_rows):
                found.warnings.append("The target has none of its rows to compare with.")
                return found
            [replica] = (each for each in outbox.replicas() if each.destination == destination)
            with replica.table.errors():
                _compare(ledger, outbox, replica, source, found)
            if found.tally and repairs:
                if not outbox.has_values:
                    raise BatchError("table: null keeps no values to repair it with. Run a full refresh.")
                outbox.start()
                replica.refill(ledger)
                outbox.sweep()
                found.status = "repaired"
    except PipelineError as error:
        found.status, found.error = "failed", str(error)
    return found


def _compare(
    ledger: Ledger, outbox: Outbox, replica: Replica, source: Source | None, found: Verified
) -> None:
    key, held = source.key if source else (), replica.held(ledger)
    all_types = outbox.types()
    types = {
        name: kind
        for name, kind in all_types.items()
        if not source or source.is_in_table(name) or name.startswith("_")
    }
    # A row that is only seen again gets new lineage in the target alone.
    compared = [
        name
        for name in types
        if name not in (*LINEAGE, SOURCE_DATE) or (name == ROW_HASH and not outbox.has_values)
    ]
    is_hashed = bool(source and source.is_lake_only and _hashes_stored_values(source, all_types))
    hashed = [name for name in all_types if is_hashed and not name.startswith("_")]
    there = {name: kind for name, kind in all_types.items() if held and name in (held.columns or ())}
    schema = dtypes(all_types)

    def hash_of(rows: pl.DataFrame, columns: list[str]) -> pl.Series:
        return row_hash(rows.select(canonical(name, schema[name]) for name in columns))

    def digests(rows: pl.DataFrame, *, is_copy: bool) -> pl.DataFrame:
        rows = rows.cast(pl.Schema({name: schema[name] for name in rows.columns}))
        rows = pl.concat([pl.DataFrame(schema=schema), rows], how="diagonal")
        if hashed and is_copy:
            rows = rows.with_columns(hash_of(rows, hashed).alias(ROW_HASH))
        values = hash_of(rows, compared)
        named = (
            rows.select(pl.struct(pl.col(key).cast(pl.String)).struct.json_encode()).to_series()
            if key
            else values
        )
        return pl.DataFrame(
            {
                "identity": named,
                "digest": values,
                "file": rows[FILE],
                "line": rows.get_column(LINE, default=None),
            }
        )

    with ledger.database.transaction(keep=False, writes=False):
        both = Digests(ledger.database, has_key=bool(key))
        for rows in outbox.all_rows(types):
            both.add(digests(rows, is_copy=False), is_copy=False)
            found.read += rows.height
        for rows in replica.table.read(there) if there else ():
            both.add(digests(rows, is_copy=True), is_copy=True)
        for kind, count in both.compare().items():
            setattr(found, kind, count)
            found.rows[kind] = both.first(kind, limits.NAMED_DIFFERENCES)
    found.status = "differs" if found.tally else "equal"
    if not (outbox.has_values or is_hashed):
        found.warnings.append(
            "With table: null and a mask or a held type, only keys and hashes are compared."
        )
    found.warnings += ["The destination has yet to get the latest changes."] * bool(
        found.tally and outbox.is_behind()
    )


def _hashes_stored_values(source: Source, types: Types) -> bool:
    """Whether `_row_hash` can be computed again from the values that a destination stores.

    A row is hashed before it is masked, and before it is converted to a type whose change is held.
    """
    declared = {name: each.type for name, each in source.columns.items() if each.type}
    return not source.masks and declared.items() <= types.items()
