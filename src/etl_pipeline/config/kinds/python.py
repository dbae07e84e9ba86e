"""`type: python`: rows from a function of the user's."""

from __future__ import annotations

from etl_pipeline.config.code import CodeName
from etl_pipeline.config.kinds.base import WithChildren, WithDecimalMark


class PythonSettings(WithChildren, WithDecimalMark):
    call: CodeName | None = None
    """The function of yours that gives the rows, such as `team.feeds:tickets`. See
    [Your own Python](../guides/python.md)."""

    def _check(self) -> None:
        self._require("call")
