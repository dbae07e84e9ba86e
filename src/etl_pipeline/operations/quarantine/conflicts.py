"""Fixes that move a row onto a key that another row has."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.rejects import Edit
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.model.rejects import OnConflict, StoredReject
from etl_pipeline.model.rows import REJECT_ID
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.replay import columns_of, typed_rows
from etl_pipeline.write.key_holders import KeyHolder, KeyHolders
from etl_pipeline.write.order import VersionOrder
from etl_pipeline.write.strategies import strategy_for

_SHOWN = 5


@dataclass(frozen=True)
class Conflict:
    #: The reject, with the fix applied to its values.
    reject: StoredReject
    #: A loaded row, or another of the rejects that are being fixed.
    other: KeyHolder
    #: Whether the fix would take the other row's place, if it were let through.
    would_win: bool

    @property
    def other_place(self) -> str:
        return f"{self.other.file}, line {self.other.line}" if self.other.file else "the adopted table"

    def describe(self) -> Iterator[str]:
        winner = "fix would replace it" if self.would_win else "fix would not replace it"
        yield f"Reject {self.reject.id} would get the key of the row from {self.other_place}. The {winner}."
        for title, values in (("That row", self.other.values), ("The fix", self.reject.cells)):
            yield f"  {title}: " + ", ".join(f"{name}={value or ''!r:.60}" for name, value in values.items())

    def outcome(self, choice: OnConflict | None) -> str:
        if choice == "keep":
            return (
                f"Reject {self.reject.id} was dismissed, and the row from {self.other_place} keeps its key."
            )
        winner = "the fix takes its place" if self.would_win else "that row stays"
        return f"Reject {self.reject.id} has the key of the row from {self.other_place}, and {winner}."


class KeyConflictError(ConfigError):
    def __init__(self, conflicts: Sequence[Conflict]) -> None:
        lines = [line for each in conflicts[:_SHOWN] for line in each.describe()]
        lines += [f"So would {len(conflicts) - _SHOWN:,} more."] * (len(conflicts) > _SHOWN)
        lines.append(
            "Nothing was changed. Give another key, or --on-conflict keep to keep that row and dismiss the "
            "reject, or --on-conflict newer to let the newer of the two win."
        )
        super().__init__("\n".join(lines))
        self.conflicts = conflicts


def find_conflicts(
    job: Job, ledger: Ledger, rejects: Sequence[StoredReject], edits: Mapping[int, Edit]
) -> list[Conflict]:
    """Keys are compared as typed values, so `007` meets `7`, and a computed key follows its inputs."""
    source, key = job.source, list(job.source.key)
    if not (key and edits):
        return []
    fixed = {each.id: _edited(each, edits.get(each.id)) for each in rejects}
    if not (parts := list(typed_rows(job, ledger, list(fixed.values())))):
        return []
    rows = pl.concat(parts, how="diagonal").drop_nulls(key)
    moved = rows
    for before in typed_rows(job, ledger, rejects):
        moved = moved.join(before, on=[REJECT_ID, *key], how="anti")
    if not moved.height:
        return []
    columns = columns_of(job, ledger)
    holders = KeyHolders(ledger.database, source, columns).of(moved)

    # If several rejects now share a key, its holder is one that had it before the fix, or else the first.
    order = VersionOrder.of(source, {each.name: each.stored_type for each in columns})
    ranked = order.oldest_first(rows, key).with_row_index("_age")
    ranked = ranked.with_columns(_has_moved=pl.col(REJECT_ID).is_in(moved[REJECT_ID].implode()))
    first = pl.col(REJECT_ID, "_age").first().over(key).name.suffix("_first")
    shared = ranked.sort("_has_moved", REJECT_ID).with_columns(first).filter("_has_moved")
    for own, other, is_newer in shared.select(
        REJECT_ID, f"{REJECT_ID}_first", pl.col("_age_first") > pl.col("_age")
    ).rows():
        if own != other:
            holder = fixed[other]
            holders.setdefault(own, KeyHolder(holder.file, holder.line, holder.fields or {}, is_newer))
    may_win = not strategy_for(source).rejects_repeats
    return [
        Conflict(fixed[own], other, may_win and not other.is_newer) for own, other in sorted(holders.items())
    ]


def _edited(reject: StoredReject, edit: Edit | None) -> StoredReject:
    return (
        reject.model_copy(update={"fields": json.loads(edit.fields), "sealed": edit.sealed})
        if edit
        else reject
    )
