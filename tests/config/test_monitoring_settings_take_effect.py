"""What the settings under `alerts` and `metrics` do to what is sent."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import boto3
import pytest

from etl_pipeline import load_pipeline
from etl_pipeline.airflow.tasks import environment_of
from etl_pipeline.steps.monitor import monitor, watch
from tests.servers import http_server


@pytest.fixture
def server():
    with http_server() as server:
        server.answer = lambda _: ""
        yield server


def with_alerts(project, server, **settings):
    return project.with_sections(alerts={"warning": server.url.replace("http", "json")} | settings)


def alerts(server):
    return [json.loads(each.body)["title"].rpartition(": ")[2] for each in server.requests]


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({}, ["reject rate"]),
        ({"max_reject_rate": "20%"}, []),
        ({"max_reject_rate": "19.5%", "max_daily_rejects": 2}, ["reject rate"]),
        ({"max_daily_rejects": 1}, ["reject rate", "daily rejects"]),
    ],
)
def test_the_limits_on_rejects_decide_what_is_sent(local, server, settings, sent):
    with_alerts(local, server, **settings).load("n\n" + "1\n" * 8 + "x\ny\n", columns={"n": "integer"})
    assert alerts(server) == sent


@pytest.mark.parametrize(("periods", "minutes", "sent"), [(1, 90, ["lag"]), (4, 210, []), (4, 270, ["lag"])])
def test_max_lag_counts_periods_of_the_schedule(local, server, periods, minutes, sent):
    with_alerts(local, server, max_lag=periods).load("n\n1\n", schedule="@hourly")
    local.sql(f"update pipeline_runs set end_time = '{datetime.now(UTC) - timedelta(minutes=minutes)}'")
    assert (watch(local.job().environment), alerts(server)) == ([], sent)


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({"max_duration": 4.5, "min_throughput": "25%"}, ["duration", "throughput"]),
        ({"max_duration": 5.5}, ["throughput"]),
        ({"min_throughput": "15%"}, ["duration"]),
        ({"min_throughput": "0%"}, ["duration"]),
    ],
)
def test_the_limits_on_speed_judge_a_run_that_took_five_times_the_usual(local, server, settings, sent):
    def lasting(run, minutes):
        return run.model_copy(update={"ended_at": run.started_at + timedelta(minutes=minutes)})

    *_, last = (local.load(f"n\n{number}\n") for number in range(4))
    slow = lasting(last, 5).model_copy(update={"earlier": [lasting(each, 1) for each in last.earlier]})
    monitor(with_alerts(local, server, **settings).job().environment, slow)
    assert alerts(server) == sent


def test_an_alert_links_to_the_console_under_airflows_base_url(local, server, monkeypatch):
    monkeypatch.setenv("AIRFLOW__API__BASE_URL", "http://127.0.0.1/airflow/")
    failed = local.try_load("other\n1\n", key="id", dag_id="feed")
    monitor(environment_of(load_pipeline(with_alerts(local, server).file)), failed)
    [request] = server.requests
    link = json.loads(request.body)["message"].splitlines()[-1]
    assert link == f"http://127.0.0.1/airflow/etl-pipeline/dags/feed/runs/{failed.run_id}/report"


@pytest.mark.parametrize("path", ["/otlp", "/otlp/", "/otlp/v1/metrics"])
def test_a_collectors_address_and_headers_come_from_the_environment(local, server, monkeypatch, path):
    monkeypatch.setenv("COLLECTOR", server.url + path)
    monkeypatch.setenv("TOKEN", "abc")
    settings = {"endpoint": "${COLLECTOR}", "headers": {"Authorization": "Bearer ${TOKEN}"}}
    local.with_sections(metrics={"opentelemetry": settings}).load("n\n1\n")
    [request] = server.requests
    assert (request.path, request.headers["Authorization"]) == ("/otlp/v1/metrics", "Bearer abc")


def test_cloudwatch_gets_the_default_namespace_in_the_connections_region(local, s3, add_connection):
    extra = s3["extra"] | {"region_name": "eu-north-1"}
    add_connection("metrics", s3 | {"extra": extra})
    local.with_sections(metrics={"cloudwatch": {"conn_id": "metrics"}}).load("n\n1\n")
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
    with closing(boto3.client("cloudwatch", **keys, **extra)) as client:
        found = {each["Namespace"] for each in client.list_metrics()["Metrics"]}
    assert found - {"AWS/S3"} == {"ETL/Pipeline"}  # moto measures the buckets of other tests.
