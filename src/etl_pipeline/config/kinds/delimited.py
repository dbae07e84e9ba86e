"""`type: csv`: text with a delimiter between its fields."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator

from etl_pipeline.config.fields import (
    SettingError,
)
from etl_pipeline.config.kinds.files import WithHeader, WithRecordTypes


def _character(given: str) -> str:
    character = "\t" if given in ("\\t", "tab") else given
    if len(character) != 1 or not character.isascii() or character.isalnum() or character in "\0\r\n":
        raise ValueError('must be one punctuation character, such as ";", or "\\t" for a tab.')
    return character


_Character = Annotated[str, AfterValidator(_character)]


class DelimitedSettings(WithRecordTypes, WithHeader):
    delimiter: _Character | None = None
    """The character between fields, such as `";"` or `"\\t"`. By default a comma, semicolon, tab or bar is
    detected in each file."""
    quote: _Character | None = '"'
    """The character around a field that holds the delimiter. Write `null` if fields are never quoted."""

    def _check(self) -> None:
        if self.delimiter and self.delimiter == self.quote:
            raise SettingError("cannot be the same character as quote.", "delimiter")
        if self.records.length or self.records.ragged:
            raise SettingError("length and ragged apply to fixed_width.", "records")
        for span in [self.trailer.count, *self.trailer.sum.values()] if self.trailer else ():
            if span and span.length > 1:
                raise SettingError(f"in a csv, give a field's number, and not {span}.", "trailer")
