"""The settings for files with several types of record, or with fields at fixed positions."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator

from etl_pipeline.config.fields import Names, Settings


@dataclass(frozen=True)
class Span:
    """Positions from 1, both included."""

    first: int
    last: int

    @classmethod
    def parse(cls, given: object) -> Span:
        match = re.fullmatch(r"0*([1-9][0-9]{0,6})(?: ?- ?([0-9]{1,7}))?", str(given))
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise ValueError(f'"{given}" must be a position from 1, or the first and the last, as in 2-9.')
        return cls(int(match[1]), int(match[2] or match[1]))

    @property
    def length(self) -> int:
        return self.last - self.first + 1

    def __str__(self) -> str:
        return f"{self.first}-{self.last}" if self.length > 1 else str(self.first)


def _filled(starts: tuple[str, ...]) -> tuple[str, ...]:
    if not (starts and all(starts)):
        raise ValueError("cannot be empty.")
    return starts


SpanField = Annotated[
    Span, PlainValidator(Span.parse, json_schema_input_type=str | int), PlainSerializer(str)
]
_Starts = Annotated[Names, AfterValidator(_filled)]


class Records(Settings):
    starts_with: _Starts = ()
    """The text that a data record starts with, such as `D`, or a list of them. Other lines are passed over.
    By default every line is data."""
    length: int | None = Field(None, ge=1)
    """For `fixed_width`, the number of characters in a data record. By default it is the length that most of
    the file's records have."""
    ragged: bool = False
    """For `fixed_width`, allow records of different lengths, as when the sender cuts off trailing spaces."""


class Trailer(Settings):
    starts_with: _Starts
    """The text that the trailer starts with, such as `T`. A file that does not end with a trailer fails."""
    count: SpanField | None = None
    """Where the trailer has the number of data records. Give positions such as `2-7`, or for `csv` a field's
    number."""
    sum: dict[str, SpanField] = Field(default_factory=dict)
    """Where the trailer has the total of each column, as in `{amount: 8-19}`."""
