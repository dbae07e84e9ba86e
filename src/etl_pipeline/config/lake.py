"""A source's `lake` setting."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BeforeValidator

from etl_pipeline.config.fields import Folder, Settings


class Lake(Settings):
    path: Folder
    """A folder: on disk, s3://, gs:// or abfs://."""
    conn_id: str | None = None
    """The Airflow connection for a bucket. Omitted: the source's own, if it reads from that cloud."""
    partition_by: str | None = None
    """The time whose year and month place a row. Omitted: order_by, the cursor, or the delivery's date."""


def _shorthand(given: Any) -> Any:
    return {"path": given} if isinstance(given, str) else given


LakeField = Annotated[Lake, BeforeValidator(_shorthand, json_schema_input_type=Lake | str)]
