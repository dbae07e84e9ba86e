"""The folder in which a run keeps its downloads and chunks, and what becomes of it."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from etl_pipeline import limits
from etl_pipeline.steps.job import Job


@contextmanager
def temporary(job: Job) -> Iterator[None]:
    """For a run in one process, whose work area is of no use once it has ended."""
    sweep(job)
    try:
        yield
    finally:
        shutil.rmtree(job.work, ignore_errors=True)


def sweep(job: Job) -> None:
    """Remove what other runs left, once it is old."""
    oldest = time.time() - limits.WORK_AREA_DAYS * 86_400
    for folder in job.work.parent.glob("*"):
        with suppress(FileNotFoundError):  # Another run may be sweeping too.
            if folder.stat().st_mtime < oldest:
                shutil.rmtree(folder, ignore_errors=True)
