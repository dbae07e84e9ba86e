"""The steps one by one, as Airflow's tasks call them."""

import os

import pytest

from etl_pipeline.model import limits
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.steps.spooled import SpooledRun
from tests.project import UPSTREAM, counts


def start(project, **options):
    return SpooledRun.start(project.job(), RunOptions(**options))


def prepare(run):
    for shard in range(run.shard_count):
        run.extract(shard)
        run.validate(shard)
    return run


def test_shards_agree_on_types_and_a_bad_file_fails_only_its_batch(project, monkeypatch):
    monkeypatch.setattr(limits, "SHARD_BYTES", 12)
    for name, content in {
        "1.csv": "v\n1\n",
        "2.csv": b"v\n" + b"2\n" * 99_999 + b"\xe9",
        "3.csv": "v\nx\n3\n",
    }.items():
        project.put(name, content)
    run = prepare(start(project))
    result = run.load()
    assert run.shard_count == 2 + limits.MAX_PARTS
    assert [batch.status for batch in result.batches] == ["succeeded", "failed", "succeeded"]
    assert (project.values("v"), project.codes()) == ([1, 3], [(2, "BAD_TYPE")])


def test_small_files_share_a_shard(local):
    for number in range(20):
        local.put(f"{number}.csv", f"v\n{number}\n")
    assert start(local).shard_count == 1


@pytest.mark.parametrize("again", ["extract", "validate", "load"])
def test_any_step_can_be_run_again_after_the_chunks_are_cleaned_away(project, again):
    project.put("1.csv", "v\n1\nx\n")
    run = prepare(start(project.configure(columns={"v": "integer"})))
    first = run.load()
    assert not list(project.root.rglob("*.arrow"))
    if again != "load":
        getattr(run, again)(0)
    assert run.load().batches == first.batches
    assert (project.values("v"), len(project.rejects())) == ([1], 1)
    assert project.sql("select status, rows_read from pipeline_runs") == [("SUCCEEDED", 2)]


def test_load_checks_the_fingerprint_again(project):
    project.put("1.csv", "v\n1\n")
    run = prepare(start(project))
    project.run()
    assert (run.load().status, project.values("v")) == ("skipped", [1])


@pytest.mark.parametrize("settings", [{"mode": "replace"}, {"key": "id"}, {"on_changed_file": "replace"}])
def test_a_slow_run_never_puts_back_older_content(project, settings):
    project.put("1.csv", "id,v\n1,old\n")
    slow = prepare(start(project.configure(**settings)))
    project.load("id,v\n1,new\n", "1.csv")
    assert slow.load().error is None
    assert project.values("v") == ["new"]


def test_a_file_that_changes_after_it_is_listed_does_not_load_under_the_old_fingerprint(local):
    local.put("1.csv", "v\n1\n")
    run = start(local)
    local.put("1.csv", "v\n1\n2\n")
    assert "changed while it was being read" in prepare(run).load().error
    assert counts(local.run()) == {"read": 2, "inserted": 2}


def test_a_rewrite_that_keeps_the_size_and_the_date_is_seen(local):
    local.load("id,v\n1,a\n", "1.csv", key="id")
    before = (local.root / "in" / "1.csv").stat()
    os.utime(local.put("1.csv", "id,v\n1,b\n"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert local.run().counts.updated == 1


@pytest.mark.parametrize("path", ["in/2.csv", "2.csv"])
def test_one_path_loads_only_that_file(local, path):
    local.put("1.csv", "v\n1\n")
    local.put("2.csv", "v\n2\n")
    prepare(start(local, path=path)).load()
    assert local.values("v") == [2]


@pytest.mark.parametrize("path", ["../private.csv", "in/../../private.csv", "in/notes.txt"])
def test_one_path_must_be_one_of_the_sources_files(local, path):
    (local.root / "private.csv").write_text("v\n1\n")
    local.put("notes.txt", "v\n1\n")
    assert "not one of this source's files" in start(local, path=path).load().error


def test_old_work_areas_are_swept(local):
    old, recent = (local.root / "var" / "work" / start(local).area for _ in range(2))
    old = old.rename(old.with_name(f"20200101{old.name[8:]}"))
    (other := old.with_name("2020-notes")).mkdir()
    start(local)
    assert (old.exists(), recent.exists(), other.exists()) == (False, True, True)


@pytest.mark.parametrize("kind", ["files", "sql"])
def test_tasks_with_no_disk_in_common_share_a_work_area_on_s3(new_project, bucket, monkeypatch, kind):
    storage = {"work": f"{bucket.url}/work", "reports": f"{bucket.url}/pages", "conn_id": "landing"}
    project = new_project("postgresql").with_sections(storage=storage)
    bucket.put("in/1.csv", "v\n1\nx\n")
    project.upstream("create table events (v text); insert into events values ('1'), ('x')")
    origin = UPSTREAM if kind == "sql" else {"path": f"{bucket.url}/in/*.csv", "conn_id": "landing"}
    project.configure(**origin, columns={"v": "integer"})
    machines = (project.root / "machines" / str(number) for number in range(9))

    def elsewhere():
        monkeypatch.setenv("ETL_PIPELINE_VAR", str(next(machines)))
        return project.job()

    area = SpooledRun.start(elsewhere(), RunOptions()).area
    for step in ("extract", "validate"):
        getattr(SpooledRun(elsewhere(), area), step)(0)
    SpooledRun(elsewhere(), area).load()
    result = SpooledRun(elsewhere(), area).report()
    assert counts(result) == {"read": 2, "inserted": 1, "quarantined": 1}
    assert result.report.startswith(f"{bucket.url}/pages/reports/")
    assert [file for file in project.root.glob("machines/**/*") if file.is_file()] == []
    left = bucket.client.list_objects_v2(Bucket=bucket.name, Prefix="work/")["Contents"]
    assert {each["Key"].rpartition("/")[2] for each in left} == {"plan.json", "result.json", "reported.json"}


def test_a_chunk_that_is_gone_from_the_work_area_loses_no_rows(local, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 4)
    local.put("1.csv", "v\n" + "1\n" * 9)
    run = prepare(start(local))
    next(local.root.glob("var/work/*/data/rows/*/*/*1.arrow")).unlink()
    assert "gone from the work area" in run.load().error
    assert counts(prepare(run).load()) == {"read": 9, "inserted": 9}


def test_a_full_refresh_does_not_drop_what_loaded_after_it_was_planned(project):
    project.load("v\n1\n")
    refresh = prepare(start(project, full_refresh=True))
    project.load("v\n2\n")
    assert "Start it again" in refresh.load().error
    assert project.values("v") == [1, 2]


def test_a_slow_run_does_not_overwrite_a_row_that_a_later_delivery_confirmed(project):
    project.load("id,v\n1,a\n", "day.csv", key="id")
    project.put("day.csv", "id,v\n1,b\n")
    slow = prepare(start(project))
    project.load("id,v\n1,a\n2,a\n", "day.csv")
    assert (slow.load().counts.superseded, project.values("v")) == (1, ["a", "a"])


def test_of_two_first_runs_at_once_the_later_takes_the_types_of_the_earlier(project):
    project.put("1.csv", "code\nA1\n")
    project.put("2.csv", "code\n2\n")
    runs = [prepare(start(project, path=name)) for name in ("1.csv", "2.csv")]
    assert [run.load().all_warnings for run in runs] == [[], []]
    assert project.values("code") == ["A1", "2"]
