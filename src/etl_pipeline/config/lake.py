"""A source's `lake` setting."""

from __future__ import annotations

from typing import Annotated

from etl_pipeline.config.fields import Folder, Settings, short_for


class Lake(Settings):
    path: Folder
    """The lake's folder, on disk or under `s3://`, `gs://` or `abfs://`."""
    conn_id: str | None = None
    """The id of the Airflow connection to the bucket. By default it is the source's own if the source reads
    from the same cloud, or else that cloud's default."""
    partition_by: str | None = None
    """The date or timestamp column whose year and month, in UTC, decide a row's folder. By default it is
    `order_by` or the cursor, or else the date in the path, or else the time of delivery."""


LakeField = Annotated[Lake, short_for("path", Lake)]
