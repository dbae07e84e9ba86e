"""Which of a batch's rows change the table, for the lake to follow."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from etl_pipeline.model.rows import FILE, LINE
from etl_pipeline.warehouse.deletes import tombstones_of
from etl_pipeline.warehouse.stage import Stage


@dataclass(frozen=True)
class Written:
    #: By file, in order. None where every good row is among them.
    lines: dict[str, pl.Series] | None
    #: As text, the keys that a snapshot lacks, and so deletes.
    absent_keys: pl.DataFrame | None


def accepted_lines(stage: Stage, *, is_upsert: bool) -> dict[str, pl.Series]:
    """Call it when the losers have left the stage, and before the rest are written."""
    tombstones = tombstones_of(stage.source.table) if stage.source.delete_marker else None
    found = stage.ask("merge.accepted_lines", is_upsert=is_upsert, tombstones=tombstones)
    joined = pl.DataFrame(found, {FILE: pl.String, LINE: pl.String}, orient="row")
    return {
        str(file): part[LINE].str.split(",").explode().cast(pl.Int64).sort()
        for (file,), part in joined.group_by(FILE)
    }
