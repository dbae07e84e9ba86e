"""A source's `deletes` setting."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from etl_pipeline.config.fields import SettingError, Settings

_DEFAULT_DELETE_VALUES = ("true", "t", "yes", "y", "1", "d", "delete", "deleted")


def _with_digits(given: object) -> object:
    """Add "1" beside a bare 1, and "0" beside 0. Pydantic makes booleans of them, which match no digit."""
    if not isinstance(given, list):
        return given
    return [*given, *(str(value) for value in given if value in (0, 1) and not isinstance(value, bool))]


class Deletes(Settings):
    column: str | None = None
    """The column that marks a row as the delete of its key."""
    values: Annotated[tuple[bool | str, ...], BeforeValidator(_with_digits)] = ()
    """The values of `column` that mean a delete, in any letter case. By default they are `true`, `t`, `yes`,
    `y`, `1`, `d`, `delete`, `deleted`, and any date or time."""
    absent: bool = False
    """Treat each delivery as a full snapshot, and delete the keys that it lacks."""
    action: Literal["soft", "hard"] = "soft"
    """`soft` keeps the row and sets its `_deleted_at`. `hard` removes the row."""

    @property
    def marks(self) -> list[str]:
        return [str(value).strip().lower() for value in self.values or _DEFAULT_DELETE_VALUES]

    @model_validator(mode="after")
    def _has_column_or_absent(self) -> Self:
        if bool(self.column) == self.absent:
            raise ValueError("needs either column, which marks the deleted rows, or absent: true.")
        if self.values and not self.column:
            raise SettingError("needs column.", "values")
        return self
