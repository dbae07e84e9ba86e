import boto3
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from etl_pipeline.steps.monitor import watch
from tests.servers import PASSWORD, free_port, http_server

ROWS = "id,n\n1,1\n2,2\n3,x\n1,1\n"
SOURCE = {"key": ["id"], "mode": "insert", "columns": {"n": "integer"}}


def gauges(request):
    [resource] = ExportMetricsServiceRequest.FromString(request.body).resource_metrics
    points = {metric.name: metric.gauge.data_points[0] for metric in resource.scope_metrics[0].metrics}
    for point in points.values():
        assert {each.key: each.value.string_value for each in point.attributes} == {
            "pipeline": "test",
            "source": "feed",
        }
    return {name.removeprefix("etl_pipeline."): point.as_double for name, point in points.items()}


def test_cloudwatch_gets_the_eight_metrics_by_source(local, s3, bucket):
    local.with_sections(metrics={"cloudwatch": {"namespace": "Test/Loads", "conn_id": "landing"}})
    result = local.load(ROWS, **SOURCE)
    assert (result.warnings, local.run().status) == ([], "skipped")
    client = boto3.client(
        "cloudwatch", aws_access_key_id="dummy", aws_secret_access_key="dummy", **s3["extra"]
    )
    found = {}
    for metric in client.list_metrics(
        Namespace="Test/Loads", Dimensions=[{"Name": "Source", "Value": "feed"}]
    )["Metrics"]:
        span = {
            "StartTime": result.started_at.timestamp() - 60,
            "EndTime": result.ended_at.timestamp() + 600,
            "Period": 3600,
        }
        [point] = client.get_metric_statistics(**metric, **span, Statistics=["Sum"])["Datapoints"]
        found[metric["MetricName"]] = point["Sum"]
    client.close()
    assert 0 < found.pop("DurationSeconds") < 60
    assert found == {
        "InputRows": 4,
        "ValidRows": 2,
        "QuarantinedRows": 1,
        "CondemnedRows": 1,
        "QuarantineRate": 25,
        "AvgAttemptCount": 0.5,
        "AutoCondemnationRate": 25,
    }


def test_a_collector_gets_them_with_lag_and_open_rejects(local):
    with http_server() as collector:
        collector.answer = lambda _: ""
        settings = {"endpoint": collector.url, "headers": {"Authorization": "token"}}
        local.with_sections(metrics={"opentelemetry": settings}).load(ROWS, **SOURCE)
        local.fix(1, "n=y", exit_code=1)
        assert watch(local.job().environment) == []
    assert {(each.path, each.headers["Authorization"]) for each in collector.requests} == {
        ("/v1/metrics", "token")
    }
    run, replay, watched = map(gauges, collector.requests)
    assert len(run) == 12
    assert (run["input_rows"], run["quarantine_rate"], run["open_rejects"], replay["avg_attempt_count"]) == (
        4,
        25,
        1,
        2,
    )
    assert set(watched) == {"healthy", "lag_seconds", "missing_dates", "open_rejects"}


def test_a_halted_batch_is_counted_and_its_source_is_not_healthy(local):
    with http_server() as collector:
        collector.answer = lambda _: ""
        local.with_sections(metrics={"opentelemetry": {"endpoint": collector.url}})
        local.refusal("n\n1\nx\ny\n", columns={"n": "integer"}, gates={"max_reject_rate": "10%"})
    [sent] = map(gauges, collector.requests)
    assert (sent["unloaded_rows"], sent["unloaded_bad_rows"], sent["healthy"]) == (3, 2, 0)


def test_a_failure_to_send_is_a_warning_that_holds_no_secret(local, s3, add_connection, caplog):
    add_connection(
        "nowhere", s3 | {"extra": s3["extra"] | {"endpoint_url": f"http://127.0.0.1:{free_port()}"}}
    )
    with http_server() as collector:
        collector.answer = lambda _: (401, {}, "")
        metrics = {
            "cloudwatch": {"conn_id": "nowhere"},
            "opentelemetry": {"endpoint": f"{collector.url}/{PASSWORD}"},
        }
        result = local.with_sections(metrics=metrics).load(ROWS, **SOURCE)
    assert [warning.partition(":")[0] for warning in result.warnings] == [
        "Nothing was sent to CloudWatch",
        "Nothing was sent to OpenTelemetry",
    ]
    assert PASSWORD not in str(result.warnings) + caplog.text
