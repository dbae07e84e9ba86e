"""Tidying text before it is typed."""

from __future__ import annotations

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.cleaning import Cleaning
from etl_pipeline.model.names import fold

_CASES = {"lower": "to_lowercase", "upper": "to_uppercase", "title": "to_titlecase"}
_FINE_TIME = r"^(.{10,40}:[0-9]{2}[.,][0-9]{6})[0-9]+( ?[A-Za-z]{0,3}(?:[+-][0-9:]{2,5})?\s*)$"


def clean(text: pl.DataFrame, source: Source, change_counts: dict[str, int] | None = None) -> pl.DataFrame:
    """Apply the source's `cleaning`. `change_counts` counts the changes, by keys like "region trimmed"."""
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
    """`trim` comes on with any `cleaning`, and can make one key of two."""
    if not source.cleaning or "trim" in source.cleaning.model_fields_set:
        return set()
    return {name for name in source.key if name in given and given[name].str.contains(r"^\s|\s$").any()}
