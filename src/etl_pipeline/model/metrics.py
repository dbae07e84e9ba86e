"""A run's figures, as the lake's marker, CloudWatch and OpenTelemetry have them."""

from __future__ import annotations

from dataclasses import dataclass

from etl_pipeline.model.results import Counts


@dataclass(frozen=True)
class Metric:
    name: str
    value: float
    #: As CloudWatch spells it.
    unit: str = "Count"


def run_metrics(counts: Counts, attempts: int, seconds: float) -> list[Metric]:
    read = counts.read or 1
    return [
        Metric("input_rows", counts.read),
        Metric("valid_rows", counts.read - counts.rejected),
        Metric("quarantined_rows", counts.quarantined),
        Metric("condemned_rows", counts.condemned),
        Metric("quarantine_rate", 100 * counts.quarantined / read, "Percent"),
        Metric("avg_attempt_count", attempts / read),
        Metric("auto_condemnation_rate", 100 * counts.condemned / read, "Percent"),
        Metric("duration_seconds", seconds, "Seconds"),
    ]
