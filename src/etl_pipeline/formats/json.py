"""JSON Lines, which stream, and JSON documents. A nested object is flattened one level."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.formats import json_text
from etl_pipeline.formats.compression import check_unpacked_size
from etl_pipeline.formats.json_document import records_in, refuse_if_it_wraps_records
from etl_pipeline.formats.text import check_lengths, open_text, read_lines, read_top
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Header
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import fold
from etl_pipeline.model.rows import LINE, MALFORMED, PASSED_OVER, RAW, patch

_MAX_CHUNK_CELLS = 4_000_000  # Limits a chunk's memory when each record uses only a few of many keys.


@dataclass(frozen=True)
class JsonReader:
    path: Path
    name: str
    source: Source

    def header(self, expected: Collection[str]) -> Header:
        """Reads the whole file, since any record may bring a new key."""
        check_unpacked_size(self.path, self.name)
        has_value: dict[str, bool] = {}
        for records in self._records():
            last = records
            keys = (
                _split(records, self.source)[1]
                .group_by("key", maintain_order=True)
                .agg(pl.col("value").count() > 0)
            )
            has_value |= {key: filled or has_value.get(key, False) for key, filled in keys.rows()}
            if len(has_value) > limits.MAX_COLUMNS:
                raise BatchError(
                    f"{self.name}: its keys are over the limit of {limits.MAX_COLUMNS:,} columns."
                )
        # "address": null stands for an empty object where other records have address.city.
        objects = {key.rpartition(".")[0] for key in [*has_value, *expected] if "." in key}
        names = tuple(key for key, filled in has_value.items() if filled or key not in objects)
        is_lone_object = (
            not self.source.root_key and last[LINE].to_list() == [1] and self._top().startswith("{")
        )
        if is_lone_object and not self._is_lines():
            refuse_if_it_wraps_records(last[RAW], self.name, set(map(fold, expected)), set(map(fold, names)))
        alike = [name for name, uses in Counter(name.casefold() for name in names).items() if uses > 1]
        warnings = tuple(
            f'{self.name}: "{name}" is written in several letter cases. Each is a column of its own.'
            for name in alike
        )
        return Header(names=names, warnings=warnings)

    def chunks(self, header: Header) -> Iterator[pl.DataFrame]:
        most_rows = _MAX_CHUNK_CELLS // max(len(header.names), 1)
        for block in self._records():
            for start in range(0, max(block.height, 1), most_rows):
                records, values = _split(block.slice(start, most_rows), self.source, header.quoted)
                by_key = values.partition_by("key", as_dict=True)
                columns = {}
                for position, key in enumerate(header.names):
                    column = pl.repeat(None, records.height, dtype=pl.String, eager=True)
                    found = by_key.get((key,))
                    columns[str(position)] = (
                        column if found is None else column.scatter(found["row"], found["value"])
                    )
                yield records.with_columns(**columns)

    def _records(self) -> Iterator[pl.DataFrame]:
        """Frames of LINE and RAW. In a document, LINE is the record's number.

        A subclass may add PASSED_OVER and MALFORMED, for what it has found to be no record.
        """
        line = 1
        for texts in self._lines() if self._is_lines() else self._document():
            records = pl.DataFrame({RAW: texts.str.strip_chars()}).with_columns(
                pl.int_range(line, line + len(texts), dtype=pl.Int64).alias(LINE)
            )
            line += len(texts)
            check_lengths(records, self.name)
            yield records

    def _top(self) -> str:
        return read_top(self.path, self.name, self.source.encoding).lstrip()

    def _is_lines(self) -> bool:
        if not (top := self._top()):
            raise BatchError(f"{self.name}: the file is empty.")
        if self.source.root_key or top.startswith("["):
            return False
        if {".jsonl", ".ndjson"} & set(Path(self.name.lower()).suffixes):
            return True
        with open_text(self.path, self.name, self.source.encoding) as file:
            top = read_lines(file, 1) + read_lines(file, 2**16)
        first, *others = [
            line.rstrip() for line in re.split(r"[\r\n]", top.removeprefix("\ufeff")) if line.strip()
        ] or [""]
        # A pretty-printed document ends its first line with an open bracket.
        return (
            bool(others)
            and not first.endswith(("[", "{"))
            and any(re.fullmatch(r"\{.*\}", line) for line in [first.strip(), *others])
        )

    def _lines(self) -> Iterator[pl.Series]:
        with open_text(self.path, self.name, self.source.encoding) as file:
            text = read_lines(file, limits.CHUNK_BYTES // 2).removeprefix("\ufeff")
            while text:
                lines = text.replace("\r\n", "\n").replace("\r", "\n")
                yield pl.Series([lines]).str.split("\n", inclusive=True).explode(empty_as_null=False)
                text = read_lines(file, limits.CHUNK_BYTES // 2)

    def _document(self) -> Iterator[pl.Series]:
        check_unpacked_size(
            self.path, self.name, limits.MAX_JSON_DOCUMENT_BYTES, "Send it as JSON Lines, which stream."
        )
        with open_text(self.path, self.name, self.source.encoding) as file:
            records = records_in(file.read().removeprefix("\ufeff"), self.name, self.source.root_key)
        step = max(1, limits.CHUNK_BYTES // 2 * len(records) // max(int(records.str.len_bytes().sum()), 1))
        for start in range(0, max(len(records), 1), step):
            yield records.slice(start, step)


def split_object(text: str, header: Header, source: Source) -> dict[str, str | None]:
    """The values of one record that a person typed, by key. Raises `BatchError` if it is malformed."""
    records, values = _split(pl.DataFrame({RAW: [text.strip()]}), source, header.quoted)
    if fault := records[MALFORMED].item() or (records[PASSED_OVER].item() and "is empty"):
        raise BatchError(f"the record {fault}.")
    return dict(values.select("key", "value").rows())


def _split(
    records: pl.DataFrame, source: Source, quoted: Collection[str] = ()
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The records with their faults, and a `row`, `key` and `value` for each value of the valid ones."""
    passed_over = records.select(
        pl.when(pl.col(RAW) == "")
        .then(pl.lit("blank"))
        .otherwise(PASSED_OVER if PASSED_OVER in records else None)
    ).to_series()
    is_blank, faults = passed_over.is_not_null(), json_text.fault_of(records[RAW])
    faults = (faults.fill_null(records[MALFORMED]) if MALFORMED in records else faults).set(is_blank, None)
    valid = records.select(value=RAW).with_row_index("row").filter(faults.is_null() & ~is_blank)
    top = json_text.members(valid).with_row_index("order")
    children = set(map(fold, source.child_members))

    # A column that is declared as json keeps its objects whole, and the quotes around its strings.
    as_json = {*source.json_headers, *quoted}

    def is_in(keys: pl.Series, folded: set[str]) -> pl.Series:
        return keys.is_in([key for key in keys.unique() if fold(key) in folded] if folded else [])

    top = top.filter(~is_in(top["key"], children)) if children else top
    opens = top["value"].str.starts_with("{") & ~is_in(top["key"], source.unflattened_headers)
    inner = json_text.nested_members(top.filter(opens))
    inner = inner.filter(~is_in(inner["key"], children)) if children else inner
    values = pl.concat([top.filter(~opens), inner]).sort("order", maintain_order=True)

    written = values["value"].set(values["value"] == "null", None)
    if commas := [key for key in values["key"].unique() if source.has_decimal_comma(key)]:
        written = written.str.replace(r"^(-?[0-9]+)\.", "$1,").zip_with(values["key"].is_in(commas), written)
    values = values.with_columns(
        value=written.zip_with(is_in(values["key"], as_json), json_text.unquote(written))
    )
    repeats = values.filter(pl.struct("row", "key").is_duplicated()).unique("row", keep="first").sort("row")
    has_repeat = pl.int_range(records.height, dtype=pl.UInt32, eager=True).is_in(repeats["row"].implode())
    faults = patch(faults, has_repeat, 'has the key "' + repeats["key"] + '" twice')
    marks = [faults.alias(MALFORMED), passed_over.alias(PASSED_OVER)]
    return records.with_columns(marks), values
