"""Whether a source's data is complete and current."""

from __future__ import annotations

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel

from etl_pipeline.model.results import PastRun

Health = Literal[
    "broken", "unknown", "log_held", "circuit_open", "failed", "undelivered", "held", "paused", "overdue",
    "empty", "missing", "late", "stale", "behind", "dropped", "rejects", "new", "ok",
]  # fmt: skip
WORST_FIRST: tuple[Health, ...] = get_args(Health)


class Problem(BaseModel):
    health: Health
    message: str
    #: When it began, where that is known.
    since: datetime | None = None
    #: The DAG run whose log has the cause.
    dag_run_id: str | None = None


class SourceStatus(BaseModel):
    """As `status --json` prints it."""

    pipeline: str
    source: str
    dag_id: str
    owner: str = ""
    type: str = ""
    reads: str = ""
    target: str = ""
    table: str = ""
    schedule: str | None = None
    #: The health and the message of the worst of `problems`.
    health: Health = "new"
    problem: str | None = None
    problems: list[Problem] = []
    last_run: PastRun | None = None
    #: The time since the latest run that left the source up to date, or if none has, since its first run.
    lag_seconds: int | None = None
    newest_data: datetime | None = None
    watermark: str | None = None
    open_rejects: int = 0
    #: The rows rejected in the last 24 hours.
    daily_rejects: int = 0
    #: For a `database` source: how many bytes of its log the server keeps for our slot.
    log_bytes: int | None = None
    #: The dates of a dated path that have not loaded.
    missing_dates: list[datetime] = []

    def with_problems(self, problems: list[Problem]) -> SourceStatus:
        if not problems:
            return self
        worst, *others = sorted(problems, key=lambda each: WORST_FIRST.index(each.health))
        return self.model_copy(
            update={"health": worst.health, "problem": worst.message, "problems": [worst, *others]}
        )

    def find(self, *healths: Health) -> Problem | None:
        return next((each for each in self.problems if each.health in healths), None)

    @property
    def is_healthy(self) -> bool:
        """Open rejects are accounted for, so they do not count against it."""
        return self.health in ("ok", "new", "rejects")
