"""Debezium's marker for a value that an update left as it was. `write.unavailable` puts the value back."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.model.batches import Column
from etl_pipeline.model.rows import UNAVAILABLE

_MARKER = UNAVAILABLE["text"]
# As text, as bytes, and as the only element of an array.
_SPELLINGS = [
    form.format(text)
    for text in (_MARKER, b64encode(_MARKER.encode()).decode())
    for form in ("{}", '"{}"', '["{}"]')
]
# An array of numbers has one for each of its bytes.
_SPELLINGS += [f"[{comma.join(map(str, _MARKER.encode()))}]" for comma in (",", ", ")]


def with_plain_markers(
    text: pl.DataFrame, source: Source, columns: Sequence[Column]
) -> tuple[pl.DataFrame, list[pl.Series]]:
    """Rewrite each marker to one spelling. Also returns, for each column that has any, a mask of its rows."""
    found = []
    for column in columns if source.key and not source.member else ():
        if column.type.kind not in UNAVAILABLE or column.name not in text or column.name in source.key:
            continue
        values = text[column.name]
        if (values.str.len_bytes() >= len(_MARKER)).any() and (
            is_marker := values.is_in(_SPELLINGS).fill_null(False)
        ).any():
            text = text.with_columns(values.set(is_marker, UNAVAILABLE[column.type.kind]))
            found.append(is_marker)
    return text, found
