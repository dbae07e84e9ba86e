"""The names of the lake's folders. Readers pass over those that start with an underscore."""

from __future__ import annotations

from datetime import datetime

MARKER = "_SUCCESS"

#: A reader takes these from the path, in the place of a column of the same name.
PARTITIONS = ("schema_v", "run_id", "year", "month")


def processed(source: str, schema_version: int, run_id: str) -> str:
    return f"processed/{source}/schema_v=v{schema_version}/run_id={run_id}"


def rejected(source: str, status: str, moment: datetime, run_id: str) -> str:
    layer = "condemned/" if status == "condemned" else ""
    return f"quarantine/{source}/{layer}ingest_date={moment:%Y-%m-%d}/run_id={run_id}"


def staging(owner: str) -> str:
    """It has a folder for each batch. `owner` tells a source from its namesake in another pipeline."""
    return f"_staging/{owner}"
