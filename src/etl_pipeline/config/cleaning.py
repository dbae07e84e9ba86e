"""The `cleaning` and `deduplication` sections."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import model_validator

from etl_pipeline.config.fields import Names, SettingError, Settings


class TextRule(Settings):
    column: str
    """It applies to each source that has this column."""
    case: Literal["lower", "upper", "title"]
    """The case that its text is put in."""


class Cleaning(Settings):
    trim: bool = True
    """Take the white space off both ends of every value."""
    null_synonyms: tuple[str | None, ...] = ()
    """Values that stand for null, in their exact case."""
    text_standardization: tuple[TextRule, ...] = ()
    """Columns whose text is put in one case."""

    @model_validator(mode="after")
    def _synonyms_are_text(self) -> Self:
        if None in self.null_synonyms:
            raise SettingError('put quotes around "null", "NULL" and "~".', "null_synonyms")
        return self


class Deduplication(Settings):
    method: Literal["distinct", "window"]
    """distinct keeps one of several equal rows. window keeps one row for each key."""
    partition_by: Names = ()
    """The key."""
    order_by: str | None = None
    """The column that picks the row to keep."""
    order_direction: Literal["desc", "asc"] = "desc"
    """desc keeps the greatest order_by, and asc the least."""

    @model_validator(mode="after")
    def _fits_the_method(self) -> Self:
        if self.method == "distinct" and (self.partition_by or self.order_by):
            raise SettingError("compares whole rows. For partition_by and order_by, use window.", "method")
        return self
