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
TRIMMED = "_tidy"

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
        self.trimmed_record = f"{value}(?:{d}{value})*{_EOL}"
        self.open_record = f"(?:{field}{d})*[{space}]*{opened}" if quote else None
        self.padded_value = f"{d}[{space}]*({value})[{space}]*"
        # Old systems end a file with Ctrl-Z.
        self.blank = rf"^(?:[\s{d}]|{q}{q})*\x1a?$" if quote else rf"^[\s{d}]*\x1a?$"

    def cells(self, trimmed_record: str) -> list[str]:
        """Split one record into its values. This is only used on the sample at the top of a file."""
        values: list[str] = re.findall(self.padded_value, self.delimiter + trimmed_record)
        if not (quote := self.quote):
            return values
        return [value[1:-1].replace(quote * 2, quote) if value[:1] == quote else value for value in values]


def read_records(file: TextIO, name: str, grammar: Grammar, size: int) -> Iterator[pl.DataFrame]:
    """Frames of LINE, RAW and TRIMMED. A line whose quote is never closed is a record by itself."""
    line, unfinished_text = 1, ""
    text = read_lines(file, size).removeprefix("\ufeff")
    while text or unfinished_text:
        records, unfinished_text = _split(unfinished_text + text, grammar, last=not text)
        line_counts = records[RAW].str.count_matches(_EOL).cast(pl.Int64)
        records = records.with_columns(
            (line_counts.cum_sum() - line_counts + line).alias(LINE), pl.col(RAW).str.strip_chars_end("\r\n")
        )
        line += int(line_counts.sum())
        check_lengths(records, name)
        if len(unfinished_text) > limits.MAX_RECORD_CHARS:
            raise too_long(name, line, "Is a quote left open there?")
        if records.height:
            yield records
        text = read_lines(file, max(size, len(unfinished_text)))


def _split(text: str, grammar: Grammar, *, last: bool) -> tuple[pl.DataFrame, str]:
    """The records of `text`, and the start of one whose closing quote may be in the text to come."""
    lines = split_lines(text)
    if text.endswith("\n") and lines.str.contains(f"^{grammar.trimmed_record}$").all():
        return pl.DataFrame({RAW: lines, TRIMMED: lines}), ""

    blocks = _split_runaway_quotes(text, grammar)
    unfinished = [rf"{grammar.open_record}\z"] if grammar.open_record and not last else []
    closed = blocks.head(-1).str.extract_all(f"{grammar.record}|{_ANY_LINE}")
    final = blocks.tail(1).str.extract_all("|".join([grammar.record, *unfinished, _ANY_LINE]))
    raw = pl.concat([closed, final]).explode(empty_as_null=False)
    unfinished_text = ""
    if unfinished and raw.tail(1).str.contains(f"^{unfinished[0]}").item():
        raw, unfinished_text = raw.head(-1), raw[-1]

    needs_trim = ~raw.str.contains(f"^{grammar.trimmed_record}$")
    untrimmed = raw.filter(needs_trim)
    kept = grammar.delimiter.replace("$", "$$") + "${1}"
    unpadded = (grammar.delimiter + untrimmed).str.replace_all(grammar.padded_value, kept).str.slice(1)
    trimmed = patch(raw, needs_trim, unpadded.set(~untrimmed.str.contains(f"^{grammar.record}$"), None))
    return pl.DataFrame({RAW: raw, TRIMMED: trimmed}), unfinished_text


def _split_runaway_quotes(text: str, grammar: Grammar) -> pl.Series:
    """Split the text so that lines like `a","b` cannot make the record regex take quadratic time.

    Such a line can open a quoted field or add a field to an open record. A run of more than MAX_COLUMNS of
    them cannot be one record, yet the regex would scan to its end from each line. So cut after each.
    """
    block = pl.Series(RAW, [text])
    if not grammar.quote or text.count(grammar.quote) <= limits.MAX_COLUMNS:
        return block
    lines, ends_open = (
        block.str.extract_all(_ANY_LINE).explode(empty_as_null=False),
        rf"^{grammar.open_record}\z",
    )
    if (opens := lines.str.contains(ends_open)).sum() <= limits.MAX_COLUMNS:
        return block
    stays_open = (grammar.quote + lines).str.contains(ends_open)
    marked = pl.DataFrame({RAW: lines, "adds": opens & stays_open, "record": (~stays_open).cum_sum()})
    is_cut = pl.col("adds") & (pl.col("adds").sum().over("record") > limits.MAX_COLUMNS)
    pieces = marked.group_by(piece=is_cut.cum_sum() - is_cut, maintain_order=True)
    return pieces.agg(pl.col(RAW).str.join(""))[RAW]


def split_lines(text: str) -> pl.Series:
    """The lines that end in LF, including it. Zero-copy, and five times as fast as `str.split`."""
    data = text.encode()
    borders = np.concatenate([[0], np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1])
    return pl.Series(
        RAW, pa.LargeStringArray.from_buffers(len(borders) - 1, pa.py_buffer(borders), pa.py_buffer(data))
    )


def _literal(characters: str) -> str:
    return "".join(f"\\x{ord(character):02x}" for character in characters)
