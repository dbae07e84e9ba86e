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
    """The CloudWatch namespace of the metrics."""
    conn_id: str | None = None
    """The id of an Airflow connection to AWS. By default boto3's usual credentials are used."""


class OpenTelemetry(Settings):
    endpoint: SecretStr
    """The collector's OTLP/HTTP address, such as `http://collector:4318`. It may hold `${NAME}`."""
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    """Headers to send to the collector. They may hold `${NAME}`."""


class Metrics(Settings):
    cloudwatch: CloudWatch | None = None
    """Send each run's metrics to CloudWatch."""
    opentelemetry: OpenTelemetry | None = None
    """Send each run's metrics, and each source's lag and open rejects, to an OpenTelemetry collector."""


class Alerts(Settings):
    critical: Secrets = ()
    """One or more Apprise URLs for the alerts that should wake somebody. By default those alerts go to
    `warning`."""
    warning: Secrets = ()
    """One or more Apprise URLs for the other alerts. Write `${NAME}` to read a URL from the environment."""
    mute: tuple[AlertName, ...] = ()
    """A list of the [alerts](monitoring.md#alerts) that are never sent, such as `[volume, duration]`."""
    max_lag: int = Field(2, ge=1, le=1_000)
    """Send `lag` when a source has had no successful run for this many periods of its schedule."""
    max_reject_rate: Percentage = 1
    """Send `reject_rate` when more than this share of a run's rows is rejected."""
    max_daily_rejects: int = Field(100, ge=0)
    """Send `daily_rejects` when more than this many rows are rejected in 24 hours."""
    max_duration: float = Field(2, gt=1)
    """Send `duration` when a run takes more than this many times as long as usual."""
    min_throughput: Percentage = 50
    """Send `throughput` when a run reads less than this share of its usual rows per second."""

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if not (self.critical or self.warning):
            raise ValueError("needs critical or warning, with the Apprise URL to send the alerts to.")
        return self
