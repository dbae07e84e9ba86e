"""The rows that a function of the user's gives: dicts, frames, or a dlt resource."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from etl_pipeline.config.code import import_code, running_code
from etl_pipeline.formats.arrow import as_text, flatten, type_of
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import fold
from etl_pipeline.sources.json_lines import LinesWriter, writing_lines
from etl_pipeline.sources.reading import Reading

_ROWS_AT_ONCE = 20_000


def fetch(reading: Reading, file: Path) -> tuple[int, list[str]]:
    with writing_lines(file) as lines, closing(_encoded(reading, lines)) as items:
        for item in items:
            if isinstance(item, bytes):
                lines.write(item, 1)
            else:
                _write_table(lines, item, reading)
            if reading.is_trial and lines.count >= 100:
                break
    return lines.count, []


def _encoded(reading: Reading, lines: LinesWriter) -> Generator[bytes | pa.Table]:
    source, name = reading.source, str(reading.source.call)
    function = import_code(name, source.root)
    with running_code(name, shows_messages=not source.is_sealed):
        returned = function(reading.window)
        if len(resources := getattr(returned, "selected_resources", ())) > 1:
            raise TypeError(
                f"a source is one table, so return one of these dlt resources: {', '.join(resources)}"
            )
        for item in _items(returned, depth=2):
            yield lines.encode(item) if isinstance(item, Mapping) else item


def _items(given: Any, depth: int) -> Iterator[Mapping[str, Any] | pa.Table]:
    """Records and tables. The function may give them one by one, or a page at a time."""
    pandas = sys.modules.get("pandas")
    if isinstance(given, Mapping):
        yield given
    elif isinstance(given, pl.DataFrame | pl.LazyFrame):
        yield given.lazy().collect().to_arrow()
    elif isinstance(given, pa.Table | pa.RecordBatch):
        yield pa.table(given)
    elif pandas and isinstance(given, pandas.DataFrame):  # An index with a name is data.
        yield pa.Table.from_pandas(given, preserve_index=any(given.index.names))
    elif depth and isinstance(given, Iterable) and not isinstance(given, str | bytes):
        for each in given:
            yield from _items(each, depth - 1)
    else:
        raise TypeError(f"it must give dicts or frames, and gave {type(given).__name__}")


def _write_table(lines: LinesWriter, table: pa.Table, reading: Reading) -> None:
    source = reading.source
    if len(set(table.column_names)) < table.num_columns:
        raise BatchError(f"{source.label}: two columns of a frame have the same name. Rename one.")
    whole = {fold(name) for name in source.child_members} | source.unflattened_headers
    for start in range(0, table.num_rows, _ROWS_AT_ONCE):
        columns = flatten(table.slice(start, _ROWS_AT_ONCE), source.label, whole)
        for column in (each for each in columns if each.dtype != pl.Null):
            lines.note_type(column.name, type_of(column.dtype))
        frame = pl.DataFrame([each if each.dtype.is_nested() else as_text(each, source) for each in columns])
        text = frame.write_ndjson().encode()
        # Polars writes an infinity or a NaN inside a list as null.
        floats = [each for each in frame if each.dtype.is_nested() and "Float" in str(each.dtype)]
        if floats and "null" in pl.DataFrame(floats).write_ndjson():
            text = b"".join(lines.encode(row) for row in frame.iter_rows(named=True))
        lines.write(text, frame.height)
