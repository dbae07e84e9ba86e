"""The part of `erase` that finds a subject among rejects, in the ledger or in the lake."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cache

import polars as pl

from etl_pipeline.conform.cleaning import clean
from etl_pipeline.conform.conformer import Conformer
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.rows import LINE, RAW
from etl_pipeline.operations.erase.subject import Subject

_TEXTS = ("batch_id", "file", "raw", "fields", "sealed", "cause", "history")


class RejectFinder:
    """Its methods take frames of rejects, with `raw`, `fields`, `cause`, `history`, `batch_id` and `file`."""

    def __init__(self, subject: Subject, ledger: Ledger) -> None:
        self._subject, self._ledger = subject, ledger
        self._deliveries = cache(ledger.runs.deliveries)

    def in_ledger(self) -> Iterator[pl.DataFrame]:
        """All the source's rejects, with their `id` and their clear values."""
        past = 0
        while page := self._ledger.erasures.reject_texts(past):
            past = page[-1][0]
            rows = pl.DataFrame(page, {"id": pl.Int64(), **dict.fromkeys(_TEXTS, pl.String())}, orient="row")
            clear = [
                json.loads(self._subject.secret.unseal(each)) if each else None for each in rows["sealed"]
            ]
            unsealed = {
                "raw": [each and each["raw"] for each in clear],
                "fields": [each and each["fields"] and json.dumps(each["fields"]) for each in clear],
            }
            yield rows.with_columns(
                pl.when(pl.col("sealed").fill_null("") == "")
                .then(name)
                .otherwise(pl.Series(texts, dtype=pl.String))
                for name, texts in unsealed.items()
            )

    def add_keys(self, rejects: pl.DataFrame, *, are_masked: bool) -> None:
        values = self._values(rejects, are_masked)
        self._subject.add_keys(values.filter(self._subject.has_value(values)))

    def matches(self, rejects: pl.DataFrame, *, are_masked: bool) -> pl.Series:
        """Which rejects are the subject's.

        The subject also gets their values, for redaction. For a malformed or edited reject it gets the raw
        record too, since only that text identifies the row when it is delivered again.
        """
        subject, raw = self._subject, rejects["raw"]
        is_malformed = rejects["fields"].is_null() | rejects["cause"].str.contains("MALFORMED_ROW")
        # An edit may have put the value in, or taken it out.
        is_edited = rejects["history"].str.contains(f'{subject.column.name} = \\"', literal=True)
        found = subject.matches(self._values(rejects, are_masked)) | subject.is_erased_record(raw)
        found |= (subject.is_in(raw) & (is_malformed | is_edited)) | (
            subject.is_in(rejects["history"]) & is_edited
        )
        if not are_masked:
            subject.add_records(raw.filter(found & is_malformed), are_malformed=True)
            subject.add_records(raw.filter(found & is_edited), are_malformed=False)
        subject.add_texts(self._fields(rejects.filter(found)))
        return found

    def _fields(self, rejects: pl.DataFrame) -> pl.DataFrame:
        names = [each.name for each in self._subject.columns if each.header is not None]
        return rejects["fields"].str.json_decode(pl.Struct(dict.fromkeys(names, pl.String))).struct.unnest()

    def _values(self, rejects: pl.DataFrame, are_masked: bool) -> pl.DataFrame:
        """The searched column and the key, as the table would have them. Each file has its own spellings."""
        subject, source, parts = self._subject, self._subject.source, []
        names = list(dict.fromkeys([subject.column.name, *subject.key]))
        columns = [each for each in subject.columns if each.name in names]
        if any(each.header is None for each in columns):  # A formula may read any of the others.
            columns = list(subject.columns)
        hashed = subject.masked.intersection(names) if are_masked else set()
        for (batch_id, file), rows in rejects.with_row_index(LINE).group_by("batch_id", "file"):
            [delivery] = (each for each in self._deliveries(batch_id) if each.file == file)
            fields = self._fields(rows)
            text = clean(fields.with_columns(rows[LINE], rows["raw"].alias(RAW)), source)
            text = text.with_columns(pl.lit(None, pl.String).alias(name) for name in hashed)
            feeds = tuple(each.name for each in columns if each.name in text and text[each.name].count())
            fed = delivery.model_copy(update={"feeds": feeds})
            typed = Conformer(source, columns, fed, lambda: [text], decimals_are_floats=False).conform(text)  # noqa: B023
            values = typed.rows.select(names).with_columns(
                rows[LINE], *fields.select(hashed & {*fields.columns})
            )
            parts.append(subject.as_stored(values, hashed))
        return pl.concat(parts).sort(LINE).drop(LINE)
