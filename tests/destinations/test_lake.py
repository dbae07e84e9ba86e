import json
import re
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow.dataset
import pytest

from etl_pipeline.model import limits
from tests.project import ROOT, counts

N = {"n": "integer"}
CURRENT = re.search(r"```sql\n(.*?)```", (ROOT / "docs/reference/lake.md").read_text(), re.S)[1]


def read(folder, query="select n from rows order by n", pattern="processed/feed/**/*.parquet"):
    if not list(folder.glob(pattern)):
        return []
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as reader:
        reader.execute(
            f"create view rows as from read_parquet('{folder}/{pattern}', hive_partitioning = true, union_by_name = true)"
        )
        return reader.execute(query).fetchall()


def values(project):
    return [n for (n,) in read(project.root / "lake")]


def current(project):
    return sorted(
        read(
            project.root / "lake",
            f"select id, n from ({re.sub(r'read_parquet[(].*?[)]', 'rows', CURRENT, flags=re.S).rstrip().rstrip(';')})",
        )
    )


def markers(folder):
    return [json.loads(file.read_bytes()) for file in folder.rglob("_SUCCESS")]


def test_types_stay_exact_and_rows_go_by_their_month(project):
    columns = {"d": "decimal(12,2)", "at": "timestamp", "day": "date", "year": "text", "n": "integer"}
    run = project.load(
        "d,at,day,year,n\n1.10,2025-01-31T23:30:00-02:00,2025-01-31,old,9007199254740993\n2,,,,\n",
        columns=columns,
        lake={"path": "lake", "partition_by": "at"},
    )
    rows = (
        pyarrow.dataset.dataset(project.root / "lake/processed/feed", partitioning="hive")
        .to_table()
        .sort_by("d")
        .to_pylist()
    )
    wanted = {
        "d": Decimal("1.10"),
        "at": datetime(2025, 2, 1, 1, 30, tzinfo=UTC),
        "day": date(2025, 1, 31),
        "year_": "old",
        "n": 9007199254740993,
    }
    assert rows[0] | wanted | {"year": 2025, "month": 2, "schema_v": "v1", "run_id": run.run_id} == rows[0]
    assert (rows[1]["year"], rows[1]["_attempt_count"]) == (None, 0)
    assert [(rows[0]["_row_hash"], rows[0]["_source_file_id"])] == project.sql(
        "select _row_hash, fingerprint from t, pipeline_files where d < 2"
    )
    assert list(
        (project.root / "lake").glob("processed/feed/schema_v=v1/run_id=*/year=2025/month=02/*.parquet")
    )


def test_only_changes_are_published_and_a_reader_finds_the_current_rows(project):
    project.configure(key=["id"], order_by="v", deletes={"column": "op"}, lake="lake")
    project.load("id,n,v,op\n1,10,1,\n2,20,5,\n3,30,1,\n4,40,1,\n")
    second = "id,n,v,op\n1,10,1,\n2,21,4,\n3,31,2,\n3,32,3,\n4,,2,d\n5,50,1,\n"
    project.load(second)
    project.load(second + "\n")
    assert values(project) == [10, 20, 30, 32, 40, 50, None]
    assert current(project) == project.sql("select id, n from t where _deleted_at is null order by id")


def test_a_key_that_a_snapshot_lacks_is_deleted_in_the_lake(project):
    project.load("id,n\n1,1\n2,2\n", "1.csv", key=["id"], deletes={"absent": True}, lake="lake")
    project.load("id,n\n1,1\n3,3\n", "1.csv")
    assert current(project) == [(1, 1), (3, 3)]


def test_rejects_and_replays_are_published_with_their_attempts(project):
    lake = project.root / "lake"
    project.load("id,n\n1,1\n1,2\n2,x\n", key=["id"], mode="insert", columns=N, lake="lake")
    [marker] = markers(lake)
    assert (marker["valid_rows"], marker["quarantine_by_reason"], marker["condemned_by_reason"]) == (
        1,
        {"BAD_TYPE in n": 1},
        {"DUPLICATE_KEY in id": 1},
    )
    project.fix(project.rejects()[0]["id"], "n=y", exit_code=1)
    project.fix(project.rejects()[0]["id"], "n=3")
    asked = "select raw, attempt_count, len(row_hash), len(source_file_id), len(retry_history) > 9 from rows order by 2"
    assert read(lake, asked, "quarantine/feed/ingest_date=*/run_id=*/*") == [
        ("2,x", 1, 64, 64, True),
        ("2,x", 2, 64, 64, True),
    ]
    assert read(lake, "select raw from rows", "quarantine/feed/condemned/ingest_date=*/run_id=*/*") == [
        ("1,2",)
    ]
    assert read(lake, "select n, _attempt_count from rows order by n") == [(1, 0), (3, 2)]


@pytest.mark.parametrize("settings", [{"mode": "replace"}, {"on_changed_file": "replace"}])
def test_what_is_replaced_is_withdrawn_and_an_undo_brings_it_back(project, settings):
    project.load("n\n1\nx\n", "1.csv", columns=N, lake="lake", **settings)
    second = project.load("n\n2\n", "1.csv")
    assert (values(project), len(markers(project.root / "lake"))) == ([2], 1)
    project.undo(second)
    assert (values(project), [each["quarantined"] for each in markers(project.root / "lake")]) == ([1], [1])
    project.with_sections(retention={"undo": "0s"}).load("n\n3\n", "1.csv")
    assert [file.name[-8:] for file in sorted((project.root / "lake").rglob("*")) if file.is_file()] == [
        "_SUCCESS",
        ".parquet",
    ]


def test_a_full_refresh_replaces_the_lake_and_a_halt_or_a_dry_run_writes_nothing(project):
    project.load("n\n1\n", columns=N, gates={"max_reject_rate": "10%"})
    project.load("n\n2\n", lake="lake")
    project.run(full_refresh=True)
    project.put("3.csv", "n\n3\n")
    project.run(dry_run=True)
    project.refusal("n\n3\nx\n", "3.csv")
    assert (values(project), len(markers(project.root / "lake"))) == ([1, 2], 1)


def test_a_lake_only_source_keeps_just_its_keys_and_finds_a_repeat(project):
    project.load("id,n\n1,1\n", table=None, key=["id"], mode="insert", lake="lake")
    assert counts(project.load("id,n,m\n1,5,a\n2,2,b\n")) == {"read": 2, "inserted": 1, "condemned": 1}
    assert [name for name in project.columns("lake_keys_feed") if name[0] != "_"] == ["id"]
    assert read(project.root / "lake", "select n, m, schema_v from rows order by n") == [
        (1, None, "v1"),
        (2, "b", "v2"),
    ]
    project.undo(
        project.load("id,n,m\n3,3.5,c\n", columns={"n": "decimal(9,1)", "m": "text"})
        and project.load("id,n,m\n4,4,d\n")
    )
    assert values(project) == [1, 2, Decimal("3.5")]


def test_a_masked_value_reaches_no_lake_file(local):
    local.load(
        "mail,n\nann@example.com,1\nbob@example.com,x\nkim@example.com\n",
        columns=N | {"mail": {"mask": "hash"}},
        lake="lake",
    )
    tables = [pyarrow.dataset.dataset(file).to_table() for file in (local.root / "lake").rglob("*.parquet")]
    assert sum(map(len, tables)) == 3
    assert "example.com" not in str([table.to_pylist() for table in tables])


def test_files_are_few_and_bounded(local, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 2_000)
    monkeypatch.setattr(limits, "LAKE_FILE_BYTES", 500_000)
    local.load("n\n" + "".join(f"{n}\n" for n in range(5_000)), lake="lake")
    assert 2 <= len(list((local.root / "lake").rglob("*.parquet"))) <= 4
    assert values(local) == list(range(5_000))


def test_a_lake_that_has_moved_is_still_withdrawn_from(local):
    local.load("n\n1\n", lake="old")
    (local.root / "old").rename(local.root / "lake")
    assert local.configure(lake="lake").run(full_refresh=True).error is None
    assert (values(local), len(markers(local.root / "lake"))) == ([1], 1)
