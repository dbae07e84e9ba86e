import io
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet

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
