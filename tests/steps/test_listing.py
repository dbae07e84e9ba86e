"""Which files a run reads, wherever they are: dates, files still being written, and downloads."""

import gzip
import os
import time
from datetime import datetime

import pytest

from etl_pipeline.model.batches import RunOptions
from etl_pipeline.steps.spooled import SpooledRun
from etl_pipeline.storage.s3 import S3
from etl_pipeline.storage.sftp import Sftp
from tests.project import counts
from tests.servers import PASSWORD, free_port


class Landing:
    """A project whose source reads from a disk, a bucket or an SFTP server."""

    def __init__(self, request, project):
        self.project, self.base, self.conn_id, self.bucket = project, "in", None, None
        if request.param == "s3":
            self.bucket = request.getfixturevalue("bucket")
            self.base, self.conn_id = self.bucket.url, "landing"
        elif request.param == "sftp":
            request.getfixturevalue("add_connection")("landing", request.getfixturevalue("sftp"))
            self.base, self.conn_id = f"sftp://127.0.0.1{project.root}/in", "landing"

    def reads(self, path, **settings):
        return self.project.configure(path=f"{self.base}/{path}", conn_id=self.conn_id, **settings)

    def put(self, files):
        for name, content in files.items():
            if self.bucket:
                self.bucket.put(name, content)
            else:
                self.project.put(name, content)


@pytest.fixture(params=["disk", "s3", "sftp"])
def landing(request, local):
    return Landing(request, local)


remote = pytest.mark.parametrize("landing", ["s3", "sftp"], indirect=True)


def start(project, trigger, begin, end):
    interval = {
        "interval_start": datetime.fromisoformat(f"{begin}+00:00"),
        "interval_end": datetime.fromisoformat(f"{end}+00:00"),
    }
    return SpooledRun.start(project.job(), RunOptions(trigger=trigger, dag_run_id="run", **interval))


def day(project, number, trigger="scheduled"):
    """The run of a daily schedule at 02:00."""
    return start(project, trigger, f"2024-01-{number:02}T02:00", f"2024-01-{number + 1:02}T02:00").load()


TREE = ["a.csv", "b.txt", ".c.csv", "d/e.csv", "d/_SUCCESS", "d/_temporary/f.csv", "d/g/h.csv", "d2/i.csv"]


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("a.csv", ["a.csv"]),
        ("*.csv", ["a.csv"]),
        ("d", ["d/e.csv", "d/g/h.csv"]),
        ("d*/?.csv", ["d/e.csv", "d2/i.csv"]),
        ("**/[ach].csv", ["a.csv", "d/g/h.csv"]),
    ],
)
def test_a_path_means_the_same_in_every_place(landing, path, names):
    landing.put({name: f"name\n{name}\n" for name in TREE})
    project = landing.reads(path)
    assert project.run().error is None
    assert set(project.rows("name, _source_file")) == {(name, f"{landing.base}/{name}") for name in names}
    assert not list(project.root.glob("var/work/*"))


def test_a_named_file_that_is_not_there_fails_and_an_empty_glob_warns(landing):
    assert "gone.csv: cannot be read" in landing.reads("gone.csv").run().error
    result = landing.reads("gone/*.csv").run()
    assert (result.status, "No file matches" in result.warnings[0]) == ("skipped", True)


def test_one_path_is_one_of_the_sources_files(landing):
    landing.put({"d/1.csv": "v\n1\n", "d/2.csv": "v\n2\n", "secret.csv": "v\n3\n"})
    project = landing.reads("d/*.csv")
    assert "not one of" in SpooledRun.start(project.job(), RunOptions(path="../secret.csv")).load().error
    SpooledRun.start(project.job(), RunOptions(path="2.csv")).load()
    assert project.values("v") == [2]


@remote
def test_an_unchanged_file_is_not_downloaded_again_and_a_changed_one_is(landing, monkeypatch):
    downloads = []
    for place in (S3, Sftp):
        monkeypatch.setattr(
            place,
            "download",
            lambda self, name, copy, real=place.download: (
                downloads.append(name[-8:]),
                real(self, name, copy),
            ),
        )

    def put(name, text):
        landing.put({name: gzip.compress(text.encode(), mtime=0)})
        if not landing.bucket:
            os.utime(landing.project.root / "in" / name, (1e9, 1e9))

    put("1.csv.gz", "id,v\n1,a\n")
    project = landing.reads("*.gz", key="id")
    project.run()
    put("2.csv.gz", "id,v\n1,a\n")
    assert [project.run().status for _ in range(2)] == ["skipped"] * 2
    put("1.csv.gz", "id,v\n1,longer\n")
    assert (project.run().counts.updated, downloads) == (1, ["1.csv.gz", "2.csv.gz", "1.csv.gz"])


def test_a_new_file_with_an_old_time_loads(project):
    project.load("v\n1\n")
    os.utime(project.put("0.csv", "v\n0\n"), (0, 0))
    assert project.run().counts.inserted == 1


@remote
def test_a_worker_with_no_copy_downloads_again_and_refuses_other_content(landing):
    landing.put({"1.csv": "v\n1\n", "2.csv": "v\n2\n"})
    run = SpooledRun.start(landing.reads("*.csv").job(), RunOptions())
    for copy in landing.project.root.glob("var/work/*/data/copies/*"):
        copy.unlink()
    landing.put({"2.csv": "v\n3\n"})
    assert "2.csv: the file changed" in run.load().error
    landing.project.run()
    assert landing.project.values("v") == [1, 3]


@pytest.mark.parametrize("landing", ["s3"], indirect=True)
def test_a_listing_goes_past_its_first_page(landing):
    landing.put({f"{number:04}.txt": "" for number in range(1_001)} | {"z.csv": "v\n1\n"})
    assert landing.reads("*.csv").run().counts.inserted == 1


@pytest.mark.parametrize("landing", ["sftp"], indirect=True)
@pytest.mark.parametrize("is_changed", [False, True])
def test_a_host_key_that_is_not_known_is_refused_whatever_the_connection_says(
    landing, sftp, add_connection, is_changed
):
    extra = sftp["extra"] | {"no_host_key_check": True, "allow_host_key_change": True, "host_key": None}
    if is_changed:
        with open(extra["key_file"] + ".pub") as other:  # noqa: PTH123
            extra["host_key"] = other.read()
    add_connection("landing", sftp | {"extra": extra})
    landing.put({"1.csv": "v\n1\n"})
    result = landing.reads("*.csv").run()
    assert ("host key is unknown or has changed" in result.error, result.is_transient) == (True, False)


@remote
def test_a_server_that_is_down_is_a_transient_failure_in_the_ledger(landing, request, add_connection):
    connection, port = request.getfixturevalue("s3" if landing.bucket else "sftp"), free_port()
    once = {
        "endpoint_url": f"http://127.0.0.1:{port}",
        "config_kwargs": {"retries": {"total_max_attempts": 1}},
    }
    add_connection(
        "landing", connection | ({"extra": connection["extra"] | once} if landing.bucket else {"port": port})
    )
    result = landing.reads("*.csv").run()
    assert (result.is_transient, PASSWORD in result.error) == (True, False)
    assert landing.project.sql("select status from pipeline_runs") == [("FAILED",)]


def test_a_bucket_that_is_not_there_is_not_tried_again(local, bucket):
    result = local.configure(path="s3://no-such-bucket/*.csv", conn_id="landing").run()
    assert ("NoSuchBucket" in result.error, result.is_transient) == (True, False)


def test_a_file_is_left_until_it_has_settled(landing):
    landing.put({"1.csv": "v\n1\n"})
    early = landing.reads("*.csv", settle="1h").run()
    assert (early.status, "Left for a later run" in early.warnings[0]) == ("skipped", True)
    assert "needs every file" in landing.project.run(full_refresh=True).error
    time.sleep(1)
    assert landing.reads("*.csv", settle="1s").run().counts.inserted == 1


@pytest.mark.parametrize(
    ("marker", "name"), [("{name}.done", "a/1.csv.done"), ("{stem}.ok", "a/1.ok"), ("READY", "a/READY")]
)
def test_a_file_is_left_until_its_marker_is_there(landing, marker, name):
    landing.put({"a/1.csv": "v\n1\n", "b/2.csv": "v\n2\n", name: ""})
    result = landing.reads("*/*", marker=marker).run()
    assert (result.error, landing.project.values("v")) == (None, [1])
    assert "b/2.csv (there is no" in result.warnings[0]


def test_half_a_snapshot_replaces_nothing(local):
    local.put("1.csv.done", "")
    local.put("1.csv", "v\n1\n")
    assert local.try_load("v\n2\n", "2.csv", mode="replace", marker="{name}.done").status == "skipped"


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("{{ ds }}/*.csv", "2024-01-{:02}/part.csv"),
        ("dt={{ds}}", "dt=2024-01-{:02}/part.csv"),
        (
            "{{ data_interval_start.strftime('%Y/%m') }}/*_{{ ds_nodash }}.csv",
            "2024/01/shop7_202401{:02}.csv",
        ),
    ],
)
def test_a_backfill_reads_its_own_dates_and_a_plain_run_reads_all(landing, path, name):
    landing.put({name.format(number): f"v\n{number}\n" for number in (1, 2, 4, 5)})
    project = landing.reads(path)
    result = project.backfill("2024-01-02", "2024-01-05")
    assert (project.values("v"), result.warnings[0][-16:]) == ([2, 4], " for 2024-01-03.")
    assert (project.run().counts.inserted, project.values("v")) == (2, [1, 2, 4, 5])


def test_a_schedule_takes_its_own_day_and_what_it_missed_and_no_more(project):
    project.configure(path="in/{{ ds }}.csv")
    assert day(project, 2).status == "skipped"
    for number in range(1, 9):
        project.put(f"2024-01-0{number}.csv", f"v\n{number}\n")
    day(project, 7, "manual")
    assert project.values("v") == [7]
    day(project, 4)
    assert project.values("v") == [2, 3, 4, 7]


@pytest.mark.parametrize(
    ("codes", "names", "interval", "read"),
    [
        (
            "%Y%m%d%H",
            ["2024010104", "2024010105", "2024010106"],
            ("2024-01-01T05:00", "2024-01-01T06:00"),
            [1],
        ),
        ("%Y%m%d", ["20240101", "20240102"], ("2024-01-01T05:00", "2024-01-01T06:00"), [0]),
        (
            "%d.%m.%Y",
            ["31.12.2023", "01.01.2024", "07.01.2024"],
            ("2023-12-31T02:00", "2024-01-07T02:00"),
            [0, 1],
        ),
        ("%Y-%m", ["2024-01", "2024-02", "2024-03"], ("2024-02-01T00:00", "2024-03-01T00:00"), [1]),
    ],
)
def test_an_interval_covers_the_files_of_its_hours_days_or_months(local, codes, names, interval, read):
    for number, name in enumerate(names):
        local.put(f"{name}.csv", f"v\n{number}\n")
    start(
        local.configure(path=f"in/{{{{ logical_date.strftime('{codes}') }}}}.csv"), "backfill", *interval
    ).load()
    assert sorted(local.values("v")) == read


def test_a_file_whose_date_is_not_real_is_named(local):
    local.put("2024-02-30.csv", "v\n1\n")
    assert "no real date: in/2024-02-30.csv" in local.configure(path="in/{{ ds }}.csv").run().warnings[0]


def test_a_source_that_waits_fails_without_its_file(local):
    assert "waits for one" in day(local.configure(path="in/{{ ds }}.csv", wait_for="1h"), 1).error


@pytest.mark.parametrize("settings", [{}, {"order_by": "at"}])
def test_an_older_day_never_overwrites_a_newer_one_even_an_unchanged_one(project, settings):
    for number, value in enumerate("aba", 1):
        project.put(f"2024-01-0{number}.csv", f"id,at,v\n1,1,{value}\n{number + 1},1,x\n")
    project.configure(path="in/{{ ds }}.csv", key="id", **settings)
    day(project, 1, "manual")
    day(project, 3, "manual")
    assert counts(day(project, 2, "backfill")) == {"read": 2, "inserted": 1, "superseded": 1}
    table = project.rows("id, v, _source_file, _source_date", order="id")
    assert table[0] == (1, "a", "in/2024-01-03.csv", "2024-01-03 00:00:00+00:00")
    project.run(full_refresh=True)
    assert project.rows("id, v, _source_file, _source_date", order="id") == table


def test_a_corrected_day_can_be_processed_again(project):
    project.load("v\n1\n", "2024-01-01.csv", path="in/{{ ds }}.csv", on_changed_file="replace")
    project.load("v\n2\n", "2024-01-02.csv")
    project.put("2024-01-01.csv", "v\n3\n")
    assert [day(project, 1, "backfill").status for _ in range(2)] == ["succeeded", "skipped"]
    assert project.values("v") == [3, 2]


def test_an_older_snapshot_never_replaces_a_newer_one(project):
    for number, value in enumerate("abac", 1):
        project.put(f"2024-01-0{number}.csv", f"v\n{value}\n")
    day(project.configure(path="in/{{ ds }}.csv", mode="replace"), 1)
    slow = start(project, "backfill", "2024-01-02T00:00", "2024-01-03T00:00")
    day(project, 3)
    assert "older than the snapshot" in day(project, 2, "backfill").warnings[0]
    assert (slow.load().status, project.values("v")) == ("skipped", ["a"])
    assert (project.run().counts.read, project.values("v")) == (1, ["c"])


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--from", "2024-01-01"], "--from and --to"),
        (["--from", "2024-01-01", "--to", "2024-01-01"], "--to must be after"),
        (["--from", "01/02/2024", "--to", "2024-03-01"], "such as 2025-05-04"),
        (["--from", "2024-01-01", "--to", "2024-01-02", "--force"], "cannot be part of a backfill"),
    ],
)
def test_a_backfill_that_makes_no_sense_is_a_usage_error(local, arguments, advice):
    result = local.cli("run", *arguments)
    assert (result.exit_code, advice in result.stderr) == (2, True)
