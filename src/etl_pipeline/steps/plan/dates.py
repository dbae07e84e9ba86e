"""The part of `plan` that says which dates of a dated path a run reads."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from croniter import croniter

from etl_pipeline.config import Source
from etl_pipeline.ledger.history import Interval, RunHistory
from etl_pipeline.model.batches import RunOptions

_BEGINNING = datetime(1000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Backlog:
    """What earlier runs have left for later ones."""

    #: The first date that the schedule ran for. It owes the dates that it missed, and files that came late.
    since: datetime | None = None
    #: The dates of the runs and the files that failed, and have not loaded since.
    failed: set[datetime] = field(default_factory=set)
    #: The last date that the schedule ran for.
    until: datetime | None = None

    @classmethod
    def of(cls, source: Source, history: RunHistory) -> Backlog:
        first, last = history.first_scheduled_interval(), history.last_scheduled_interval()
        of_runs = {date for each in history.failed_intervals() for date in _dates_of(source, each)}
        since = _dates_of(source, first)[0] if first else None
        until = _dates_of(source, last)[-1] if last else None
        return cls(since, of_runs | history.failed_dates(), until)


@dataclass(frozen=True)
class Dates:
    """A run reads every date from `first` to `last`, and those that `failed`."""

    first: datetime
    last: datetime
    failed: set[datetime] = field(default_factory=set)

    def __contains__(self, date: datetime) -> bool:
        return self.first <= date <= self.last or date in self.failed

    @property
    def span(self) -> tuple[datetime, datetime]:
        return min([self.first, *self.failed]), max([self.last, *self.failed])


def own_dates(source: Source, options: RunOptions) -> list[datetime]:
    """Empty for a run that is not bound to an interval."""
    start, end = options.interval_start, options.interval_end
    if not (source.dated and start and end) or options.full_refresh or options.path:
        return []
    return _dates_of(source, Interval(interval_start=start, interval_end=end, dag_run_id=options.dag_run_id))


def dates_to_read(own: list[datetime], options: RunOptions, backlog: Backlog) -> Dates:
    """A backfill, or a run for a date that somebody chose, reads its own dates alone."""
    if not (options.trigger == "scheduled" or options.is_for_now):
        return Dates(own[0], own[-1])
    since = (backlog.since or own[0]) if options.has_timetable else _BEGINNING
    return Dates(min(own[0], since), own[-1], backlog.failed)


def due_dates(source: Source, options: RunOptions, backlog: Backlog) -> tuple[datetime, ...]:
    """The dates that are owed if this run finds no file for them.

    A DAG run expects one for its interval, and for each that the schedule has passed over since it last ran.
    """
    return tuple(each for each in _run_dates(source, options, backlog) if is_business_day(source, each))


def is_business_day(source: Source, date: datetime) -> bool:
    """Whether a file is expected for a path's date, going by `due.calendar`."""
    return not source.due or source.due.is_business_day(date.date())


def date_due_at(source: Source, start: datetime, end: datetime) -> datetime:
    """The path's date that the scheduled run of this interval reads first."""
    return _dates_of(source, Interval(interval_start=start, interval_end=end, dag_run_id="scheduled"))[0]


def _run_dates(source: Source, options: RunOptions, backlog: Backlog) -> tuple[datetime, ...]:
    dated, own = source.dated, own_dates(source, options)
    if not (dated and own) or options.is_for_now:
        return ()
    if not options.dag_run_id:
        return tuple(
            each for each in own if not isinstance(source.schedule, str) or _is_run_day(source, each)
        )
    has_gap = options.trigger == "scheduled" and backlog.until and backlog.until < own[0]
    passed_over = dated.dates(backlog.until, own[0])[1:] if backlog.until and has_gap else []
    return (*(each for each in passed_over if _is_run_day(source, each)), own[0])


def _is_run_day(source: Source, date: datetime) -> bool:
    if not (source.dated and isinstance(source.schedule, str)):
        return False
    tick: datetime = croniter(source.schedule, date - timedelta(seconds=1)).get_next(datetime)
    return tick < source.dated.after(date)


def _dates_of(source: Source, interval: Interval) -> list[datetime]:
    dated, start, end = source.dated, interval.interval_start, interval.interval_end
    assert dated
    if not interval.dag_run_id:  # --from and --to are the path's own dates.
        return dated.dates(start, end)
    # A path's date is what a clock in the schedule's zone shows, and is kept as that time in UTC.
    start, end = (
        each.astimezone(ZoneInfo(source.schedule_timezone)).replace(tzinfo=UTC) for each in (start, end)
    )
    # The interval of a run at 02:00 reaches into the next day, whose file is the next run's.
    return [dated.floor(end)] if dated.is_of_run_date else dated.dates(start, dated.floor(end))
