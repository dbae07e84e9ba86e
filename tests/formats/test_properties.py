"""Any table comes back as it was written, and damage never loses a row unseen."""

import csv
import io
import json
import re

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from etl_pipeline.model import limits

NAMES = ["id", "a", "b"]
COLUMNS = dict.fromkeys(NAMES, "text")
quick = settings(max_examples=40, phases=[Phase.generate])

characters = st.sampled_from(list(',;|\t"\r\n \\{}[]:\ufeff\u2028')) | st.characters(
    exclude_characters="\0", codec="utf-8"
)
values = st.none() | st.text(characters, min_size=1, max_size=8)
tables = st.lists(st.tuples(values, values), min_size=1, max_size=8).map(
    lambda rows: [(f"row{number}x", *row) for number, row in enumerate(rows)]
)
chunk_sizes = st.sampled_from([2, 40, 2**20])


def height(text):
    return len(re.findall(r"\r\n|\r|\n", text))


def as_csv(row, delimiter=",", end="\n"):
    """Quoted where Python's writer would quote, and where padding is to be kept."""
    text = io.StringIO()
    is_padded = any(value and value != value.strip(" \t") for value in row)
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL if is_padded else csv.QUOTE_MINIMAL).writerow(
        row
    )
    return text.getvalue().removesuffix("\r\n") + end


@quick
@given(
    table=tables,
    delimiter=st.sampled_from(",;\t|"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    size=chunk_sizes,
)
def test_csv_comes_back_value_for_value_with_its_lines(new_project, monkeypatch, table, delimiter, end, size):
    monkeypatch.setattr(limits, "CHUNK_BYTES", size)
    text, expected = as_csv(NAMES, delimiter, end), []
    for row in table:
        expected.append((*row, height(text) + 1))
        text += as_csv(row, delimiter, end)
    project = new_project()
    project.load(text, columns=COLUMNS)
    assert project.rows("id, a, b, _source_line") == expected


@quick
@given(table=tables, escape=st.booleans(), gaps=st.integers(1, 2), size=chunk_sizes)
def test_json_lines_come_back_value_for_value_with_their_lines(
    new_project, monkeypatch, table, escape, gaps, size
):
    monkeypatch.setattr(limits, "CHUNK_BYTES", size)
    text = "".join(
        json.dumps(dict(zip(NAMES, row, strict=True)), ensure_ascii=escape) + "\n" * gaps for row in table
    )
    project = new_project()
    project.load(text, type="json", path="in/*.jsonl", columns=COLUMNS)
    assert project.rows("id, a, b, _source_line") == [
        (*row, 1 + number * gaps) for number, row in enumerate(table)
    ]


@settings(quick, max_examples=80)
@given(table=tables, kind=st.sampled_from(["csv", "json"]), size=chunk_sizes, data=st.data())
def test_damage_never_loses_a_row_unseen(new_project, monkeypatch, table, kind, size, data):
    monkeypatch.setattr(limits, "CHUNK_BYTES", size)
    head = as_csv(NAMES) if kind == "csv" else ""
    body = "".join(
        as_csv(row) if kind == "csv" else json.dumps(dict(zip(NAMES, row, strict=True))) + "\n"
        for row in table
    )
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(body)))
        body = (
            body[:at]
            + data.draw(st.sampled_from(['"', ",", "\n", "}", "\0", ""]))
            + body[at + data.draw(st.integers(0, 2)) :]
        )

    project = new_project()
    result = project.try_load(
        head + body, type=kind, path=f"in/*.{'csv' if kind == 'csv' else 'jsonl'}", columns=COLUMNS
    )
    if result.error:
        assert "unexpected" not in result.error
        assert not project.has_table()
        return
    kept = repr([project.rows(), [reject["raw"] for reject in project.rejects()]])
    assert [marker for marker in re.findall(r"row\dx", body) if marker not in kept] == []
    assert result.counts.read == len(project.rows()) + len(project.rejects())
