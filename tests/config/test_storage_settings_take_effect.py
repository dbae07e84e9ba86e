"""What the settings and connections do to where a run reads and writes."""

import os
from contextlib import closing

import boto3
import pytest

from tests.servers import free_port


@pytest.fixture
def aws_environment(monkeypatch):
    """Sets boto3's usual credentials, with the given endpoint."""

    def point_at(endpoint):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        variables = {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_MAX_ATTEMPTS": "1",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return point_at


def folders(bucket):
    found = bucket.client.list_objects_v2(Bucket=bucket.name, Delimiter="/")
    return {each["Prefix"] for each in found.get("CommonPrefixes", ())}


def test_target_path_starts_at_the_project_root(local):
    local.target = {"path": "data/shop.db"}
    local.load("v\n1\n")
    assert list(local.root.rglob("*.db")) == [local.root / "data" / "shop.db"]


def test_etl_pipeline_var_takes_all_that_a_run_writes(local, tmp_path, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_VAR", str(var := tmp_path / "elsewhere"))
    result = local.load("v\n1\n")
    assert ((var / "warehouse.db").is_file(), result.report.is_relative_to(var)) == (True, True)
    assert not (local.root / "var").exists()


def test_storage_reports_takes_the_reports_and_the_migrations(local):
    local.with_sections(storage={"reports": "pages"}).load("v\n1\n", columns={"v": "integer"})
    local.try_load("v\n2\n", columns={"v": "text"})
    written = [file for suffix in ("html", "sql") for file in local.root.rglob(f"*.{suffix}")]
    assert {file.relative_to(local.root).parts[:2] for file in written} == {
        ("pages", "reports"),
        ("pages", "migrations"),
    }


@pytest.mark.parametrize(
    ("settings", "month"),
    [
        ({}, "01"),
        ({"incremental": "seen"}, "02"),
        ({"incremental": "seen", "order_by": "changed"}, "03"),
        ({"order_by": "changed", "lake": {"path": "lake", "partition_by": "Sold"}}, "04"),
    ],
)
def test_the_lake_is_partitioned_by_the_first_time_that_is_set(local, settings, month):
    local.configure(path="in/{{ ds }}.csv", key="id", lake="lake")
    local.load("id,seen,changed,Sold\n1,2020-02-01,2020-03-01,2020-04-01\n", "2020-01-01.csv", **settings)
    [file] = (local.root / "lake" / "processed").rglob("*.parquet")
    assert file.parts[-3:-1] == ("year=2020", f"month={month}")


@pytest.mark.parametrize("is_own", [False, True])
def test_a_lake_uses_its_own_connection_or_else_its_sources(local, bucket, aws_environment, is_own):
    aws_environment(f"http://127.0.0.1:{free_port()}")
    if is_own:
        local.put("1.csv", "v\n1\n")
        local.configure(lake={"path": f"{bucket.url}/lake", "conn_id": "landing"})
    else:
        bucket.put("1.csv", "v\n1\n")
        local.configure(path=f"{bucket.url}/*.csv", conn_id="landing", lake=f"{bucket.url}/lake")
    assert (local.run().error, folders(bucket)) == (None, {"lake/"})


def test_with_no_connection_s3_and_cloudwatch_use_the_usual_credentials(local, s3, bucket, aws_environment):
    aws_environment(s3["extra"]["endpoint_url"])
    bucket.put("1.csv", "v\n1\n")
    local.with_sections(
        storage={"reports": f"{bucket.url}/pages"}, metrics={"cloudwatch": {"namespace": "Usual"}}
    )
    result = local.configure(path=f"{bucket.url}/*.csv", lake=f"{bucket.url}/lake").run()
    assert (result.counts.inserted, result.warnings, folders(bucket)) == (1, [], {"lake/", "pages/"})
    with closing(boto3.Session().client("cloudwatch")) as client:
        assert len(client.list_metrics(Namespace="Usual")["Metrics"]) == 8


def test_known_hosts_vouches_for_an_sftp_server(local, sftp, add_connection, tmp_path, monkeypatch):
    extra = dict(sftp["extra"])
    host_key = extra.pop("host_key")
    add_connection("bank", sftp | {"extra": extra})
    monkeypatch.setenv("HOME", str(tmp_path))
    local.put("1.csv", "v\n1\n")
    local.configure(path=f"sftp://{local.root}/in/*.csv", conn_id="bank")
    assert "host key is unknown" in local.run().error
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh" / "known_hosts").write_text(f"[127.0.0.1]:{sftp['port']} {host_key}")
    assert local.run().counts.inserted == 1
