"""The part of `plan` that skips what has loaded or was undone, and groups the rest into batches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from uuid import uuid4

from etl_pipeline.config import Source
from etl_pipeline.ledger.files import FileHistory, FileStatus
from etl_pipeline.model.batches import Batch, Delivery, RunOptions
from etl_pipeline.model.errors import listed
from etl_pipeline.steps.plan.stored import LedgerState
from etl_pipeline.write.strategies import loads_each_snapshot, strategy_for

_BY_PATH = "give it as --path (in Airflow, the path param)"


@dataclass(frozen=True)
class Chosen:
    batches: list[Batch]
    #: All the deliveries but those whose load was undone.
    considered: list[Delivery]
    warnings: list[str] = field(default_factory=list)


def choose_batches(
    source: Source,
    options: RunOptions,
    deliveries: Sequence[Delivery],
    history: FileHistory,
    stored: LedgerState,
) -> Chosen:
    if source.is_snapshot:
        return _snapshots(source, options, deliveries, history, stored)
    if source.reads_files:
        return _files(source, options, deliveries, history)
    batches = [_batch(source, [each], is_whole=options.full_refresh) for each in deliveries]
    latest = None if options.full_refresh or options.is_backfill or not stored.has_table else stored.latest
    return Chosen([each for each in batches if not (latest and latest.equals(each))], list(deliveries))


def _files(
    source: Source, options: RunOptions, deliveries: Sequence[Delivery], history: FileHistory
) -> Chosen:
    """A file whose load was undone, or a copy of content that was replaced, loads only on request."""
    undone = {each.file for each in deliveries if not options.path and history.was_undone(each)}
    considered = [each for each in deliveries if each.file not in undone]
    withdrawn = {each.file for each in considered if not options.path and history.was_withdrawn(each)}
    # A backfill is the way to the rows that a loaded file had behind the mark.
    reads_again = options.full_refresh or (options.is_backfill and source.incremental)
    wanted = [
        each
        for each in considered
        if each.file not in withdrawn and (reads_again or not history.has_loaded(each))
    ]
    fresh = _without_copies(wanted, history)
    groups = [fresh] if options.full_refresh and fresh else [[each] for each in fresh]
    causes = {"its load was undone": undone, "it is a copy of content that was replaced": withdrawn}
    warnings = [
        f"Not read, since {cause}: {listed(sorted(names))}. To load it, {_BY_PATH}."
        for cause, names in causes.items()
        if names and options.trigger != "scheduled"
    ]
    return Chosen(
        [_batch(source, each, is_whole=options.full_refresh) for each in groups], considered, warnings
    )


def _snapshots(
    source: Source,
    options: RunOptions,
    deliveries: Sequence[Delivery],
    history: FileHistory,
    stored: LedgerState,
) -> Chosen:
    """The files of one date are one batch. One that was undone loads on request, or once it has changed."""
    chosen, stale = Chosen([], []), None
    is_intact = stored.has_table and not (options.full_refresh or stored.was_emptied)
    loaded = {each.date: each.fingerprint for each in stored.snapshots}
    skipped_before = max((each.date for each in stored.snapshots if not each.fingerprint), default=None)
    for date, files in groupby(deliveries, lambda each: each.dated):
        distinct = _without_copies(group := list(files), history)
        batch = _batch(source, _in_loaded_order(distinct, history), is_whole=True)
        if (date, batch.fingerprint) in stored.undone and not (options.path or options.full_refresh):
            request = _BY_PATH if strategy_for(source).keeps_versions else "run a full refresh"
            names = listed([each.file for each in group])
            chosen.warnings.append(f"Not read, since its load was undone: {names}. To load it, {request}.")
            continue
        chosen.considered.extend(group)
        if is_intact and date and loads_each_snapshot(source):
            is_older = bool(skipped_before and date < skipped_before)
            has_loaded = loaded.get(date) == batch.fingerprint
        elif is_intact and stored.latest:
            is_older, has_loaded = stored.latest.is_newer_than(batch), stored.latest.equals(batch)
        else:
            is_older = has_loaded = False
        stale = batch.label if is_older else None  # Only the newest date is worth a warning.
        chosen.batches.extend([] if is_older or has_loaded else [batch])
    if stale:
        chosen.warnings.append(f"{stale} is older than the snapshot in {source.table}, which stays.")
    return chosen


def _in_loaded_order(deliveries: Sequence[Delivery], history: FileHistory) -> list[Delivery]:
    """The files that the last snapshot had too come first, in its order, whatever they are called now.

    With `deletes.absent` all the files have new times, which would otherwise go by their names.
    """

    def loaded_at(delivery: Delivery) -> datetime:
        loads = history.copies(delivery.file, delivery.fingerprint, FileStatus.LOADED)
        return max((each.delivered_at for each in loads), default=delivery.delivered_at)

    places = zip(sorted(deliveries, key=loaded_at), deliveries, strict=True)
    return [each.model_copy(update={"delivered_at": place.delivered_at}) for each, place in places]


def _without_copies(deliveries: Sequence[Delivery], history: FileHistory) -> list[Delivery]:
    """In the order of delivery. Of equal files, one that has loaded keeps its name, so lineage stays."""

    def is_original(delivery: Delivery) -> bool:
        return any(
            each.name == delivery.file
            for each in history.copies(delivery.file, delivery.fingerprint, FileStatus.LOADED)
        )

    first: dict[object, Delivery] = {}
    for each in sorted(deliveries, key=lambda each: (each.delivered_at, not is_original(each))):
        first.setdefault((each.fingerprint or each.file, history.date_of(each.file)), each)
    return list(first.values())


def _batch(source: Source, deliveries: Sequence[Delivery], *, is_whole: bool) -> Batch:
    return Batch(id=str(uuid4()), deliveries=tuple(deliveries), table=source.table, replaces_table=is_whole)
