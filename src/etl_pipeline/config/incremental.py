"""A source's `incremental` setting."""

from __future__ import annotations

from datetime import timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer, PlainValidator

from etl_pipeline.config.fields import Settings, TimeFormat, parse_duration


def _lookback(given: object) -> int | timedelta:
    return int(str(given)) if str(given).isdecimal() else parse_duration(given)


Lookback = Annotated[
    int | timedelta, PlainValidator(_lookback, json_schema_input_type=int | str), PlainSerializer(str)
]


class Incremental(Settings):
    column: str
    """The cursor: an integer, date or timestamp that grows as rows are added or changed."""
    lookback: Lookback = 0
    """How far behind the mark each run starts: a duration, or a number for an integer cursor."""
    param: str | None = None
    """The request parameter that tells an API where to start."""
    end_param: str | None = None
    """The request parameter that tells an API where a backfill ends."""
    param_format: TimeFormat | None = None
    """How those two are written. Omitted: as the column's format, else ISO 8601."""


def _shorthand(given: Any) -> Any:
    return {"column": given} if isinstance(given, str) else given


IncrementalField = Annotated[
    Incremental, BeforeValidator(_shorthand, json_schema_input_type=Incremental | str)
]
