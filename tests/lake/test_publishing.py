from decimal import Decimal
from itertools import count

import pytest

from etl_pipeline.store.bucket import BucketStore
from tests.lake.test_lake import markers, read
from tests.project import RETAIL


class Death(BaseException):
    """Nothing catches it, so the store is left as a killed process would leave it."""


@pytest.fixture
def die_at(monkeypatch):
    """Set `left` to the number of writes to the store after which the run dies."""

    def fatal(write):
        def then_die(*arguments):
            done = write(*arguments)
            fatal.left -= 1
            if fatal.left == 0:
                raise Death
            return done

        return then_die

    fatal.left = -1
    for name in ("put", "copy", "remove"):
        monkeypatch.setattr(BucketStore, name, fatal(getattr(BucketStore, name)))
    return fatal


def download(bucket, prefix, folder):
    for each in bucket.client.list_objects_v2(Bucket=bucket.name, Prefix=prefix).get("Contents", ()):
        file = folder / each["Key"].removeprefix(prefix)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(bucket.client.get_object(Bucket=bucket.name, Key=each["Key"])["Body"].read())
    return folder


def total(folder, query, pattern="processed/**/*.parquet"):
    return (read(folder, query, pattern) or [(0,)])[0]


def test_online_retail_reaches_the_lake_once_wherever_publishing_dies(
    new_project, public_data, bucket, die_at, tmp_path
):
    for file in (public_data / "online-retail").glob("*.csv"):
        bucket.put(f"retail/{file.name}", file.read_bytes())
    for point in count(1):
        lake = {"path": f"{bucket.url}/lake-{point}", "partition_by": "invoice_date"}
        project = new_project().configure(
            path=f"{bucket.url}/retail/*.csv", conn_id="landing", lake=lake, **RETAIL
        )
        die_at.left = point
        try:
            project.run()
            break
        except Death:
            left = download(bucket, f"lake-{point}/", tmp_path / f"left-{point}")
        finally:
            die_at.left = -1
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


def test_a_replacement_and_its_undo_survive_a_death_at_any_point(new_project, bucket, die_at, tmp_path):
    for point in count(1):
        project = new_project().configure(
            mode="replace", lake={"path": f"{bucket.url}/{point}", "conn_id": "landing"}
        )
        project.load("n\n1\n", "1.csv")
        project.put("1.csv", "n\n2\n")
        die_at.left = point
        with pytest.raises(Death):
            project.undo(project.run())
            die_at.left = -1
            raise Death
        is_past_the_end, die_at.left = die_at.left == -1, -1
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
