"""A rule's result, added up over a batch's chunks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from etl_pipeline.model.results import RuleCounts, RuleResult
from etl_pipeline.quality.frequent import FrequentValues
from etl_pipeline.quality.rules import Rule

_SAMPLES = 20
_MAX_LIST_ITEMS = 100


@dataclass
class RunningResult:
    rule: Rule
    rows: int = 0
    missing: int = 0
    failing: int = 0
    #: The first failing values, each after its line.
    samples: list[tuple[int, str | None]] = field(default_factory=list)
    values: FrequentValues = field(default_factory=FrequentValues)
    #: For a rule about the whole batch: the success flag and details from Great Expectations.
    outcome: tuple[bool, dict[str, Any]] | None = None
    error: str | None = None

    @property
    def is_met(self) -> bool:
        checked = self.rows - self.missing
        return not checked or bool((checked - self.failing) / checked >= self.rule.kwargs.get("mostly", 1))

    def add_samples(self, shown: pl.Series, lines: Iterable[int]) -> None:
        self.samples += zip(lines, shown.head(_SAMPLES - len(self.samples)), strict=False)

    def counts(self) -> RuleCounts:
        return RuleCounts(
            rows=self.rows,
            missing=self.missing,
            failing=self.failing,
            samples=self.samples,
            commonest=self.values.commonest(),
            is_exact=self.values.is_exact,
        )

    def add_counts(self, parts: Sequence[RuleCounts]) -> None:
        """Add the counts from the parts of one file, which were validated separately."""
        for each in parts:
            self.rows += each.rows
            self.missing += each.missing
            self.failing += each.failing
            self.values.add_summary(each.commonest, is_exact=each.is_exact)
        samples = sorted((sample for each in parts for sample in each.samples), key=lambda each: each[0])
        self.samples += samples[: _SAMPLES - len(self.samples)]

    def result(self) -> RuleResult:
        success, details = self.outcome or (self.is_met, self._combined())
        return RuleResult(
            expectation={"type": self.rule.type, "kwargs": self.rule.kwargs, **self.rule.extras},
            description=self.rule.title,
            success=success and not self.error,
            result=_shorten(details),
            error=self.error,
            commonest={value or "": rows for value, rows in self.values.commonest(_MAX_LIST_ITEMS)},
            is_exact=self.values.is_exact,
        )

    def _combined(self) -> dict[str, Any]:
        """The result that Great Expectations would have given for all the chunks in one frame."""
        checked = self.rows - self.missing
        return {
            "element_count": self.rows,
            "missing_count": self.missing,
            "unexpected_count": self.failing,
            "unexpected_percent": 100 * self.failing / checked if checked else 0,
            "partial_unexpected_list": [value for _, value in self.samples],
            "partial_unexpected_counts": [
                {"value": value, "count": count} for value, count in self.values.commonest(_SAMPLES)
            ],
        } | ({} if self.rule.column_names else {"observed_value": self.failing})


def _shorten(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shorten(item) for key, item in value.items()}
    return value[:_MAX_LIST_ITEMS] if isinstance(value, list) else value
