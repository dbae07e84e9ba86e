"""The `cleaning` and `deduplication` sections."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import model_validator

from etl_pipeline.config.fields import Names, SettingError, Settings


class TextRule(Settings):
    column: str
    """The column to change, in every source that has it."""
    case: Literal["lower", "upper", "title"]
    """The case to put its text in: `lower`, `upper` or `title`."""


class Cleaning(Settings):
    trim: bool = True
    """Remove the white space from both ends of every value."""
    null_synonyms: tuple[str | None, ...] = ()
    """Values that stand for null, such as `[N/A, "-"]`. Letter case must match."""
    text_standardization: tuple[TextRule, ...] = ()
    """A list of columns whose text is put in one letter case."""

    @model_validator(mode="after")
    def _synonyms_are_text(self) -> Self:
        if None in self.null_synonyms:
            raise SettingError('put quotes around "null", "NULL" and "~".', "null_synonyms")
        return self


class Deduplication(Settings):
    method: Literal["distinct", "window"]
    """`distinct` keeps one of several equal rows. `window` keeps one row for each key."""
    partition_by: Names = ()
    """For `window`, the columns of the key."""
    order_by: str | None = None
    """For `window`, the column that decides which row of a key is kept."""
    order_direction: Literal["desc", "asc"] = "desc"
    """`desc` keeps the row with the greatest `order_by`, and `asc` the row with the least."""

    @model_validator(mode="after")
    def _fits_the_method(self) -> Self:
        if self.method == "distinct" and (self.partition_by or self.order_by):
            raise SettingError("compares whole rows. For partition_by and order_by, use window.", "method")
        return self
