"""The alert conditions that a run raises or clears. One that is not yielded keeps its previous state."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean

from etl_pipeline.config.monitoring import AlertName, Alerts
from etl_pipeline.model.errors import listed
from etl_pipeline.model.results import RunResult

_MIN_EARLIER_RUNS = 3
_NOTICEABLE_SECONDS = 2
_CRITICAL = (
    "failed",
    "halted",
    "stale",
    "lag",
    "unreachable",
    "daily_rejects",
    "overdue",
    "log_held",
    "differs",
)


@dataclass(frozen=True)
class Condition:
    name: AlertName
    #: None if all is well.
    problem: str | None
    #: Identifies the problem. An open alert is sent again only when this changes.
    identity: str = ""

    @property
    def is_critical(self) -> bool:
        return self.name in _CRITICAL


def run_conditions(run: RunResult) -> Iterator[Condition]:
    errors = [run.fault, *(batch.error for batch in run.batches if not batch.gate)]
    yield Condition("failed", "\n".join(filter(None, errors)) or None)
    halts = [batch.error for batch in run.batches if batch.gate and batch.error]
    if halts or not run.fault:
        yield Condition("halted", "\n".join(halts) or None)


def load_conditions(run: RunResult, settings: Alerts) -> Iterator[Condition]:
    """Volume, schema drift, reject rate and speed. Yields nothing unless a batch has loaded."""
    counts, loaded = run.counts, [batch for batch in run.batches if batch.status == "succeeded"]
    if not loaded:
        return
    yield Condition("volume", next((batch.odd_volume for batch in loaded if batch.odd_volume), None))
    drift = sorted({change for batch in loaded for change in batch.drift})
    yield Condition(
        "schema_drift", f"Its columns have changed: {listed(drift)}." if drift else None, repr(drift)
    )
    if not counts.read:
        return
    rate = 100 * counts.rejected / counts.read
    problem = f"{counts.rejected:,} of {counts.read:,} rows were rejected, which is {rate:.1f}%."
    yield Condition("reject_rate", problem if rate > settings.max_reject_rate else None)

    earlier = [
        (past.counts.read, (past.ended_at - past.started_at).total_seconds())
        for past in run.earlier
        if past.status == "SUCCEEDED" and past.ended_at and past.ended_at > past.started_at
    ]
    if len(earlier) >= _MIN_EARLIER_RUNS:
        usual, usual_rate = (
            mean(seconds for _, seconds in earlier),
            mean(rows / seconds for rows, seconds in earlier),
        )
        problem = f"It took {run.seconds:,.0f} s, where the usual is {usual:,.1f} s."
        yield Condition("duration", problem if _is_over(run.seconds, usual, settings.max_duration) else None)
        problem = (
            f"It read {counts.read / run.seconds:,.1f} rows a second, where the usual is {usual_rate:,.1f}."
        )
        is_slow = settings.min_throughput and _is_over(
            run.seconds, counts.read / usual_rate, 100 / settings.min_throughput
        )
        yield Condition("throughput", problem if is_slow else None)


def _is_over(seconds: float, usual: float, times: float) -> bool:
    return seconds > max(usual * times, usual + _NOTICEABLE_SECONDS)
