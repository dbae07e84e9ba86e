"""The mark with which an adopted table starts."""

from __future__ import annotations

from datetime import UTC, datetime

from etl_pipeline.config.incremental import parse_mark
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.steps.job import Job
from etl_pipeline.write.existing_table import ExistingTable


def first_mark(job: Job, table: ExistingTable, given: str | None) -> tuple[str | None, str]:
    """The mark, in the form of the cursor's type, and where it came from."""
    text, origin = _find(job, table, given)
    if text is None:
        return None, origin
    try:
        mark = parse_mark(text)
    except ValueError as error:
        raise ConfigError(f"{origin}: {error}") from None
    cursor = table.cursor
    if mark.lstrip("-").isdecimal() == cursor.type.is_time:
        raise ConfigError(
            f"{origin} gives the mark {mark}, and the cursor {cursor.name} is of type {cursor.type}."
        )
    if not cursor.type.is_time:
        return mark, origin
    moment = datetime.fromisoformat(mark).replace(tzinfo=UTC)
    if moment > datetime.now(UTC):
        raise ConfigError(f"{origin} gives the mark {mark}, in the future, so new rows would be behind it.")
    return (moment.date() if cursor.type.kind == "date" else moment).isoformat(), origin


def _find(job: Job, table: ExistingTable, given: str | None) -> tuple[str | None, str]:
    settings = job.source.incremental
    assert settings
    if given:
        return given, "--mark"
    if settings.initial:
        return settings.initial, "incremental.initial"
    if settings.variable and (value := job.connections.variable(settings.variable)):
        return value, f"the Variable {settings.variable}"
    return table.greatest_cursor(), f"the greatest {settings.column} in the table"
