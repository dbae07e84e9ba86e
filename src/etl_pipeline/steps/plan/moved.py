"""The part of `plan` that finds the files which `after_load` has moved away, where a run needs them.

The ledger says where each one is, so the archive is never listed, and may hold other sources' files too.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from functools import cache
from operator import attrgetter

from etl_pipeline.config.dated import DatedPath
from etl_pipeline.ledger.files import FileHistory, FileStatus, KnownFile
from etl_pipeline.model.batches import Delivery, RunOptions
from etl_pipeline.steps.extract import filesystem_of
from etl_pipeline.steps.job import Job
from etl_pipeline.storage import FileSystem
from etl_pipeline.storage.filesystem import Listed
from etl_pipeline.write.strategies import strategy_for


def moved_files(
    job: Job,
    options: RunOptions,
    history: FileHistory,
    listed: Mapping[Listed, datetime | None],
    dated: DatedPath | None,
    dates: Sequence[datetime],
) -> dict[Listed, Delivery]:
    """Each under the name that it came with, the oldest first. `listed` has the files that are there."""
    source = job.source
    there = {file.name: day for file, day in listed.items() if file.stamp}
    moved = sorted((each for each in history.known if each.moved_to), key=lambda each: each.delivered_at)
    if not moved:
        return {}

    def date_of(known: KnownFile) -> datetime | None:
        return dated.date_of(known.file) if dated else None

    if options.path:
        gone = [file.name for file in listed if not file.stamp]
        named = [each for each in moved for name in gone if f"{each.file}/".startswith(f"{name}/")]
        # Of several that came under one name, the one that is waiting to be loaded again.
        chosen = [each for each in named if each.status is FileStatus.UNDONE][-1:] or named[-1:]
        together = attrgetter("batch_id" if source.is_snapshot else "moved_to")
        moved = [each for each in moved if chosen and together(each) == together(chosen[0])]
    else:
        moved = [each for each in moved if each.status is FileStatus.LOADED]
        if dates:
            moved = [each for each in moved if date_of(each) in dates]
        elif not (options.full_refresh or source.is_snapshot or (options.is_backfill and source.incremental)):
            return {}
    if source.is_snapshot:  # The files that have come since are a snapshot of their own.
        moved = [each for each in moved if date_of(each) not in there.values()]
    elif strategy_for(source).withdraws_files(source):  # A file of the same name takes its place.
        moved = [each for each in moved if each.file not in there]

    found, taken = {}, set(there)
    with ExitStack() as opened:

        @cache
        def filesystem(base: str) -> FileSystem:
            return opened.enter_context(filesystem_of(job, base, is_moved=True))

        for each in reversed(moved):
            held_in = str(each.moved_to)
            stored = filesystem("/".join(held_in.split("/")[:3]) + "/" if "://" in held_in else "").find(
                held_in
            )
            if options.full_refresh and not stored.stamp:
                continue
            # A sender may use one name every day, and the rows of one batch are told apart by file and line.
            is_taken = each.file in taken or (
                each.is_member and any(each.file.startswith(f"{name}/") for name in there)
            )
            name = f"{each.file}/{each.fingerprint[:8]}" if is_taken else each.file
            taken.add(name)
            found[Listed(name, stored.size, each.stamp)] = Delivery(
                file=name,
                size=stored.size or 1,
                stamp=each.stamp,
                fingerprint=each.fingerprint,
                delivered_at=each.delivered_at,
                dated=date_of(each),
                modified=each.delivered_at,
                held_in=held_in,
                is_member=each.is_member,
                is_moved=True,
            )
    return dict(reversed(found.items()))
