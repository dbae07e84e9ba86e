"""The part of `plan` that finds the files that a run should read, and that are ready."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cache
from pathlib import PurePosixPath

from etl_pipeline.config import Source
from etl_pipeline.config.dated import DatedPath
from etl_pipeline.ledger.files import FileHistory
from etl_pipeline.model.batches import Delivery, RunOptions
from etl_pipeline.model.errors import BatchError, listed
from etl_pipeline.sources import open_place
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.plan.dates import Backlog, Dates, dates_to_read, is_business_day, own_dates
from etl_pipeline.steps.plan.moved import moved_files
from etl_pipeline.steps.plan.stored import read_ledger
from etl_pipeline.storage.filesystem import WILDCARD, FileSystem, Listed
from etl_pipeline.write.strategies import loads_each_snapshot


@dataclass
class Listing:
    #: Each file, with the date in its path.
    files: dict[Listed, datetime | None] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    #: The path with the codes of its date, in the terms of the files' names.
    dated_path: str | None = None
    #: Whether it looked for every file of the source.
    is_complete: bool = True
    #: Whether the run's own interval has no file that is ready.
    is_overdue: bool = False
    #: Those of `files` that `after_load` has moved away.
    moved: dict[Listed, Delivery] = field(default_factory=dict)


def list_files(
    job: Job, place: FileSystem, options: RunOptions, backlog: Backlog, history: FileHistory
) -> Listing:
    source, listing = job.source, Listing()
    if options.path and options.full_refresh:
        raise BatchError("A full refresh reads every file, so leave out --path (in Airflow, the path param).")
    # In the terms of the files' names, which are relative to the project root.
    dated = DatedPath.parse(place.name(place.locate(source.path)))
    dates = own_dates(source, options)
    expected = [day for day in dates if is_business_day(source, day)]
    listing.dated_path, listing.is_complete = dated.pattern if dated else None, not (dates or options.path)
    if options.path:
        file = place.pick(dated.glob() if dated else source.path, options.path)
        day = dated.date_of(file.name) if dated else None
        if source.is_snapshot:  # Alone, the file would delete the rows of the snapshot's other files.
            _list_matching(source, place, dated, Dates(day, day) if day else None, listing)
        if file.name not in {each.name for each in listing.files}:
            listing.files = {file: day}
    else:
        _list_matching(
            source, place, dated, dates_to_read(dates, options, backlog) if dates else None, listing
        )
    if source.after_load:
        _wait_for_stamps(place, listing)
    listing.moved = moved_files(job, options, history, listing.files, dated, dates)
    if listing.moved:
        there = [(file, day) for file, day in listing.files.items() if file.stamp]
        both = [*((file, each.dated) for file, each in listing.moved.items()), *there]
        listing.files = dict(sorted(both, key=lambda each: each[1] or datetime.min.replace(tzinfo=UTC)))

    found_dates = set(listing.files.values())
    if missing := [str(day).removesuffix(" 00:00:00+00:00") for day in expected if day not in found_dates]:
        listing.warnings.append(f"No file matches {source.path} for {listed(missing)}.")
    elif not (listing.files or dates):
        listing.warnings.append(f"No file matches {source.path}.")
    if source.is_snapshot and dated and not loads_each_snapshot(source):  # Each date is a whole snapshot.
        latest = max(filter(None, found_dates), default=None)
        listing.files = {file: day for file, day in listing.files.items() if day == latest}
    _leave_unfinished_files(job, place, options, listing)
    listing.is_overdue = bool(expected) and not set(dates) & set(listing.files.values())
    return listing


def every_file(source: Source, place: FileSystem) -> dict[Listed, datetime | None]:
    """Of any date, and ready or not."""
    listing = Listing()
    _list_matching(source, place, DatedPath.parse(place.name(place.locate(source.path))), None, listing)
    return listing.files


def is_overdue(job: Job, options: RunOptions) -> bool:
    history = read_ledger(job, dry_run=options.dry_run).files if job.source.after_load else FileHistory()
    with open_place(job.source, job.pipeline.root, job.connections) as place:
        return list_files(job, place, options, Backlog(), history).is_overdue


def _wait_for_stamps(place: FileSystem, listing: Listing) -> None:
    """A file is moved only while it has the stamp with which it loaded, so that has to be a lasting one."""
    if fresh := {
        file for file in listing.files if abs(datetime.now(UTC) - file.modified) < place.stamp_delay
    }:
        time.sleep(place.stamp_delay.total_seconds())
        listing.files = {
            place.find(file.name) if file in fresh else file: day for file, day in listing.files.items()
        }


def _list_matching(
    source: Source,
    place: FileSystem,
    dated: DatedPath | None,
    dates: Dates | None,
    listing: Listing,
) -> None:
    if dated:
        _list_dated(source, place, dated, dates, listing)
    else:
        is_glob = bool(re.search(WILDCARD, source.path))
        found = place.list(source.path, folders=not is_glob)
        if not (found or is_glob) and PurePosixPath(source.path).suffix and not source.after_load:
            found = [Listed(place.name(place.locate(source.path)))]  # To fail as a file that is not there.
        listing.files = dict.fromkeys(found)
    if source.after_load:
        archive = source.after_load.move_to
        archive = archive if "://" in archive or not source.is_on_disk else place.name(place.locate(archive))
        listing.files = {
            file: day
            for file, day in listing.files.items()
            if not file.name.startswith(f"{archive.rstrip('/')}/")
        }
    if source.marker:
        markers = re.sub(r"\{(name|stem)\}", "*", source.marker)
        listing.files = {
            file: day for file, day in listing.files.items() if not fnmatchcase(_base(file).name, markers)
        }


def _list_dated(
    source: Source, place: FileSystem, dated: DatedPath, dates: Dates | None, listing: Listing
) -> None:
    # With no wildcard, the path may name a folder for each date.
    files = place.list(dated.glob(*dates.span if dates else ()), folders=not re.search(WILDCARD, source.path))
    days = {file: dated.date_of(file.name) for file in files}
    if undated := [file.name for file in files if not days[file]]:
        listing.warnings.append(f"Not read, since the path holds no real date: {listed(undated)}.")
    wanted = [(file, day) for file, day in days.items() if day and (not dates or day in dates)]
    listing.files = dict(sorted(wanted, key=lambda each: each[1]))


def _leave_unfinished_files(job: Job, place: FileSystem, options: RunOptions, listing: Listing) -> None:
    exists = cache(lambda name: bool(place.find(name).stamp))
    holdups = {
        file: why
        for file in listing.files
        if file not in listing.moved and (why := _holdup(job.source, file, exists))
    }
    if not holdups:
        return
    message = f"Left for a later run: {listed([f'{file.name} ({why})' for file, why in holdups.items()])}."
    if options.full_refresh:
        raise BatchError(f"A full refresh needs every file. {message}")
    listing.warnings.append(message)
    # A part of a snapshot must not replace the whole.
    unfinished = {listing.files[file] for file in holdups} if job.source.is_snapshot else set()
    listing.files = {
        file: day for file, day in listing.files.items() if file not in holdups and day not in unfinished
    }


def _holdup(source: Source, file: Listed, exists: Callable[[str], bool]) -> str | None:
    if source.settle and file.modified > datetime.now(UTC) - source.settle:
        return f"it changed at {file.modified:%Y-%m-%d %H:%M:%S} UTC"
    if not source.marker:
        return None
    marker = marker_of(source, file)
    return None if exists(marker) else f"there is no {PurePosixPath(marker).name} yet"


def marker_of(source: Source, file: Listed) -> str:
    marker = str(source.marker).replace("{name}", _base(file).name).replace("{stem}", _base(file).stem)
    return file.name.removesuffix(_base(file).name) + marker


def _base(file: Listed) -> PurePosixPath:
    return PurePosixPath(file.name)
