"""Metrics to CloudWatch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing

from etl_pipeline.config.monitoring import CloudWatch
from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.model.metrics import Metric


def send(
    settings: CloudWatch, connections: Connections, labels: Mapping[str, str], metrics: Sequence[Metric]
) -> None:
    # CloudWatch takes only ASCII in a dimension.
    dimensions = [
        {"Name": name.title(), "Value": value.encode("ascii", "backslashreplace").decode()[:1024]}
        for name, value in labels.items()
    ]
    data = [
        {
            "MetricName": each.name.title().replace("_", ""),
            "Value": each.value,
            "Unit": each.unit,
            "Dimensions": dimensions,
        }
        for each in metrics
    ]
    with closing(connections.cloudwatch(settings.conn_id)) as client:
        try:
            client.put_metric_data(Namespace=settings.namespace, MetricData=data)
        except client.exceptions.ClientError as error:
            raise PipelineError(f"it answered {error.response['Error'].get('Code')}.") from None
