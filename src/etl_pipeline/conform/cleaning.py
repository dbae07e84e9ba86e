"""Tidying text before it is typed."""

from __future__ import annotations

import polars as pl

from etl_pipeline.config import Source

_CASES = {"lower": "to_lowercase", "upper": "to_uppercase", "title": "to_titlecase"}


def clean(text: pl.DataFrame, source: Source, change_counts: dict[str, int] | None = None) -> pl.DataFrame:
    """Apply the source's `cleaning`. `change_counts` counts the changes, by keys like "region trimmed"."""
    if not (cleaning := source.cleaning):
        return text
    cases = {source.refer(rule.column): rule.case for rule in cleaning.text_standardization}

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
        if case := cases.get(values.name):
            values = change(values, getattr(values.str, _CASES[case])(), f"put in {case} case")
        return values

    return text.with_columns(clean_column(values) for values in text if not values.name.startswith("_"))
