"""Tidying text before it is typed."""

from __future__ import annotations

import polars as pl

from etl_pipeline.config import ColumnSettings, Source
from etl_pipeline.config.cleaning import Cleaning
from etl_pipeline.conform.user_clean import run_clean
from etl_pipeline.model.names import fold

_CASES = {"lower": "to_lowercase", "upper": "to_uppercase", "title": "to_titlecase"}
_FINE_TIME = r"^(.{10,40}:[0-9]{2}[.,][0-9]{6})[0-9]+( ?[A-Za-z]{0,3}(?:[+-][0-9:]{2,5})?\s*)$"


def clean(text: pl.DataFrame, source: Source, change_counts: dict[str, int] | None = None) -> pl.DataFrame:
    """Apply the user's `clean`, then `cleaning`, then `implied_decimals`.

    `change_counts` counts the changes, by keys like "region trimmed".
    """
    text = tidy(run_clean(text, source) if source.clean and text.height else text, source, change_counts)
    implied = {name: each for name, each in source.columns.items() if each.implied_decimals and name in text}
    return (
        text.with_columns(with_decimal_mark(text[name], each) for name, each in implied.items())
        if implied
        else text
    )


def with_decimal_mark(values: pl.Series, column: ColumnSettings) -> pl.Series:
    """Apply `implied_decimals`: with 2, `-0012345` becomes `-00123.45`.

    A value that already has its mark in that place is kept. Any other, such as `1050.0` or `1,050`, could be
    read in two ways, so a note is appended to it and it is rejected when it is typed.
    """
    if not (places := column.implied_decimals):
        return values
    text = pl.first().str.strip_chars()
    if values.str.contains(f"^[0-9]{{{places},}}$").all():  # The usual case, at a fraction of the cost.
        marked = text.str.head(-places).str.pad_start(1, "0") + column.decimal_mark + text.str.tail(places)
        return values.to_frame().select(marked).to_series()
    parts = text.str.extract_groups(r"^([-+(\p{Sc} ]*)([0-9]+)([-)\p{Sc} ]*)\+?$").struct
    digits = parts[1].str.pad_start(places + 1, "0")
    number = digits.str.head(-places) + column.decimal_mark + digits.str.tail(places)
    has_mark = text.str.contains(rf"[{column.decimal_mark}][0-9]{{{places}}}[^0-9]*$") & ~text.str.ends_with(
        ".0"
    )
    kept = pl.when(has_mark | (text == "")).then(text).otherwise(text + f" [implied_decimals: {places}]")
    marked = pl.coalesce(parts[0].str.replace_all(" ", "") + number + parts[2], kept)
    return values.to_frame().select(marked.alias(values.name)).to_series()


def tidy(text: pl.DataFrame, source: Source, change_counts: dict[str, int] | None = None) -> pl.DataFrame:
    """Apply `cleaning` alone."""
    if not (source.cleaning or source.truncate_times):
        return text
    cleaning = source.cleaning or Cleaning(trim=False)
    cases = {fold(source.refer(rule.column)): rule.case for rule in cleaning.text_standardization}

    def change(values: pl.Series, changed: pl.Series, how: str) -> pl.Series:
        if change_counts is not None and (count := int(values.ne_missing(changed).sum())):
            phrase = f"{values.name} {how}"
            change_counts[phrase] = change_counts.get(phrase, 0) + count
        return changed

    def clean_column(values: pl.Series) -> pl.Series:
        if cleaning.trim:
            trimmed = values.str.strip_chars()
            values = change(values, trimmed.set((trimmed == "") & (values != ""), None), "trimmed")
        if cleaning.null_synonyms:
            values = change(values, values.set(values.is_in(cleaning.null_synonyms), None), "set to null")
        if case := cases.get(fold(values.name)):
            values = change(values, getattr(values.str, _CASES[case])(), f"put in {case} case")
        declared = source.columns[values.name].type if values.name in source.columns else None
        if source.truncate_times and (declared is None or declared.is_time):
            values = change(values, values.str.replace(_FINE_TIME, "${1}${2}"), "cut to microseconds")
        return values

    return text.with_columns(clean_column(values) for values in text if not values.name.startswith("_"))


def keys_trimmed_unasked(given: pl.DataFrame, source: Source) -> set[str]:
    """The key columns that lose spaces only because `trim` is on by default under `cleaning`.

    That deserves a warning, since trimming can turn two different keys into one.
    """
    if not source.cleaning or "trim" in source.cleaning.model_fields_set:
        return set()
    return {name for name in source.key if name in given and given[name].str.contains(r"^\s|\s$").any()}
