"""The rules that run as SQL in the target: `UnexpectedRowsExpectation`, and those about LIKE patterns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import polars as pl

from etl_pipeline.model.errors import BatchError
from etl_pipeline.quality.queries import Query
from etl_pipeline.quality.rules import Rule


class SqlBatch(Protocol):
    """A batch's rows in the target. Its methods raise `BatchError` for SQL that the database refuses."""

    def count(self, query: str) -> int: ...
    def positions(self, traced: str) -> pl.Series:
        """For each row of the result, the list of the positions that it stands for."""

    def unlike(self, column: str, patterns: Sequence[str], escape: str | None, must_match: str) -> pl.Series:
        """The positions of the values that do not match "any", "all" or "none" of the patterns."""


def failing_likes(rule: Rule, column: str, batch: SqlBatch) -> pl.Series:
    patterns = rule.kwargs.get("like_pattern_list") or [rule.kwargs["like_pattern"]]
    must_match = "none" if "_not_match_" in rule.built_in else rule.kwargs.get("match_on") or "any"
    return batch.unlike(column, patterns, rule.kwargs.get("escape"), must_match)


def trace(query: Query, returned: int, batch: SqlBatch) -> pl.Series | None:
    """The positions in the batch of the rows that the query returned, of which there were `returned`.

    None unless every one of them can be traced to the batch's rows.
    """
    try:
        traced = pl.concat([batch.positions(each) for each in query.traced])
    except BatchError:
        return None
    is_whole = len(traced) >= returned if query.is_distinct else len(traced) == returned
    return traced.explode(empty_as_null=False).unique() if is_whole and not traced.has_nulls() else None
