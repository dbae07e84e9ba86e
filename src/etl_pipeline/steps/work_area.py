"""The folders in which a run keeps its downloads and chunks, and their cleanup."""

from __future__ import annotations

import re
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta

from etl_pipeline.model import limits
from etl_pipeline.steps.job import Job
from etl_pipeline.storage import Store

_AREA = r"[0-9]{8}-[0-9a-f-]{36}(?P<suffix>-[0-9a-f]{8})?"


class Terminated(SystemExit):
    """The process got SIGTERM. If nothing catches this, it exits with 143, as a shell reports that signal.

    As a `SystemExit` it passes every `except Exception`, and makes psycopg cancel a running statement.
    """

    def __init__(self) -> None:
        super().__init__(128 + signal.SIGTERM)

    def __repr__(self) -> str:
        return "SIGTERM"  # The ledger records the repr of whatever stopped a run.


def shared(job: Job) -> Store:
    """Holds the work areas that a DAG's tasks share."""
    return job.environment.work_store()


@contextmanager
def temporary(job: Job) -> Iterator[None]:
    """Removes the job's work area at the end, also after SIGTERM. For work that stays in one process."""
    sweep(Store.on_disk(job.work.parent))
    # By default SIGTERM ends Python without running any `finally`. A program's own handler is left alone.
    with raising_on_sigterm() if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL else nullcontext():
        try:
            yield
        finally:
            shutil.rmtree(job.work, ignore_errors=True)


@contextmanager
def raising_on_sigterm() -> Iterator[None]:
    """Inside this block SIGTERM raises `Terminated`. Only the main thread can ask for that."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    is_stopping = False

    def stop(*_: object) -> None:
        nonlocal is_stopping
        # A signal to the process group often comes twice, and the second must not interrupt the cleanup.
        if not is_stopping:
            is_stopping = True
            raise Terminated

    previous = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def areas_of(job: Job, store: Store) -> list[str]:
    """The source's, and those whose names say nothing of their source."""
    found = (re.fullmatch(_AREA, area) for area in store.list(""))
    return [each[0] for each in found if each and each["suffix"] in (None, job.area_suffix)]


def sweep(store: Store) -> None:
    """Remove the work areas that earlier runs left, once they are WORK_AREA_DAYS old."""
    oldest = f"{datetime.now(UTC) - timedelta(days=limits.WORK_AREA_DAYS):%Y%m%d}"
    for area in store.list(""):
        if re.fullmatch(_AREA, area) and area < oldest:
            store.remove(area)
