"""Deciding from a database's log how each table is read: some keys, all of its rows, or not at all."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from etl_pipeline.config import Pipeline, Source
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.errors import BatchError, listed
from etl_pipeline.model.tables import Checkpoint, Position, SourceTable, TableRead
from etl_pipeline.sources.database.log import Log


@dataclass(frozen=True)
class Followed:
    reads: dict[str, TableRead]
    end: Position
    warnings: list[str]


def read_log(
    log: Log, pipeline: Pipeline, sources: Sequence[Source], ledger: Ledger, options: RunOptions
) -> Followed:
    """Hold the database's lock. Tables with no change move on at once, and the others as they load."""
    refuse_faults(log)
    following = log.follow(followable(sources), dry_run=options.dry_run)
    stored, by_name = ledger.tables.checkpoints(), {each.name: each for each in sources}
    shapes = {name: _shape(pipeline, by_name[name], own) for name, own in following.shapes.items()}
    since = {
        name: stored[name].position
        if name in stored
        and stored[name].shape == shape
        and not options.full_refresh
        and _is_intact(ledger, by_name[name])
        else None
        for name, shape in shapes.items()
    }
    changes = log.read(since)
    reads = {
        name: TableRead(
            checkpoint=Checkpoint(position=changes.end, shape=shape),
            keys=tuple(sorted(changes.keys[name])) if name in changes.keys else None,
        )
        for name, shape in shapes.items()
        if name not in changes.unsettled
    }
    if not options.dry_run:
        idle = {name: read.checkpoint for name, read in reads.items() if read.checkpoint and read.keys == ()}
        with ledger.database.transaction():
            ledger.tables.forget_checkpoints(stored.keys() - changes.keys.keys())
            ledger.tables.advance({name: (stored[name], end) for name, end in idle.items()})
    warnings = log.cautions() + explain(following.obstacles | changes.unsettled) + changes.warnings
    return Followed(reads, changes.end, warnings)


def refuse_faults(log: Log) -> None:
    if faults := log.faults():
        lines = [
            "The database's log cannot be followed. Fix what is listed below, or set changes: compare.",
            *faults,
        ]
        raise BatchError("\n".join(lines))


def followable(sources: Sequence[Source]) -> list[SourceTable]:
    """The tables whose copies can be brought up to date one key at a time."""
    return [
        each.member.table
        for each in sources
        if each.member
        and each.member.changes == "log"
        and not (each.member.fault or each.member.table.is_dropped)
        if each.deletes and each.deletes.absent and not each.order_by
        if [each.refer(name) for name in each.member.table.key] == list(each.key)
    ]


def explain(obstacles: Mapping[str, str]) -> list[str]:
    alike = defaultdict(list)
    for name, cause in obstacles.items():
        alike[cause].append(name)
    return [f"{listed(sorted(names), 5)}: read whole, since {cause}" for cause, names in alike.items()]


def _shape(pipeline: Pipeline, source: Source, of_table: str) -> str:
    """Other settings may give other rows, so they count too."""
    settings = pipeline.config_hash(source.model_copy(update={"schedule": None, "schedule_timezone": "UTC"}))
    return hashlib.sha256(f"{of_table} {settings}".encode()).hexdigest()[:32]


def _is_intact(ledger: Ledger, source: Source) -> bool:
    return ledger.database.has_table(source.table) and not ledger.schemas.was_emptied(source.table)
