"""The names of the lake's folders. Readers pass over those that start with an underscore."""

from __future__ import annotations

import hashlib
from datetime import datetime

MARKER = "_SUCCESS"

#: Hive readers take these columns from the path, which would hide data columns of the same names.
PARTITIONS = ("schema_v", "run_id", "year", "month")


def processed(source: str, schema_version: int, run_id: str) -> str:
    return f"processed/{source}/schema_v=v{schema_version}/run_id={run_id}"


def rejected(source: str, status: str, moment: datetime, run_id: str) -> str:
    layer = "condemned/" if status == "condemned" else ""
    return f"quarantine/{source}/{layer}ingest_date={moment:%Y-%m-%d}/run_id={run_id}"


def staging(owner: str) -> str:
    """The staging folder, with one subfolder for each batch.

    `owner` differs between sources that have the same name in different pipelines.
    """
    return f"_staging/{owner}"


def owner(pipeline: str, source: str) -> str:
    return f"{source}-{hashlib.sha256(pipeline.encode()).hexdigest()[:8]}"
