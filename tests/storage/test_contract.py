"""What every file system does, and what the product does on each."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from etl_pipeline.airflow.connections import AirflowConnections
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.errors import BatchError
from etl_pipeline.steps.spooled import SpooledRun
from etl_pipeline.storage import open_filesystem, open_store
from tests.project import counts
from tests.servers import PASSWORD

KINDS = ["disk", "s3", "sftp", "gcs", "azure"]
CLOUDS = ["s3", "gcs", "azure"]


@pytest.fixture(params=KINDS)
def folder(request, new_folder):
    return new_folder(request.param)


@pytest.fixture
def store(folder, tmp_path):
    opened = open_store(folder[0], tmp_path, folder[1], AirflowConnections())
    yield opened
    opened.filesystem.close()


def test_what_is_put_can_be_got_replaced_copied_and_removed(store, tmp_path):
    (file := tmp_path / "file").write_bytes(b"\0" * 100_000)
    for name, content in {"a/b c/ü+%20.txt": b"1", "a/empty": b"", "a2": file}.items():
        store.put(name, content)
    assert [store.get(name) for name in ("a/b c/ü+%20.txt", "a/empty", "a", "absent")] == [
        b"1",
        b"",
        None,
        None,
    ]
    store.put("a/empty", b"2")
    assert (store.copy("a/empty", "d/e"), store.copy("absent", "f")) == (True, False)
    assert (store.list(""), store.list("a"), store.list("absent")) == (["a", "a2", "d"], ["b c", "empty"], [])
    for name in ("a", "absent"):
        store.remove(name)
    assert (store.list(""), store.get("d/e"), store.get("a2")) == (["a2", "d"], b"2", file.read_bytes())


def test_a_name_is_claimed_once(store):
    assert [store.claim("a/b", content) for content in (b"1", b"2")] == [True, False]
    assert (store.get("a/b"), store.list("a")) == (b"1", ["b"])


@pytest.mark.parametrize(
    "folder", ["disk", "azure"], indirect=True
)  # The other emulators have no lock of their own.
def test_of_concurrent_claims_one_wins(store):
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda number: store.claim("a", b"%d" % number), range(8))) == 1


def test_files_are_listed_found_downloaded_and_moved(folder, store, tmp_path):
    path, conn_id = folder
    for name in ("2.csv", "10.csv", ".h.csv", "d/3.csv", "d/_SUCCESS", "d.csv.tmp"):
        store.put(name, name.encode())
    with closing(open_filesystem(path, tmp_path / "elsewhere", conn_id, AirflowConnections())) as files:

        def names(pattern, folders=False):
            return [
                each.name.removeprefix(f"{path}/")
                for each in files.list(f"{path}/{pattern}", folders=folders)
            ]

        assert names("*.csv") == ["2.csv", "10.csv"]
        assert names("**/*.csv") == ["2.csv", "10.csv", "d/3.csv"]
        assert (names("d", folders=True), names("absent/*")) == (["d/3.csv"], [])
        before = files.find(f"{path}/2.csv")
        assert (before.size, files.find(f"{path}/2").stamp, files.find(f"{path}/d").stamp) == (5, "", "")
        store.put("2.csv", b"other")
        assert files.find(f"{path}/2.csv").stamp not in ("", before.stamp)

        files.move(f"{path}/2.csv", f"{path}/x/y/2.csv")
        files.download(f"{path}/x/y/2.csv", tmp_path / "copy")
        assert ((tmp_path / "copy").read_bytes(), names("*.csv")) == (b"other", ["10.csv"])
        with pytest.raises(BatchError, match=r"(?i)no such file"):
            files.download(f"{path}/2.csv", tmp_path / "copy")


@pytest.mark.parametrize("folder", CLOUDS, indirect=True)
def test_a_cloud_holds_the_files_the_work_area_the_lake_and_the_reports(local, folder, store):
    path, conn_id = folder
    store.put("in/1.csv.gz", gzip.compress(b"id\n1\nx\n"))
    local.with_sections(storage={"work": f"{path}/work", "reports": f"{path}/pages", "conn_id": conn_id})
    local.configure(
        path=f"{path}/in/*.csv.gz", conn_id=conn_id, lake=f"{path}/lake", columns={"id": "integer"}
    )
    run = SpooledRun.start(local.job(), RunOptions())
    for step in (run.extract, run.validate):
        step(0)
    run.load(), run.publish()
    result = run.report()
    assert (result.error, counts(result)) == (None, {"read": 2, "inserted": 1, "quarantined": 1})
    assert b"<html" in store.get(result.report.removeprefix(f"{path}/"))
    assert {"processed", "quarantine"} <= set(store.list("lake"))
    assert local.run().status == "skipped"
    local.undo(result)
    assert store.list("lake/processed") == []


@pytest.mark.parametrize("folder", CLOUDS, indirect=True)
def test_a_bucket_that_is_not_there_is_a_failure(local, folder):
    path, conn_id = folder
    error = local.configure(path=path.replace("folder-", "absent-") + "/*.csv", conn_id=conn_id).run().error
    assert "Check path and conn_id" in error and PASSWORD not in error


def test_a_wrong_azure_key_is_named_and_not_shown(local, new_folder, azure, add_connection):
    path, conn_id = new_folder("azure")
    wrong = azure["extra"]["connection_string"].replace("AccountKey=", "AccountKey=AAAA")
    add_connection(conn_id, azure | {"extra": {"connection_string": wrong}})
    error = local.configure(path=f"{path}/*.csv", conn_id=conn_id).run().error
    assert "Azure" in error and "conn_id" in error and "AAAA" not in error
