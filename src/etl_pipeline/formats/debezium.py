"""Debezium's change events. Each becomes its row's record, with its operation and its place in the log."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from etl_pipeline.config import ColumnSettings, ColumnType, Source
from etl_pipeline.config.envelope import EVENT_OP, EVENT_POSITION
from etl_pipeline.config.fields import EPOCH_FORMATS
from etl_pipeline.formats import json_text
from etl_pipeline.formats.debezium_events import log_positions, row_members, source_fields, split_events
from etl_pipeline.formats.debezium_values import BASE64, SCALED, Encoding, type_and_encoding
from etl_pipeline.formats.json import JsonReader
from etl_pipeline.model.batches import Header
from etl_pipeline.model.errors import BatchError, listed
from etl_pipeline.model.names import fold
from etl_pipeline.model.rows import LINE, MALFORMED, PASSED_OVER, RAW

_ROW_OPS = ["c", "u", "d", "r"]

_NUMBER = r'^"?[-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?"?$'


@dataclass(frozen=True)
class DebeziumReader(JsonReader):
    #: Each key's column type, from the schemas read so far.
    _types: dict[str, ColumnType | None] = field(default_factory=dict)

    def header(self, expected: Collection[str]) -> Header:
        header = super().header(expected)
        if not header.names:  # It holds nothing but tombstones.
            return header
        warning = (
            f"{self.name}: its events have no schema, so a date, a time or a decimal loads as Debezium "
            "encodes it, unless columns gives its type."
        )
        is_undeclared = not self._types and all(
            each.header in (EVENT_OP, EVENT_POSITION) for each in self.source.columns.values()
        )
        return header.model_copy(
            update={
                "types": tuple(map(self._types.get, header.names)) if self._types else (),
                "warnings": header.warnings + (warning,) * is_undeclared,
            }
        )

    def _is_lines(self) -> bool:
        return self._top().startswith("null") or super()._is_lines()

    def _records(self) -> Iterator[pl.DataFrame]:
        guessed, tables, last = self._guess_encodings(), set[str](), None
        for block in super()._records():
            events = split_events(block)
            changes = events.filter(pl.col("op").is_in(_ROW_OPS), pl.col("image").str.starts_with("{"))
            places = source_fields(changes)
            names = places.drop_nulls("table").select(
                pl.concat_str("schema", "table", separator=".", ignore_nulls=True)
            )
            tables.update(names.to_series().unique())
            self._refuse_unloadable(events, tables)
            # An incremental snapshot's read has no place of its own. It belongs after the event before it.
            positions = log_positions(places.with_columns(changes["op"])).forward_fill()
            positions = positions.fill_null(last) if last else positions.backward_fill()
            last = positions[-1] if len(positions) else last
            milliseconds = places["ts_ms"].fill_null(changes["ts_ms"]).str.extract("[0-9]+", 0)
            times = "0-" + milliseconds.fill_null("").str.zfill(15)
            own = (
                f'"{EVENT_OP}":"'
                + changes["op"]
                + f'","{EVENT_POSITION}":"'
                + positions.fill_null(times)
                + '"}'
            )
            rows = "{" + self._members(changes, guessed) + own
            is_tombstone = pl.col(RAW).eq("null") | pl.col("payload").eq_missing("null")
            yield events.join(
                changes.select(LINE, rows.alias("row")), LINE, "left", maintain_order="left"
            ).select(
                LINE,
                pl.coalesce("row", RAW).alias(RAW),
                pl.when(is_tombstone)
                .then(pl.lit("tombstone"))
                .when(pl.col("op") == "m")
                .then(pl.lit("message"))
                .alias(PASSED_OVER),
                pl.when(pl.col("row").is_null())
                .then(pl.lit("is no change event: it needs op, and before or after"))
                .alias(MALFORMED),
            )

    def _refuse_unloadable(self, events: pl.DataFrame, tables: Collection[str]) -> None:
        if len(tables) > 1:
            raise BatchError(
                f"{self.name} has the events of several tables: {listed(sorted(tables))}. "
                "Write each topic to files of its own."
            )
        for line in events.filter(op="t")[LINE].head(1):
            raise BatchError(
                f"{self.name}, line {line}: the table was truncated, and that event does not say which rows "
                "to delete. Move the earlier files out of the source's path. Remove this file's lines up to "
                "and including this one, or the whole file if no line follows. Then run with --force."
            )

    def _members(self, changes: pl.DataFrame, guessed: dict[str, Encoding]) -> pl.Series:
        """Each event's row as JSON members with decoded values, and a comma after each: `"id":1,"a":"b",`."""
        schemas = changes["schema"].fill_null("null")
        numbers = {text: number for number, text in enumerate(schemas.unique(maintain_order=True))}
        members = row_members(
            changes.with_columns(schema=schemas.replace_strict(numbers, return_dtype=pl.Int64))
        )
        encoded: dict[Encoding, list[pl.Expr]] = defaultdict(list)
        for text, number in numbers.items():
            for key, encoding in (self._read_schema(text) if text != "null" else guessed).items():
                # A stated format reads the number itself.
                if self._declared(key).format not in EPOCH_FORMATS:
                    encoded[encoding].append((pl.col("schema") == number) & (pl.col("key") == key))
        values = members["value"].clone()
        encoded[Encoding("decimal")].append(pl.col("value").str.contains(SCALED))
        for encoding, tests in encoded.items():
            if len(at := members.select(pl.any_horizontal(tests)).to_series().arg_true()):
                values = values.scatter(at, encoding.decode(members["value"].gather(at)))
        # Debezium sends a JSON column as a string, and a column that is declared as json keeps its quotes.
        as_json = [key for key in members["key"].unique() if fold(key) in self.source.json_headers]
        inner = json_text.unquote(values.set(~members["key"].is_in(as_json), None))
        values = inner.zip_with(inner.str.json_path_match("$").is_not_null(), values)
        named = members.select(json_text.encode(pl.col("key"))).to_series()
        joined = (
            members.select(LINE, text=named + ":" + values + ",")
            .group_by(LINE)
            .agg(pl.col("text").str.join())
        )
        return changes.join(joined, LINE, "left", maintain_order="left")["text"].fill_null("")

    def _read_schema(self, text: str) -> dict[str, Encoding]:
        try:
            images = (each for each in json.loads(text)["fields"] if each["field"] in ("before", "after"))
            fields = {each["field"]: type_and_encoding(each) for image in images for each in image["fields"]}
        except (KeyError, TypeError, ValueError, AttributeError):
            raise BatchError(
                f"{self.name}: an event's schema is not in Kafka Connect's format. "
                "Write the events with its JsonConverter."
            ) from None
        self._types.update({key: kind for key, (kind, _) in fields.items()})
        return {key: encoding for key, (_, encoding) in fields.items() if encoding}

    def _declared(self, key: str) -> ColumnSettings:
        alike = (each for each in self.source.columns.values() if fold(each.header or "") == fold(key))
        return next(alike, ColumnSettings())

    def _guess_encodings(self) -> dict[str, Encoding]:
        """Choose encodings for events with no schema, from each column's declared type and its values."""
        kinds = {fold(each.header or ""): each.type for each in self.source.columns.values() if each.type}
        wanted = {name for name, kind in kinds.items() if kind.is_time or kind.kind == "decimal"}
        seen, value = [], pl.col("value")
        count = value.cast(pl.Float64, strict=False).abs()
        for block in super()._records() if wanted else ():
            bare = split_events(block).filter(
                pl.col("schema").fill_null("null") == "null", pl.col("image").str.starts_with("{")
            )
            values = row_members(bare).filter(value != "null")
            seen.append(
                values.filter(
                    pl.col("key").is_in([key for key in values["key"].unique() if fold(key) in wanted])
                )
                .group_by("key")
                .agg(
                    greatest=count.max(),
                    least_unit=_unit(count).min(),
                    most_unit=_unit(count).max(),
                    has_bytes=(value.str.contains(BASE64) & ~value.str.contains(_NUMBER)).any(),
                    has_digits=(value.str.contains(_NUMBER) & ~value.str.contains(BASE64)).any(),
                )
            )
        if not seen:
            return {}
        found, unit = {}, _unit(pl.col("greatest")).max()
        summary = (
            pl.concat(seen)
            .group_by("key")
            .agg(
                pl.col("greatest", "has_bytes", "has_digits").max(),
                unit=pl.when((pl.min("least_unit") == unit) & (pl.max("most_unit") == unit)).then(unit),
            )
        )
        for key, greatest, has_bytes, has_digits, digits in summary.rows():
            kind = kinds[fold(key)]
            # "1234" is a number, and base64 too. Written out, a decimal with a scale would have its point.
            if kind.kind == "decimal" and not has_digits and (has_bytes or kind.scale):
                found[key] = Encoding("decimal", kind.scale)
            elif kind.is_time and greatest is not None and not self._declared(key).format:
                if kind.kind != "date" and greatest and not digits:
                    raise BatchError(
                        f"{self.name}: with no schema, the numbers in {key} may count milliseconds or "
                        f"microseconds. Set columns.{self.source.refer(key)}.format to epoch_milliseconds or "
                        "epoch_microseconds."
                    )
                found[key] = Encoding("date") if kind.kind == "date" else Encoding("timestamp", digits or 3)
        return found


def record_of(event: str, source: Source) -> str:
    """The record that one event stands for. Any other text stays as it is."""

    class OneEventReader(DebeziumReader):
        def _is_lines(self) -> bool:
            return True

        def _lines(self) -> Iterator[pl.Series]:
            yield pl.Series([event])

    return str(next(OneEventReader(Path(), "the event", source)._records())[RAW].item())


def _unit(count: pl.Expr) -> pl.Expr:
    """Whether an epoch number counts milliseconds (3), microseconds (6) or nanoseconds (9). Null if unclear.

    A unit fits if it gives a time from 1973 to 2286, or the last day of 9999, which often means "no end".
    """
    spans = [(253_402_128_000, 253_402_387_200), (10**8, 10**10)]
    return pl.coalesce(
        pl.when((count / 10**digits).is_between(*span)).then(digits) for span in spans for digits in (3, 6, 9)
    )
