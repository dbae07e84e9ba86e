import io
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest

from etl_pipeline.model import limits


def parquet(**columns):
    data = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), data)
    return data.getvalue()


def test_columns_keep_the_files_own_types(project):
    content = parquet(
        code=["42"],
        big=[2**53 + 1],
        price=pa.array([Decimal("1.005")], pa.decimal128(9, 3)),
        ratio=[0.1],
        day=[date(2025, 1, 31)],
        at=pa.array([1_500_000], pa.timestamp("us", "Asia/Tokyo")),
        address=[{"city": "Rome", "geo": {"lat": 1}}],
        blob=[b"\x00\xff"],
    )
    project.load(content, type="parquet", path="in/*.parquet")
    assert list(project.types().values()) == [
        "text",
        "integer",
        "decimal(9,3)",
        "float",
        "date",
        "timestamp",
        "text",
        "json",
        "text",
    ]
    assert project.rows("code, big, price, ratio, day, at, address_city, blob") == [
        (
            "42",
            2**53 + 1,
            Decimal("1.005"),
            Decimal("0.1"),
            "2025-01-31",
            "1970-01-01 00:00:01.500000+00:00",
            "Rome",
            "00ff",
        )
    ]


def test_a_reject_gives_its_record_number_whatever_the_chunk(local, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 1)
    content = parquet(at=pa.array([0, 1_000, 1_001], pa.timestamp("ns")), n=[float("nan"), 1.0, 2.0])
    local.load(content, type="parquet", path="in/*.parquet")
    assert (local.codes(), local.values("_source_line")) == ([(1, "BAD_TYPE"), (3, "BAD_TYPE")], [2])


def test_a_folder_is_one_table_with_its_partitions_as_columns(local):
    local.put("sales/_SUCCESS", "")
    local.put("sales/year=2024/part-0.parquet", parquet(n=[1]))
    local.put("sales/year=2025/part-0.parquet", parquet(n=[1]))
    local.put("sales/year=2025/part-1.parquet", parquet(n=pa.array([], pa.int64())))
    assert len(local.configure(type="parquet", path="in/sales").run().batches) == 1
    assert local.rows() == [(1, 2024), (1, 2025)]


def test_a_file_that_is_cut_short_fails_its_batch(local):
    assert "cannot be read as Parquet" in local.refusal(
        parquet(n=[1])[:-5], type="parquet", path="in/*.parquet"
    )


def test_rarer_types_load_or_name_their_column(local):
    rare = {
        "at": pa.array([0], pa.timestamp("ms", "+05:30")),
        "wide": pa.array([Decimal("1.25")], pa.decimal256(50, 2)),
        "doc": pa.array(["{}"], pa.json_()),
    }
    local.load(parquet(**rare), type="parquet", path="in/*.parquet")
    assert local.rows() == [("1970-01-01 00:00:00+00:00", "1.25", "{}")]
    assert "blobs holds binary values" in local.refusal(parquet(**rare, blobs=[[b"a"]]))


@pytest.fixture
def folder(local):
    return local.configure(type="parquet", path="in/sales")


def test_an_int96_time_keeps_its_year_and_its_nanoseconds(folder):
    ends = [datetime.fromisoformat("9999-12-31"), datetime.fromisoformat("0001-01-01 00:00:00.000001")]
    table = pa.table({"at": ends, "fine": pa.array([1_000_000_001, None], pa.timestamp("ns"))})
    pyarrow.parquet.write_table(
        table, folder.put("sales/a.parquet", ""), use_deprecated_int96_timestamps=True, store_schema=False
    )
    folder.configure(columns={"fine": "text"}).run()
    assert folder.rows() == [
        ("9999-12-31 00:00:00+00:00", "1970-01-01T00:00:01.000000001"),
        ("0001-01-01 00:00:00.000001+00:00", None),
    ]


def test_a_page_that_fails_its_checksum_fails_the_file(folder):
    file = folder.put("sales/a.parquet", "")
    options = {"compression": "none", "write_statistics": False, "write_page_checksum": True}
    pyarrow.parquet.write_table(pa.table({"name": ["alpha"]}), file, **options)
    file.write_bytes(file.read_bytes().replace(b"alpha", b"aloha"))
    assert "checksum" in folder.run().error


@pytest.mark.parametrize("path", ["in/sales", "in/sales/**/*.parquet", "in/*/*/*/*.parquet"])
@pytest.mark.parametrize(
    ("log", "inside", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "year=2025/month=1", "a Delta"),
        ("metadata/v1.metadata.json", "data/year=2025", "an Iceberg"),
        (".hoodie/hoodie.properties", "year=2025/month=1", "a Hudi"),
    ],
)
def test_the_folder_of_a_table_format_is_refused(folder, path, log, inside, kind):
    folder.put(f"sales/{log}", "{}")
    folder.put(f"sales/{inside}/a.parquet", parquet(n=[1]))
    assert (f"part of {kind} table" in folder.configure(path=path).run().error, folder.has_table()) == (
        True,
        False,
    )
    assert folder.configure(path=f"in/sales/{inside}/a.parquet").run().counts.inserted == 1


@pytest.mark.parametrize(
    ("settings", "options", "values"),
    [
        ({}, {"full_refresh": True, "force": True}, [1, 2, 3]),
        ({"mode": "replace"}, {}, [1, 2, 3]),
        ({"on_changed_file": "append"}, {}, [1, 2, 1, 2, 3]),
    ],
)
def test_a_folder_that_was_written_anew_is_noticed(project, settings, options, values):
    project.load(parquet(n=[1, 2]), "part-00000-a.parquet", type="parquet", path="in/*.parquet")
    (project.root / "in" / "part-00000-a.parquet").unlink()
    assert "written anew" in project.refusal(parquet(n=[1, 2, 3]), "part-00000-b.parquet")
    project.configure(**settings).run(**options)
    assert (project.run().error, project.values("n")) == (None, values)


def test_parts_that_are_added_and_files_that_are_archived_are_no_rewrite(local):
    local.load(parquet(n=[1]), "day1.parquet", type="parquet", path="in/*.parquet")
    (local.root / "in" / "day1.parquet").unlink()
    for number, name in enumerate(["day2", "part-0", "part-1"], 2):
        local.load(parquet(n=[number]), f"{name}.parquet")
    assert local.values("n") == [1, 2, 3, 4]
