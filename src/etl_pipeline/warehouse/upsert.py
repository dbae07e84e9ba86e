"""Staged rows against the stored rows of their keys, where the newer one wins."""

from __future__ import annotations

from collections import Counter

from etl_pipeline.errors import BatchError
from etl_pipeline.results import Counts
from etl_pipeline.rows import DELETED_AT
from etl_pipeline.warehouse.stage import Stage


def compare(stage: Stage) -> Counter[str]:
    """How many staged rows are new, unchanged and changed, and how many were stale, and have left."""
    stage.database.analyze(stage.name, stage.source.key)
    stage.run("merge.compare", has_deletes=bool(stage.source.delete_marker))
    verdicts = Counter[str]()
    for run, verdict, rows in stage.ask("merge.count_compared"):
        stage.runs_met.add(run)
        verdicts[verdict] += rows
    if verdicts["stale"]:
        verdicts["stale"] = stage.run("merge.drop_compared", verdict="stale")
    return verdicts


def write(stage: Stage, verdicts: Counter[str]) -> Counts:
    is_history, is_soft = stage.source.mode == "history", DELETED_AT in stage.types
    if verdicts["unchanged"] and stage.placement.overtakes:
        stage.keep("reconfirmed")
        stage.run("merge.reconfirm")
    inserted = updated = 0
    if verdicts["changed"]:
        _refuse_to_erase(stage)
        stage.keep("changed")
        if is_history:
            stage.run("merge.close_changed")
        updated = stage.run("merge.write", verdict="changed", overwrites=not is_history)
    if verdicts["new"]:
        if is_soft:  # A new row may take the place of one that was deleted softly.
            stage.keep("revived")
        inserted = stage.run("merge.write", verdict="new", overwrites=is_soft)
    stage.run("table.drop", table="_compared")
    return Counts(inserted=inserted, updated=updated, unchanged=verdicts["unchanged"])


def _refuse_to_erase(stage: Stage) -> None:
    """An update replaces a whole row, so a file that lacks a column would empty it unasked."""
    for delivery in stage.batch.deliveries:
        absent = [name for name in stage.batch.absent_from(delivery, stage.source) if name in stage.types]
        if absent and (erased := stage.ask("merge.count_erased", absent=absent, file=delivery.file)[0][0]):
            raise BatchError(
                f"it has no column for {', '.join(absent)}, and its updates would erase that in {erased:,} "
                "stored rows. Send it with the column, empty if need be, or run a full refresh."
            )
