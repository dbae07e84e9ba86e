"""Drafting a source and a starter suite from a sample file."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import polars as pl

from etl_pipeline.conform.guesses import Guess, guess_column, guess_keys
from etl_pipeline.conform.headers import name_header
from etl_pipeline.conform.inference import profile_columns
from etl_pipeline.model.batches import Delivery, Header
from etl_pipeline.model.errors import BatchError
from etl_pipeline.sources import fingerprint
from etl_pipeline.steps.extract import all_records, reader_for
from etl_pipeline.steps.job import Job
from etl_pipeline.storage.disk import Disk
from etl_pipeline.storage.filesystem import WILDCARD

SAMPLE_BYTES = 64 * 2**20

_ROWS_PER_CHOICE = 30  # A column that repeats its few values this often probably has no others.
_MOST_CHOICES = 12


@dataclass(frozen=True)
class Draft:
    header: Header
    rows: int
    columns: list[Guess]
    #: The columns that could be the key, the likeliest first.
    keys: list[str]
    expectations: list[dict[str, Any]]


def draft(job: Job) -> Draft:
    """Profile the top of the source's first file. Raises `BatchError` if it needs a setting."""
    delivery, sample = _read_sample(job)
    names = [name for name in delivery.feeds if name]
    if not (sample.height and names):
        raise BatchError(f"{delivery.file} has no rows to learn from.")
    profiles = profile_columns(names, lambda: [sample], job.source, delivery.header, delivery.file)
    stated = dict(zip(names, delivery.header.types, strict=False))
    columns = [
        Guess(name, kind) if (kind := stated.get(name)) else guess_column(profiles[name], sample[name])
        for name in names
    ]
    values = pl.DataFrame(
        {guess.name: guess.read(sample[guess.name], profiles[guess.name]) for guess in columns}
    )
    keys = guess_keys(job.source.name, values)
    rules = [_warning("expect_table_row_count_to_be_between", min_value=1)]
    rules += [
        rule
        for guess in columns
        if guess.name not in keys[:1]
        for rule in _rules_for(guess, values[guess.name])
    ]
    return Draft(delivery.header, sample.height, columns, keys, rules)


def _read_sample(job: Job) -> tuple[Delivery, pl.DataFrame]:
    files = Disk(job.pipeline.root).list(job.source.path, folders=not re.search(WILDCARD, job.source.path))
    if not files:
        raise BatchError(f"No file matches {job.source.path}.")
    file = files[0]
    content = fingerprint(job.pipeline.root / file.name, file.name, job.source)
    delivery = Delivery(
        file=file.name, size=file.size, stamp=file.stamp, fingerprint=content, delivered_at=datetime.now(UTC)
    )
    header = reader_for(job, delivery).header(())
    names: list[str] = []
    for position, text in enumerate(header.names):
        names.append(name_header(text, position, names))
    delivery = delivery.model_copy(update={"header": header, "feeds": tuple(names)})

    parts, held = [], 0.0
    for chunk in all_records(job, delivery):
        parts.append(chunk)
        if (held := held + parts[-1].estimated_size()) > 2 * SAMPLE_BYTES:  # The raw text is there too.
            break
    return delivery, pl.concat(parts)


def _rules_for(guess: Guess, values: pl.Series) -> list[dict[str, Any]]:
    """Rules that the sample meets with room to spare. They only warn: a guess must not quarantine rows."""
    rules, present = [], values.drop_nulls()
    if len(present) == len(values):
        rules.append(_warning("expect_column_values_to_not_be_null", column=guess.name, mostly=0.9))
    if len(present) < _ROWS_PER_CHOICE:
        return rules
    if guess.is_amount and (present >= 0).all():
        rules.append(
            _warning("expect_column_values_to_be_between", column=guess.name, min_value=0, mostly=0.9)
        )
    choices = present.value_counts(name="_rows")
    is_closed = (
        1 < choices.height <= min(_MOST_CHOICES, len(present) // _ROWS_PER_CHOICE)
        and (choices["_rows"] > 2).all()
    )
    if guess.type.kind == "text" and is_closed:
        value_set = sorted(present.unique())
        rules.append(
            _warning("expect_column_values_to_be_in_set", column=guess.name, value_set=value_set, mostly=0.9)
        )
    return rules


def _warning(name: str, **kwargs: Any) -> dict[str, Any]:
    return {"type": name, "kwargs": kwargs, "severity": "warning"}
