"""Staged rows against the stored rows of their keys, where the newer one wins."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.results import Counts
from etl_pipeline.model.rows import DELETED_AT
from etl_pipeline.warehouse.stage import Stage


@dataclass(frozen=True)
class Comparison:
    """The staged rows, by what they are to the stored rows of their keys."""

    new: int = 0
    changed: int = 0
    unchanged: int = 0
    #: Those that were older, and have left the stage.
    superseded: int = 0


def compare(stage: Stage) -> Comparison:
    stage.database.analyze(stage.name, stage.source.key)
    stage.run("merge.compare", has_deletes=bool(stage.source.delete_marker))
    found = Counter[str]()
    for run, kind, rows in stage.ask("merge.count_compared"):
        stage.runs_met.update(filter(None, [run]))
        found[kind] += rows
    superseded = stage.run("merge.drop_compared", kind="superseded") if found["superseded"] else 0
    return Comparison(found["new"], found["changed"], found["unchanged"], superseded)


def write(stage: Stage, comparison: Comparison) -> Counts:
    is_history, is_soft = stage.source.mode == "history", DELETED_AT in stage.types
    if comparison.unchanged and stage.placement.overtakes:
        stage.keep("reconfirmed")
        stage.run("merge.reconfirm")
    inserted = updated = 0
    if comparison.changed:
        _refuse_to_erase(stage)
        stage.keep("changed")
        if is_history:
            stage.run("merge.close_changed")
        updated = stage.run("merge.write", kind="changed", overwrites=not is_history)
    if comparison.new:
        if is_soft:  # A new row may take the place of one that was deleted softly.
            stage.keep("revived")
        inserted = stage.run("merge.write", kind="new", overwrites=is_soft)
    stage.run("table.drop", table="_compared")
    return Counts(inserted=inserted, updated=updated, unchanged=comparison.unchanged)


def _refuse_to_erase(stage: Stage) -> None:
    """An update replaces a whole row, so a file that lacks a column would empty it unasked."""
    for delivery in stage.batch.deliveries:
        absent = [name for name in stage.batch.absent_from(delivery, stage.source) if name in stage.types]
        if absent and (erased := stage.ask("merge.count_erased", absent=absent, file=delivery.file)[0][0]):
            way = "Select it in query, as null" if stage.source.type == "sql" else "Send it, empty"
            raise BatchError(
                f"it has no column for {', '.join(absent)}, and its updates would erase that in {erased:,} "
                f"stored rows. {way} if need be, or run a full refresh."
            )
