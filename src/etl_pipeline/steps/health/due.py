"""Whether the file of the latest business day has loaded in time."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from croniter import croniter

from etl_pipeline.config import Source
from etl_pipeline.ledger.overview import SourceFacts
from etl_pipeline.model.health import Problem
from etl_pipeline.steps.plan.dates import date_due_at

_LONGEST_HOLIDAY = timedelta(days=14)


def of_due_file(source: Source, facts: SourceFacts) -> Iterator[Problem]:
    if not (source.due and isinstance(source.schedule, str)):
        return
    zone, within = ZoneInfo(source.schedule_timezone), source.due.within
    ticks = croniter(source.schedule, (datetime.now(UTC) - within).astimezone(zone))
    tick: datetime = ticks.get_prev(datetime)
    earliest = tick - _LONGEST_HOLIDAY
    while tick > earliest:
        previous: datetime = ticks.get_prev(datetime)
        date = date_due_at(source, previous, tick) if source.dated else None
        if source.due.is_business_day(day := (date or tick).date()):
            break
        tick = previous
    else:
        return
    if date:
        has_come = facts.last_loaded_date and facts.last_loaded_date >= date and date not in facts.owed_dates
    else:  # Any file counts that loaded on that day, after the one before it was due.
        since = max(tick.replace(hour=0, minute=0), min(previous + within, tick))
        has_come = facts.loaded_at and facts.loaded_at >= since
    if not has_come:
        deadline = (tick.astimezone(UTC) + within).astimezone(zone)
        message = f"The file for {day} was due by {deadline:%Y-%m-%d %H:%M %Z}, and has not loaded."
        yield Problem(health="overdue", message=message, since=deadline)
