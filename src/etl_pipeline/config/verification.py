"""A source's `verify` setting."""

from __future__ import annotations

from typing import Self

from pydantic import model_validator

from etl_pipeline.config.fields import SettingError, Settings
from etl_pipeline.config.schedule import Schedule


class Verification(Settings):
    schedule: Schedule | None = None
    """Cron, or a preset such as @weekly. Omitted: triggered by hand."""
    repair: bool = False
    """Mend the differences that it finds."""

    @model_validator(mode="after")
    def _runs_by_the_clock(self) -> Self:
        if self.schedule and not isinstance(self.schedule, str):
            raise SettingError("must be cron, or a preset such as @weekly.", "schedule")
        return self
