"""`_SUCCESS`, which holds a run's metrics."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel

from etl_pipeline.model.metrics import run_metrics
from etl_pipeline.model.results import Counts


class Share(BaseModel):
    """One batch's metrics. `compose` adds up those of a run."""

    counts: Counts
    attempts: int
    #: By status, and then by cause.
    causes: dict[str, dict[str, int]]
    started_at: datetime
    ended_at: datetime


def compose(run_id: str, shares: Sequence[Share]) -> bytes:
    counts = sum((share.counts for share in shares), Counts())
    seconds = (max(share.ended_at for share in shares) - shares[0].started_at).total_seconds()
    metrics = run_metrics(counts, sum(share.attempts for share in shares), seconds)
    causes = {
        name: sum((Counter(share.causes.get(status, {})) for share in shares), Counter[str]())
        for name, status in {
            "quarantine_by_reason": "quarantined",
            "condemned_by_reason": "condemned",
        }.items()
    }
    figures = {metric.name: metric.value for metric in metrics}
    return json.dumps({"run_id": run_id, **figures, **causes, **counts.model_dump()}, indent=2).encode()
