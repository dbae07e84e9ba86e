"""The `quality` section: what the quality report looks for."""

from __future__ import annotations

from typing import Annotated

from pydantic import BeforeValidator, Field

from etl_pipeline.config.fields import Names, Settings

_Number = Annotated[
    float, BeforeValidator(lambda given: str(given).removesuffix("%"), json_schema_input_type=float | str)
]


class Quality(Settings):
    null_threshold: _Number = Field(10, ge=0, le=100)
    """A column with a greater percentage of empty values is flagged."""
    duplicate_check_keys: dict[str, Names] = Field(default_factory=dict)
    """For each source, the columns in which repeats are counted and shown. No row is removed for it."""
