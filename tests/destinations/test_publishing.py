import multiprocessing
import os
import signal
from decimal import Decimal
from itertools import count

from etl_pipeline.storage.s3 import S3
from tests.destinations.test_lake import markers, read
from tests.project import RETAIL, Project

# Each process is forked from one that has done the imports, which take longer than the runs.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        __name__,
        "etl_pipeline.steps.direct",
        "etl_pipeline.quality.suite_runner",
        "airflow.providers.amazon.aws.hooks.s3",
    ]
)


def is_killed(work, project, *, after_writes):
    """Works in a process that gets SIGKILL after so many writes to the store. False if it ends sooner."""
    process = PROCESSES.Process(
        target=work_until_killed, args=[work, project, after_writes, dict(os.environ)]
    )
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def work_until_killed(work, project, after_writes, environment):
    os.environ.update(environment)
    writes = count(1)

    def fatal(write):
        def then_die(*arguments):
            done = write(*arguments)
            if next(writes) == after_writes:
                os.kill(os.getpid(), signal.SIGKILL)
            return done

        return then_die

    for name in ("put", "copy", "remove"):
        setattr(S3, name, fatal(getattr(S3, name)))
    work(project)


def load_and_undo(project):
    project.undo(project.run())


def download(bucket, prefix, folder):
    for each in bucket.client.list_objects_v2(Bucket=bucket.name, Prefix=prefix).get("Contents", ()):
        file = folder / each["Key"].removeprefix(prefix)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(bucket.client.get_object(Bucket=bucket.name, Key=each["Key"])["Body"].read())
    return folder


def total(folder, query, pattern="processed/**/*.parquet"):
    return (read(folder, query, pattern) or [(0,)])[0]


def test_online_retail_reaches_the_lake_once_when_publishing_is_killed(
    new_project, public_data, bucket, tmp_path
):
    for file in (public_data / "online-retail").glob("*.csv"):
        bucket.put(f"retail/{file.name}", file.read_bytes())
    for point in count(1, 3):  # The next test tries every point, on less data.
        lake = {"path": f"{bucket.url}/lake-{point}", "partition_by": "invoice_date"}
        project = new_project().configure(
            path=f"{bucket.url}/retail/*.csv", conn_id="landing", lake=lake, **RETAIL
        )
        if not is_killed(Project.run, project, after_writes=point):
            break
        left = download(bucket, f"lake-{point}/", tmp_path / f"left-{point}")
        for marker in markers(left):  # Where there is one, all is there.
            assert total(left, "select count(*) from rows") == (marker["valid_rows"],)

        assert project.run().error is None
        found = download(bucket, f"lake-{point}/", tmp_path / f"found-{point}")
        assert total(found, "select count(*), sum(amount), min(year), max(month) from rows") == (
            9_697,
            Decimal("180601.97"),
            2010,
            12,
        )
        assert total(found, "select count(*) from rows", "quarantine/**/*.parquet") == (4_325,)
        assert [
            sum(each[name] for each in markers(found)) for name in ("valid_rows", "quarantined_rows")
        ] == [9_697, 4_325]
        assert not (found / "_staging").exists()
    assert point > 25


def test_a_replacement_and_its_undo_survive_a_kill_at_any_point(new_project, bucket, tmp_path):
    for point in count(1):
        project = new_project().configure(
            mode="replace", lake={"path": f"{bucket.url}/{point}", "conn_id": "landing"}
        )
        project.load("n\n1\n", "1.csv")
        project.put("1.csv", "n\n2\n")
        is_past_the_end = not is_killed(load_and_undo, project, after_writes=point)
        for (run_id,) in project.sql(
            "select run_id from pipeline_runs where rows_removed = 1 and status = 'SUCCEEDED'"
        ):
            project.json("undo", run_id)
        project.put("1.csv", "n\n1\n")
        project.run()
        found = download(bucket, f"{point}/", tmp_path / str(point))
        assert (read(found), len(markers(found)), (found / "_staging").exists()) == ([(1,)], 1, False)
        if is_past_the_end:
            break
    assert point > 10


def test_a_lake_that_cannot_be_written_keeps_the_batch_from_committing(project, bucket):
    result = project.try_load("n\n1\n", lake={"path": "s3://no-such-bucket", "conn_id": "landing"})
    assert "NoSuchBucket" in result.error
    assert not project.has_table()
