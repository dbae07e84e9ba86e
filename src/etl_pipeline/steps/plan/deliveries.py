"""The part of `plan` that says what a source has delivered: its files, or its answer to a query."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from etl_pipeline import sources
from etl_pipeline.config import Source
from etl_pipeline.databases import database_class
from etl_pipeline.ledger.files import FileHistory, KnownFile, member_stamp
from etl_pipeline.model.batches import Delivery, Plan, Rename, RunOptions
from etl_pipeline.model.errors import ALLOW_EMPTY, BatchError
from etl_pipeline.model.names import fold
from etl_pipeline.model.types import TEXT
from etl_pipeline.sources.reading import Copying, Reading
from etl_pipeline.steps import work_area
from etl_pipeline.steps.extract import contents, local_path
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.marks import check_cursor, later, window_for
from etl_pipeline.steps.plan.circuit import circuit_breaker
from etl_pipeline.steps.plan.folders import repacking_faults, rewrite_faults, table_format_faults
from etl_pipeline.steps.plan.listing import list_files
from etl_pipeline.steps.plan.stored import LedgerState
from etl_pipeline.steps.unpack import Content
from etl_pipeline.storage.disk import writing
from etl_pipeline.storage.filesystem import FileSystem, Listed
from etl_pipeline.write.strategies import strategy_for

_TICK = timedelta(microseconds=1)


@dataclass
class Delivered:
    deliveries: list[Delivery] = field(default_factory=list)
    #: The error of each file that could not be fingerprinted, or must not be read.
    unreadable: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    #: The known files, under the names that they have now.
    history: FileHistory = field(default_factory=FileHistory)
    renames: list[Rename] = field(default_factory=list)


def find_deliveries(job: Job, run: Plan, stored: LedgerState) -> Delivered:
    # New content is later than all that is known, even if this machine's clock is behind.
    known = [each.delivered_at for each in stored.files.known]
    known += [stored.latest.planned_at] if stored.latest else []
    clock = max([run.started_at, *(moment + _TICK for moment in known)])
    return (_files if job.source.reads_files else _answer)(job, run, stored, clock)


def _files(job: Job, run: Plan, stored: LedgerState, clock: datetime) -> Delivered:
    source, options = job.source, run.options
    with sources.open_place(source, job.pipeline.root, job.connections) as place:
        listing = list_files(job, place, options, stored.backlog, stored.files)
        history = FileHistory(stored.files.known, listing.dated_path if source.key else None)
        found = Delivered(warnings=listing.warnings, history=history)
        if source.wait_for and listing.is_overdue:
            found.error = f"No file of {source.path} is ready for this run, and the source waits for one."
        files = list(listing.files.items())
        for file, dated in files[-1:] if options.is_trial and not source.is_on_disk else files:
            # The source's `members` may have changed since an archive was unpacked.
            reads_again = bool(source.members and (options.full_refresh or options.path))
            known = [] if reads_again else history.held_by(file.name, file.stamp)
            try:
                moved = listing.moved.get(file)
                held = [moved] if moved else deliveries_in(job, place, file, history, known)
            except BatchError as error:
                listed = {"file": file.name, "size": file.size, "stamp": file.stamp}
                held = [Delivery.model_validate(listed | {"fingerprint": "", "delivered_at": clock})]
                found.unreadable[file.name] = str(error)
            for each in held:
                first_seen, mark = _first_sighting(source, each, history, stored.mark)
                placed = {
                    "delivered_at": first_seen or clock + len(found.deliveries) * _TICK,
                    "dated": dated,
                    "window": window_for(source, options, mark),
                }
                found.deliveries.append(each.model_copy(update=placed))
        if not (source.is_snapshot or options.is_trial or source.after_load):
            if listing.is_complete:
                found.renames = history.renames(found.deliveries)
            elif strategy_for(source).withdraws_files(source) and any(
                map(history.may_be_renamed, found.deliveries)
            ):
                # The run reads only some of the files, but a rename shows only among all of them.
                found.renames = _files(
                    job, run.model_copy(update={"options": RunOptions()}), stored, clock
                ).renames
        found.history = history.after(found.renames) if found.renames else history
        new = [each.file for each in found.deliveries if options.full_refresh or not history.has_loaded(each)]
        if not options.full_refresh:
            found.unreadable |= rewrite_faults(source, place, new, found.history)
            found.unreadable |= repacking_faults(source, found.deliveries, found.history)
        found.unreadable |= table_format_faults(source, place, new)
    return found


def _first_sighting(
    source: Source, delivery: Delivery, history: FileHistory, mark: str | None
) -> tuple[datetime | None, str | None]:
    """When its content first came, and the mark that it met. With that, a retry loads the same rows."""
    # A snapshot that comes back is new again, and must not lose to the rows of the one between.
    is_always_new = bool(source.deletes and source.deletes.absent)
    copies = [] if is_always_new else history.copies(delivery.file, delivery.fingerprint)
    if not (first := min(copies, key=lambda each: each.delivered_at, default=None)):
        return None, mark
    is_put_back = not mark or later(first.mark, mark) != mark  # By an undo.
    return first.delivered_at, mark if is_put_back else first.mark


def deliveries_in(
    job: Job, place: FileSystem, file: Listed, history: FileHistory, known: Sequence[KnownFile] = ()
) -> list[Delivery]:
    """The file, or its members, yet to be given their time and window. It is read unless they are `known`."""
    held = [
        Content(each.file, file.size // len(known) or file.size, each.fingerprint, each.is_member)
        for each in known
    ]
    held = held or contents(job, place, file.name, history, file.size)
    is_archive = held[0].is_member
    return [
        Delivery(
            file=each.name,
            size=each.size,
            stamp=member_stamp(file.stamp, len(held)) if is_archive else file.stamp,
            fingerprint=each.fingerprint,
            delivered_at=file.modified,
            modified=file.modified,
            held_in=file.name if is_archive else None,
            is_member=is_archive,
        )
        for each in held
    ]


def _answer(job: Job, run: Plan, stored: LedgerState, clock: datetime) -> Delivered:
    """The rows are fetched once, so that the later steps can read the same ones as often as they need."""
    source, options = job.source, run.options
    if options.path:
        raise BatchError(
            f"--path (in Airflow, the path param) chooses a file, and a {source.type} source has none."
        )
    window = window_for(source, options, stored.mark)
    for column in stored.schema.columns:
        if column.name == source.cursor and not options.full_refresh:
            check_cursor(source, column.type, window)
    path, fetch = local_path(job, source.label), sources.FETCHERS[source.type]
    if source.member and source.member.fault:
        raise BatchError(source.member.fault)
    shared, copying = partial(work_area.shared, job), _copying(job, stored) if source.member else None
    reading = Reading(source, window, job.connections, shared, options.is_trial, copying)
    with circuit_breaker(job, options, stored.outage), writing(path) as draft:
        count, warnings = fetch(reading, draft)
    if not count and stored.has_table and (source.is_snapshot or options.full_refresh):
        if stored.has_rows and not (source.allow_empty or (options.compares and options.dry_run)):
            error = f"{source.label} gave no rows, so it may not replace {source.table}. {ALLOW_EMPTY}"
            return Delivered(warnings=warnings, error=error)
    elif not count and (stored.has_table or not _has_types(source, path)):
        return Delivered(warnings=warnings)
    delivery = Delivery(
        file=source.label,
        size=path.stat().st_size,
        stamp="",
        fingerprint=sources.fingerprint(path, source.label, source),
        delivered_at=clock,
        window=window,
        checkpoint=job.table_read.checkpoint,
    )
    return Delivered([delivery], warnings=warnings)


def _copying(job: Job, stored: LedgerState) -> Copying:
    source, lake = job.source, job.source.lake
    named = [source.order_by, source.cursor, source.gates.freshness_column, lake and lake.partition_by]
    named += [job.pipeline.rule_text(source), *(each.compute for each in source.columns.values())]
    words = {fold(word) for each in named if each for word in re.findall(r"\w+", each)}
    keeps_types = database_class(job.pipeline).has_own_types
    return Copying(
        job.table_read, keeps_types, stored.schema.columns, words, job.pipeline.config_hash(source)
    )


def _has_types(source: Source, empty_answer: Path) -> bool:
    """Whether the table can be made with no value to infer a type from."""
    header = sources.open_reader(empty_answer, source.label, source).header(())
    stated = {
        source.refer(name): kind for name, kind in zip(header.names, header.types, strict=True) if fold(name)
    }
    versions = {source.cursor, source.order_by}  # As text, these may turn out to be times.
    types = {name: kind for name, kind in stated.items() if kind and not (kind == TEXT and name in versions)}
    types |= {name: each.type for name, each in source.columns.items() if each.type}
    needed = filter(None, [*stated, *source.columns, *source.key, *versions])
    return bool(types) and all(name in types for name in needed)
