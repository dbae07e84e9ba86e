"""Doing an action once, however often its form is sent, and to whichever server."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.actions import Action
from etl_pipeline.model.errors import PipelineError, TransientError
from etl_pipeline.steps.job import Job

_KEPT = timedelta(days=2)  # Longer than a form is valid.
_WAIT_SECONDS = 60


def once(job: Job, action_id: str, change: Callable[[], str]) -> str:
    """Call `change` and return its result, or return the stored result if `action_id` has come before.

    If `change` raises, nothing is stored, so the same id can be tried again.
    """
    deadline = time.monotonic() + _WAIT_SECONDS
    while not _claim(job, action_id):
        while (earlier := _find(job, action_id)) and earlier.outcome is None:
            if time.monotonic() > deadline:
                raise TransientError("This form was sent before and is still at work. Look again later.")
            time.sleep(0.2)
        if earlier and earlier.outcome is not None:
            return earlier.outcome
    outcome = None
    try:
        outcome = change()
    finally:
        with suppress(PipelineError), job.environment.connect() as database:
            actions = Ledger(database, job.pipeline.name, job.source.name).actions
            actions.release(action_id) if outcome is None else actions.finish(action_id, outcome)
    return outcome


def _claim(job: Job, action_id: str) -> bool:
    try:
        with job.environment.locked(job.source.name) as ledger:
            ledger.actions.expire(datetime.now(UTC) - _KEPT)
            return bool(ledger.actions.claim(action_id))
    except TransientError:
        if _find(job, action_id):  # The first request with this id holds the lock.
            return False
        raise


def _find(job: Job, action_id: str) -> Action | None:
    with job.environment.reading(job.source.name, dry_run=False) as ledger:
        return ledger.actions.find(action_id) if ledger else None
