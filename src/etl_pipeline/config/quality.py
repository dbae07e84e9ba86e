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
    """The report flags a column in which more than this percentage of the values is empty."""
    duplicate_check_keys: dict[str, Names] = Field(default_factory=dict)
    """The columns in which the report counts repeats, under each source's name, as in `{orders: [email]}`.
    This removes no rows."""
