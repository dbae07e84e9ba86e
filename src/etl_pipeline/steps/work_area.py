"""The folders in which a run keeps its downloads and chunks, and what becomes of them."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from etl_pipeline.model import limits
from etl_pipeline.steps.job import Job
from etl_pipeline.storage import Store
from etl_pipeline.storage.disk import DiskStore

_AREA = r"[0-9]{8}-[0-9a-f-]{36}"


def shared(job: Job) -> Store:
    """Holds the work areas that a DAG's tasks share."""
    storage = job.pipeline.storage
    return (
        job.environment.store(storage.work, storage.conn_id) if storage.work else DiskStore(job.work.parent)
    )


@contextmanager
def temporary(job: Job) -> Iterator[None]:
    """For work in one process, whose folder is of no use once it has ended."""
    sweep(DiskStore(job.work.parent))
    try:
        yield
    finally:
        shutil.rmtree(job.work, ignore_errors=True)


def sweep(store: Store) -> None:
    """Remove what other runs left, once it is old."""
    oldest = f"{datetime.now(UTC) - timedelta(days=limits.WORK_AREA_DAYS):%Y%m%d}"
    for area in store.list(""):
        if re.fullmatch(_AREA, area) and area < oldest:
            store.remove(area)
