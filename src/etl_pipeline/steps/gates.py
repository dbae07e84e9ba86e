"""The part of `load` that halts a batch which is past one of its source's limits."""

from __future__ import annotations

from etl_pipeline.errors import GateError
from etl_pipeline.warehouse.deletes import count_live
from etl_pipeline.warehouse.merge import Merged
from etl_pipeline.warehouse.stage import Stage

_USUAL_DELETE_RATE, _FEW_DELETES = 50, 10


def check_deletes(stage: Stage, merged: Merged) -> None:
    stated = stage.source.gates.max_delete_rate
    if merged.ended < (_FEW_DELETES if stated is None else 1):
        return
    before = count_live(stage) + merged.ended - merged.counts.inserted
    if 100 * merged.ended > before * (_USUAL_DELETE_RATE if stated is None else stated):
        finding = f"it would delete {merged.ended:,} of the {before:,} rows in {stage.source.table}"
        raise GateError(finding, "max_delete_rate")
