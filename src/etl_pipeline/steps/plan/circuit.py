"""The part of `plan` that stops asking an API which has been down for several reads in a row."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from etl_pipeline.ledger.outages import Outage
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.errors import BatchError, PipelineError
from etl_pipeline.sources.api.request import UnavailableError
from etl_pipeline.steps.job import Job


@contextmanager
def circuit_breaker(job: Job, options: RunOptions, outage: Outage | None) -> Iterator[None]:
    """Around a read. A dry run and `check` always ask, and count for nothing."""
    source = job.source
    if source.type != "api" or options.dry_run:
        yield
        return
    if outage and (until := outage.open_until(source.circuit_breaker)) and datetime.now(UTC) < until:
        raise BatchError(
            f"{source.label} was not asked, since it has been down and "
            f"its circuit breaker is open. The first run after {until.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC "
            "tries it again."
        )
    try:
        yield
    except UnavailableError:
        with (
            suppress(PipelineError),
            job.environment.locked(source.name) as ledger,
            ledger.database.transaction(),
        ):
            ledger.outages.count_failure()
        raise
    if outage:
        with job.environment.locked(source.name) as ledger, ledger.database.transaction():
            ledger.outages.clear()
