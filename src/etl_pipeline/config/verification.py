"""A source's `verify` setting."""

from __future__ import annotations

from typing import Self

from pydantic import model_validator

from etl_pipeline.config.fields import SettingError, Settings
from etl_pipeline.config.schedule import Schedule


class Verification(Settings):
    schedule: Schedule | None = None
    """When the comparison runs, as a cron expression or a preset such as `@weekly`. Without it, the DAG runs
    only when it is triggered."""
    repair: bool = False
    """Make the table equal to the source where they differ. This also deletes the rows that the source
    lacks."""

    @model_validator(mode="after")
    def _runs_by_the_clock(self) -> Self:
        if self.schedule and not isinstance(self.schedule, str):
            raise SettingError("must be cron, or a preset such as @weekly.", "schedule")
        return self
