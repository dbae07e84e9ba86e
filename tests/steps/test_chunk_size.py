from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from etl_pipeline.model import limits
from tests.steps.test_spooled import prepare, start

SETTINGS = {
    "columns": {"id": "integer", "n": "integer", "price": "decimal(18,2)", "note": "text"},
    "expect": [
        {"type": "expect_column_values_to_be_between", "column": "n", "min_value": 1, "mostly": 0.7},
        {
            "type": "expect_column_pair_values_a_to_be_greater_than_b",
            "column_A": "price",
            "column_B": "n",
            "severity": "warning",
        },
        {"type": "expect_column_values_to_be_unique", "column": "note"},
        {"type": "expect_column_values_to_be_increasing", "column": "n", "severity": "warning"},
        {
            "type": "expect_column_sum_to_be_between",
            "column": "price",
            "max_value": 20,
            "severity": "warning",
        },
    ],
}

rows = st.tuples(
    st.sampled_from(["1", "2", "3", "4", "5", "6", ""]),
    st.sampled_from(["0", "1", "2", "3.0", "", "x"]),
    st.sampled_from(["5", "2.50", "0.10", "7.25", "3.5", '"1,5"', "1.005", ""]),
    st.sampled_from(["a", "b", "c", " d ", '"two\nlines"', '"q""q"', '"open', "\ufeffé", ""]),
    st.sampled_from(["1", "2.5", "2025-01-01", ""]),
).map(",".join)
lines = st.lists(st.one_of(rows, rows, rows, st.sampled_from(["", "1,2", ",,,,"])), min_size=3, max_size=12)


@settings(max_examples=12, phases=[Phase.generate])  # Shrinking would take many minutes.
@given(
    lines=lines,
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    size=st.integers(1, 60),
    mode=st.sampled_from(
        [{}, {"key": "id"}, {"key": "id", "order_by": "n"}, {"key": "id", "mode": "insert"}]
    ),
)
def test_chunks_and_parts_change_no_result(new_project, database, monkeypatch, lines, end, size, mode):
    def outcome(chunk_bytes, is_split=False):
        monkeypatch.setattr(limits, "CHUNK_BYTES", chunk_bytes)
        monkeypatch.setattr(limits, "SHARD_BYTES", 11)
        monkeypatch.setattr(limits, "MAX_PARTS", 3)
        project = new_project(database).configure(**SETTINGS, **mode)
        project.put("1.csv", end.join(["id,n,price,note,free", *lines]))
        [batch] = (prepare(start(project)).load() if is_split else project.run()).batches
        if batch.error:
            assert "decimal_mark" in batch.error
            return batch.error
        table = project.rows("id, n, price, note, free, _source_line, _row_hash")
        # One is when the file was written, and the other may or may not list a column that is plain.
        findings = batch.findings.model_dump(exclude={"newest", "spellings"})
        return batch.counts, findings, table, project.types(), project.rejects()

    assert outcome(size) == outcome(size, is_split=True) == outcome(2**20)
