"""The part of `load` that gives a batch's changes to the outbox, before it commits."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from etl_pipeline.ledger import Ledger
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import EXTRACTED_AT, FILE, IS_DELETE, LINE, RUN_ID, is_among
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.load.lake_files import sorted_lines
from etl_pipeline.steps.outbox import Outbox, columns_of
from etl_pipeline.write.changes import ChangeSet
from etl_pipeline.write.plan import WritePlan
from etl_pipeline.write.stage import Stage
from etl_pipeline.write.stored_rows import StoredRows
from etl_pipeline.write.touched import TouchedKeys


class OutboxWriter:
    """A table's rows are read back once they are written. With `table: null` they are kept as they pass."""

    def __init__(self, job: Job, plan: WritePlan, ledger: Ledger, *, dry_run: bool) -> None:
        self._outbox, self._plan = Outbox(job.environment, ledger, job.source), plan
        self._types, outbox = columns_of(plan.schema.after), self._outbox
        self._is_on, self._dry_run = bool(outbox.destinations) and not dry_run, dry_run
        self._replaces = not plan.meets_rows
        is_odd = plan.schema.rewrites or (plan.batch.is_compared and not plan.key)
        self._is_whole = outbox.has_values and (self._replaces or is_odd)
        if outbox.destinations and not (outbox.has_values or self._replaces) and is_odd:
            raise BatchError(
                "the destinations need every row again, and with table: null the target does not have them. "
                "Run a full refresh."
            )
        if self._is_on and not self._replaces:
            outbox.start()
        is_keyed = self._is_on and plan.key and not (self._replaces or self._is_whole)
        #: For the `Writer`.
        self.touched = TouchedKeys(ledger.database, plan.table, plan.key) if is_keyed else None
        self._held = outbox.draft(self._types) if self._is_on and not outbox.has_values else None

    def hold(self, chunk: pl.DataFrame, is_good: pl.Series) -> None:
        if self._held:
            is_row = is_good & ~chunk[IS_DELETE].fill_null(False) if IS_DELETE in chunk else is_good
            rows = chunk.select(name for name in self._types if name in chunk).filter(is_row)
            self._held.add(rows.with_columns(pl.lit(self._plan.run_id).alias(RUN_ID)))

    def record(self, stage: Stage, changes: ChangeSet) -> None:
        """Call it once the change set is applied."""
        outbox, types, touched = self._outbox, self._types, self.touched
        if self._dry_run:
            return
        if not self._is_on or self._is_whole:
            outbox.record_whole()
        elif touched and outbox.has_values:
            outbox.record_keys(touched, types)
        else:
            draft = self._held if self._held and not changes.changed_rows else outbox.draft(types)
            for rows in self._inserted(stage, changes) if draft is not self._held else ():
                draft.add(rows)
            withdrawn = [(each.delivered_at, each.file) for each in self._plan.replaces_files]
            if touched or withdrawn:
                draft.delete(
                    outbox.stored_keys(touched, types)
                    if touched
                    else pl.DataFrame(withdrawn, [EXTRACTED_AT, FILE], orient="row")
                )
            outbox.record(draft, replaces=self._replaces)
        if touched:
            touched.close()

    def cautions(self) -> list[str]:
        """About the values that the destinations got in clear, and that are masked from now on."""
        if self._plan.schema.is_new_table or not self._plan.schema.newly_masked:
            return []
        kept = {each.destination: each.table.about_erased_rows() for each in self._outbox.replicas()}
        return [
            f"Values that {name} got before the mask may stay there: {how}." for name, how in kept.items()
        ]

    def _inserted(self, stage: Stage, changes: ChangeSet) -> Iterator[pl.DataFrame]:
        if not (self._held and changes.changed_rows):  # With no key, they are all that the stage still has.
            yield from self._outbox.stored(
                StoredRows(stage.database, stage.name, self._types).all(), self._types
            )
            return
        lines = sorted_lines(stage.lines(changes.changed_rows))
        for rows in self._held.rows.read():
            if (own := lines.get((rows[FILE][0], True))) is not None:
                yield rows.filter(is_among(rows[LINE], own))
