"""The `metrics` and `alerts` sections. Without them, nothing is sent anywhere."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from etl_pipeline.config.fields import Percentage, Secrets, Settings

AlertName = Literal[
    "failed", "halted", "stale", "lag", "unreachable", "daily_rejects",
    "reject_rate", "duration", "throughput", "volume", "schema_drift", "incomplete", "behind", "overdue",
    "log_held", "differs",
]  # fmt: skip


class CloudWatch(Settings):
    namespace: str = Field("ETL/Pipeline", pattern=r"^[\w.#/ -][\w.#/: -]*$", max_length=255)
    """The metrics' namespace."""
    conn_id: str | None = None
    """An Airflow connection to AWS. Omitted: boto3's usual credentials."""


class OpenTelemetry(Settings):
    endpoint: SecretStr
    """A collector's OTLP/HTTP address, such as http://collector:4318. It may hold ${NAME}."""
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    """Sent with each request. ${NAME} is read from the environment."""


class Metrics(Settings):
    cloudwatch: CloudWatch | None = None
    """Send each run's metrics to CloudWatch."""
    opentelemetry: OpenTelemetry | None = None
    """Send them, with lag and open rejects, to an OpenTelemetry collector."""


class Alerts(Settings):
    critical: Secrets = ()
    """Apprise URLs for what should wake somebody. Omitted: those of warning."""
    warning: Secrets = ()
    """Apprise URLs for the rest. ${NAME} is read from the environment."""
    mute: tuple[AlertName, ...] = ()
    """Alerts that are never sent."""
    max_lag: int = Field(2, ge=1, le=1_000)
    """How many periods of its schedule a source may go without a successful run."""
    max_reject_rate: Percentage = 1
    """The share of a run's rows that may be rejected."""
    max_daily_rejects: int = Field(100, ge=0)
    """How many rows may be rejected in 24 hours."""
    max_duration: float = Field(2, gt=1)
    """How many times its usual time a run may take."""
    min_throughput: Percentage = 50
    """The share of its usual rows per second that a run must reach."""

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if not (self.critical or self.warning):
            raise ValueError("needs critical or warning: where the alerts go.")
        return self
