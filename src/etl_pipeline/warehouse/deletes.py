"""Deleting keys: those that a marker names, and those that a snapshot lacks.

A marked delete leaves a tombstone with its version, so that an older copy of the key cannot bring it back.
A snapshot needs none, since an older snapshot is skipped whole.
"""

from __future__ import annotations

import polars as pl

from etl_pipeline.model.names import side_table
from etl_pipeline.model.results import Counts
from etl_pipeline.model.rows import LINEAGE, version_columns
from etl_pipeline.warehouse.database import Shape
from etl_pipeline.warehouse.stage import Stage


def forget(stage: Stage) -> None:
    if stage.database.has_table(_tombstones(stage)):
        stage.keep("withdrawn", table=_tombstones(stage), file=None)
        stage.database.execute("table.drop", table=_tombstones(stage))


def drop_buried(stage: Stage) -> Counts:
    """Take out the staged rows that are older than their key's delete."""
    if not stage.source.delete_marker:
        return Counts()
    types = stage.database.sql_types({name: stage.types[name] for name in _kept(stage)})
    stage.database.ensure(_tombstones(stage), Shape(types, stage.source.key))
    stage.meet(table=_tombstones(stage), columns=list(types))
    return Counts(superseded=stage.run("merge.drop_stale", table=_tombstones(stage), columns=list(types)))


def absent_keys(stage: Stage, *, ignore_gates: bool) -> pl.DataFrame | None:
    """Those that `end_absent` is about to delete."""
    if not _ends_absent(stage, [], ignore_gates=ignore_gates):
        return None
    schema = dict.fromkeys(stage.source.key, pl.String())
    return pl.concat([pl.DataFrame(schema=schema), *stage.frames("deletes.absent_keys", schema)])


def end_absent(stage: Stage, warnings: list[str], *, ignore_gates: bool) -> int:
    """Delete the keys that a snapshot lacks, while the stage still holds all of it. Returns how many."""
    settings = stage.source.deletes
    if not (settings and _ends_absent(stage, warnings, ignore_gates=ignore_gates)):
        return 0
    moment = stage.batch.dated or max(each.delivered_at for each in stage.batch.deliveries)
    stage.keep("absent")
    return stage.run("deletes.end_absent", is_hard=settings.action == "hard", moment=moment)


def end_marked(stage: Stage) -> tuple[Counts, int]:
    """Returns what became of the delete events, which leave the stage, and how many stored rows ended."""
    settings = stage.source.deletes
    if not (settings and settings.column):
        return Counts(), 0
    graveyard = {"table": _tombstones(stage), "columns": _kept(stage)}
    [(known,)] = stage.ask("deletes.count_known", **graveyard)
    stage.keep("lifted", **graveyard)
    stage.keep("marked", is_hard=settings.action == "hard")
    stage.run("deletes.lift_tombstones", **graveyard)
    stage.run("deletes.set_tombstones", **graveyard)
    ended = stage.run("deletes.end_marked", is_hard=settings.action == "hard")
    return Counts(deleted=stage.run("deletes.unstage") - known, unchanged=known), ended


def count_live(stage: Stage) -> int:
    return int(stage.ask("deletes.count_live")[0][0])


def tombstones_of(table: str) -> str:
    return side_table(table, "tombstones")


def _ends_absent(stage: Stage, warnings: list[str], *, ignore_gates: bool) -> bool:
    settings = stage.source.deletes
    if not (settings and settings.absent and stage.batch.replaces_table):
        return False
    if not ignore_gates and (unknown := stage.ask("deletes.count_keyless_rejects")[0][0]):
        warnings.append(
            f"{stage.batch.label}: nothing was deleted, since {unknown:,} rejected rows have no key that "
            "can be read, and may be the missing ones. --ignore-gates deletes in spite of such rows."
        )
        return False
    return True


def _tombstones(stage: Stage) -> str:
    return tombstones_of(stage.source.table)


def _kept(stage: Stage) -> list[str]:
    return list(dict.fromkeys([*stage.source.key, *version_columns(stage.source), *LINEAGE]))
