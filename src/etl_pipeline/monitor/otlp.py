"""Metrics to an OpenTelemetry collector, apart from whatever Airflow itself sends."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from etl_pipeline.config.monitoring import OpenTelemetry
from etl_pipeline.config.variables import expand
from etl_pipeline.model.errors import ConfigError, PipelineError
from etl_pipeline.model.metrics import Metric
from etl_pipeline.monitor.loggers import silence_loggers

_UNITS = {"Count": "", "Percent": "%", "Seconds": "s", "Bytes": "By"}


def send(settings: OpenTelemetry, series: Sequence[tuple[Mapping[str, str], Sequence[Metric]]]) -> None:
    """Send metrics as gauges. Each item of `series` is a pair of labels and metrics."""
    try:
        from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
        from opentelemetry.sdk.metrics import MeterProvider
        from opentelemetry.sdk.metrics.export import InMemoryMetricReader, MetricExportResult
        from opentelemetry.sdk.resources import Resource
    except ImportError:
        raise ConfigError("it needs: pip install opentelemetry-exporter-otlp-proto-http") from None

    reader = InMemoryMetricReader()
    provider = MeterProvider([reader], Resource({"service.name": "etl-pipeline"}), shutdown_on_exit=False)
    meter = provider.get_meter("etl_pipeline")
    for labels, metrics in series:
        for each in metrics:
            meter.create_gauge(f"etl_pipeline.{each.name}", _UNITS[each.unit]).set(float(each.value), labels)
    endpoint = expand(settings.endpoint.get_secret_value()).rstrip("/").removesuffix("/v1/metrics")
    headers = {name: expand(value.get_secret_value()) for name, value in settings.headers.items()}
    with silence_loggers("opentelemetry", "urllib3"):
        exporter = OTLPMetricExporter(f"{endpoint}/v1/metrics", headers=headers, timeout=5)
        try:
            data = reader.get_metrics_data()
            if data and exporter.export(data) is not MetricExportResult.SUCCESS:
                raise PipelineError("the collector did not take them. Check metrics.opentelemetry.")
        finally:
            exporter.shutdown()
            provider.shutdown()
