"""Tells the console which source a task group in a user's DAG loads."""

from __future__ import annotations

from pathlib import Path

from etl_pipeline.model.value import Value


class GroupLabel(Value):
    """Kept in the `doc_json` of the group's `plan`, which Airflow stores with the DAG."""

    group: str
    file: Path
    pipeline: str
    source: str
