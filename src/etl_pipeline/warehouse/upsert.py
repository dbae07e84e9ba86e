"""Staged rows against the stored rows of their keys, where the newer one wins."""

from __future__ import annotations

from dataclasses import dataclass

from etl_pipeline.errors import BatchError
from etl_pipeline.results import Counts
from etl_pipeline.rows import DELETED_AT
from etl_pipeline.warehouse.stage import Stage


@dataclass(frozen=True)
class Comparison:
    #: The staged rows, deletes apart, that are as stored, and that would change a stored row.
    unchanged: int
    changed: int
    #: Those that were older than the stored row, and have left the stage.
    stale: int


def compare(stage: Stage) -> Comparison:
    stage.database.analyze(stage.name, stage.source.key)
    by_run = stage.ask("merge.compare", has_deletes=bool(stage.source.delete_marker))
    stage.runs_met |= {run for run, *_ in by_run}
    unchanged, changed, stale = (sum(row[position] for row in by_run) for position in (1, 2, 3))
    return Comparison(unchanged, changed, stage.run("merge.drop_stale") if stale else 0)


def write(stage: Stage, comparison: Comparison, staged: int) -> Counts:
    """`staged` is how many rows the stage still holds."""
    if comparison.unchanged and stage.placement.overtakes:
        stage.keep("reconfirmed")
        stage.run("merge.reconfirm")
    if comparison.changed:
        _refuse_to_erase(stage)
    if comparison.changed or DELETED_AT in stage.types:  # A row that was deleted softly may come back.
        stage.keep("updated")
    if stage.source.mode == "history":
        closed = stage.run("merge.close_changed") if comparison.changed else 0
        written = stage.run("merge.open_versions")
        return Counts(inserted=max(written - closed, 0), updated=closed, unchanged=comparison.unchanged)
    written = stage.run("merge.upsert")
    inserted = min(staged - comparison.unchanged - comparison.changed, written)
    return Counts(inserted=inserted, updated=written - inserted, unchanged=comparison.unchanged)


def _refuse_to_erase(stage: Stage) -> None:
    """An update replaces a whole row, so a file that lacks a column would empty it unasked."""
    for delivery in stage.batch.deliveries:
        absent = [name for name in stage.batch.absent_from(delivery, stage.source) if name in stage.types]
        if absent and (erased := stage.ask("merge.count_erased", absent=absent, file=delivery.file)[0][0]):
            raise BatchError(
                f"it has no column for {', '.join(absent)}, and its updates would erase that in {erased:,} "
                "stored rows. Send it with the column, empty if need be, or run a full refresh."
            )
