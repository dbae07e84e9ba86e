"""Delimited text cut into records, each with its physical line and its exact text.

CSV parsers give neither, and let an unclosed quote swallow the rows after it. So the borders of
records are found here, with a strict grammar, and only well-formed records reach the parser.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np
import polars as pl
import pyarrow as pa

from etl_pipeline.formats.text import check_lengths, read_lines, too_long
from etl_pipeline.model import limits
from etl_pipeline.model.rows import LINE, RAW, patch

#: The record with no padding around its fields; null where its quotes do not pair up.
TIDY = "_tidy"

_EOL = r"(?:\r\n|\n|\r)"
_ANY_LINE = rf"[^\r\n]*{_EOL}"


class Grammar:
    """Regular expressions for one delimiter and quote, which Polars and `re` both understand."""

    def __init__(self, delimiter: str, quote: str | None) -> None:
        self.delimiter, self.quote = delimiter, quote
        d, q = _literal(delimiter), _literal(quote or "")
        space = _literal(" \t".replace(delimiter, ""))
        opened = f"{q}[^{q}]*(?:{q}{q}[^{q}]*)*"
        bare = rf"[^{space}{q}{d}\r\n](?:[^{d}\r\n]*[^{space}{d}\r\n])?"
        value = f"(?:{opened}{q}|{bare})?" if quote else f"(?:{bare})?"
        field = f"[{space}]*{value}[{space}]*"

        self.record = f"{field}(?:{d}{field})*{_EOL}"
        self.tidy_record = f"{value}(?:{d}{value})*{_EOL}"
        self.open_record = f"(?:{field}{d})*[{space}]*{opened}" if quote else None
        self.padded_value = f"{d}[{space}]*({value})[{space}]*"
        self.blank = rf"^(?:[\s{d}]|{q}{q})*$" if quote else rf"^[\s{d}]*$"

    def cells(self, tidy_record: str) -> list[str]:
        """One record's values, for looking at the top of a file."""
        values: list[str] = re.findall(self.padded_value, self.delimiter + tidy_record)
        if not (quote := self.quote):
            return values
        return [value[1:-1].replace(quote * 2, quote) if value[:1] == quote else value for value in values]


def read_records(file: TextIO, name: str, grammar: Grammar, size: int) -> Iterator[pl.DataFrame]:
    """Frames of LINE, RAW and TIDY. A line that opens a quote in vain is a record by itself."""
    line, held = 1, ""
    text = read_lines(file, size).removeprefix("\ufeff")
    while text or held:
        records, held = _split(held + text, grammar, last=not text)
        heights = records[RAW].str.count_matches(_EOL).cast(pl.Int64)
        records = records.with_columns(
            (heights.cum_sum() - heights + line).alias(LINE), pl.col(RAW).str.strip_chars_end("\r\n")
        )
        line += int(heights.sum())
        check_lengths(records, name)
        if len(held) > limits.MAX_RECORD_CHARS:
            raise too_long(name, line, "Is a quote left open there?")
        if records.height:
            yield records
        text = read_lines(file, max(size, len(held)))


def _split(text: str, grammar: Grammar, *, last: bool) -> tuple[pl.DataFrame, str]:
    """The records of `text`, and the start of one whose closing quote may be in the text to come."""
    lines = _lines(text)
    if text.endswith("\n") and lines.str.contains(f"^{grammar.tidy_record}$").all():
        return pl.DataFrame({RAW: lines, TIDY: lines}), ""

    blocks = _cut_endless_records(text, grammar)
    unfinished = [rf"{grammar.open_record}\z"] if grammar.open_record and not last else []
    closed = blocks.head(-1).str.extract_all(f"{grammar.record}|{_ANY_LINE}")
    final = blocks.tail(1).str.extract_all("|".join([grammar.record, *unfinished, _ANY_LINE]))
    raw = pl.concat([closed, final]).explode()
    held = ""
    if unfinished and raw.tail(1).str.contains(f"^{unfinished[0]}").item():
        raw, held = raw.head(-1), raw[-1]

    untidy = ~raw.str.contains(f"^{grammar.tidy_record}$")
    odd = raw.filter(untidy)
    kept = grammar.delimiter.replace("$", "$$") + "${1}"
    unpadded = (grammar.delimiter + odd).str.replace_all(grammar.padded_value, kept).str.slice(1)
    tidy = patch(raw, untidy, unpadded.set(~odd.str.contains(f"^{grammar.record}$"), None))
    return pl.DataFrame({RAW: raw, TIDY: tidy}), held


def _cut_endless_records(text: str, grammar: Grammar) -> pl.Series:
    """A line like `a","b` may open a record, or add a field to an open one.

    More of them than a row has fields are no record, and a search from each would read all the rest. So the
    text is cut after each.
    """
    block = pl.Series(RAW, [text])
    if not grammar.quote or text.count(grammar.quote) <= limits.MAX_COLUMNS:
        return block
    lines, ends_open = block.str.extract_all(_ANY_LINE).explode(), rf"^{grammar.open_record}\z"
    if (opens := lines.str.contains(ends_open)).sum() <= limits.MAX_COLUMNS:
        return block
    stays_open = (grammar.quote + lines).str.contains(ends_open)
    marked = pl.DataFrame({RAW: lines, "adds": opens & stays_open, "record": (~stays_open).cum_sum()})
    is_cut = pl.col("adds") & (pl.col("adds").sum().over("record") > limits.MAX_COLUMNS)
    pieces = marked.group_by(piece=is_cut.cum_sum() - is_cut, maintain_order=True)
    return pieces.agg(pl.col(RAW).str.join(""))[RAW]


def _lines(text: str) -> pl.Series:
    """Those that end in LF, with it. This copies nothing, and takes a fifth of the time of `str.split`."""
    data = text.encode()
    borders = np.concatenate([[0], np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1])
    return pl.Series(
        RAW, pa.LargeStringArray.from_buffers(len(borders) - 1, pa.py_buffer(borders), pa.py_buffer(data))
    )


def _literal(characters: str) -> str:
    return "".join(f"\\x{ord(character):02x}" for character in characters)
