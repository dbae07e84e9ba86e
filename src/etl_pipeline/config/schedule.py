"""Schedules, and the word for one in a DAG's id."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from croniter import CroniterBadDateError, croniter
from pydantic import Field, PlainSerializer, PlainValidator

from etl_pipeline.config.fields import Names, Settings

_PRESETS = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
}

_FREQUENCIES = {
    r"\* \* \* \* \*": "minutely",
    r"\*/(\d+) \* \* \* \*": r"every-\1m",
    r"\d+ \* \* \* \*": "hourly",
    r"\d+ \*/(\d+) \* \* \*": r"every-\1h",
    r"\d+ \d+ \* \* \*": "daily",
    r"\d+ \d+ \* \* (1-5|mon-fri)": "weekdays",
    r"\d+ \d+ \* \* \w+": "weekly",
    r"\d+ \d+ \w+ \* \*": "monthly",
    r"\d+ \d+ \w+ \w+ \*": "yearly",
}


class AssetSchedule(Settings):
    assets: Names = Field(min_length=1)
    """The names or URIs of Airflow assets. A run starts once each of them has had an event."""

    def __str__(self) -> str:
        return f"assets: {', '.join(self.assets)}"


def _schedule(given: object) -> str | AssetSchedule:
    return AssetSchedule.model_validate(given) if isinstance(given, dict) else to_cron(str(given))


Schedule = Annotated[
    str | AssetSchedule,
    PlainValidator(_schedule, json_schema_input_type=str | AssetSchedule),
    PlainSerializer(str),
]


def to_cron(schedule: str) -> str:
    """The five-field form of a cron string or a preset such as `@daily`."""
    cron = _PRESETS.get(schedule.lower().removeprefix("@"), " ".join(schedule.split()))
    if len(cron.split()) != 5 or not croniter.is_valid(cron):
        presets = ", ".join(f"@{preset}" for preset in _PRESETS)
        raise ValueError(f'"{schedule}" is not a schedule. Use cron, such as "0 2 * * *", or {presets}.')
    try:
        croniter(cron).get_next()
    except CroniterBadDateError:
        raise ValueError(f'"{schedule}" names a day that never comes. Omit it to run by hand only.') from None
    return cron


def frequency(cron: str | AssetSchedule | None) -> str:
    if not isinstance(cron, str):
        return "assets" if cron else "manual"
    for pattern, word in _FREQUENCIES.items():
        if match := re.fullmatch(pattern, cron.lower()):
            return match.expand(word)
    return "scheduled"


def span(cron: str, moment: datetime, periods: int) -> timedelta:
    """The length of `periods` consecutive periods of the schedule, from the one that contains `moment`.

    The schedule is read in the zone of `moment`.
    """
    ticks = croniter(cron, moment)
    first = last = ticks.get_prev(datetime)
    for _ in range(periods):
        last = ticks.get_next(datetime)
    return last.astimezone(UTC) - first.astimezone(UTC)
