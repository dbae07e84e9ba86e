"""Running a batch's rules, and adding up their results over its chunks."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import polars as pl
from great_expectations.util import convert_to_json_serializable

from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rejects import Code
from etl_pipeline.model.results import RuleResult
from etl_pipeline.model.rows import Fault, quoted, storable
from etl_pipeline.quality import conditions, engine, views
from etl_pipeline.quality.rules import Rule, Scope

_SAMPLES = 20
_LONGEST_LIST = 100
_HIDDEN = "its error is not shown, since it may quote a masked value"


@dataclass
class _Score:
    """A rule's result so far."""

    rows: int = 0
    missing: int = 0
    failing: int = 0
    samples: list[str | None] = field(default_factory=list)
    #: For a rule about the whole batch, Great Expectations' own verdict and details.
    verdict: tuple[bool, dict[str, Any]] | None = None
    error: str | None = None


class SuiteRunner:
    """Judges one batch. Each method raises `BatchError` for a rule that cannot run."""

    def __init__(self, rules: Sequence[Rule], columns: Sequence[Column], present: Sequence[str]) -> None:
        """`present` names the columns that the batch's files have, in their order, and the computed ones."""
        self._present = list(present)
        self._masked = {column.name for column in columns if column.mask}
        self._scores = {rule: _Score() for rule in rules}
        self._bound = {rule: rule.bind(columns) for rule in rules}
        self._arguments: dict[Rule, dict[str, Any]] = {}
        self._views: dict[Rule, dict[str, views.View]] = {}
        for rule in rules:
            try:
                self._prepare(rule)
            except (ValueError, TypeError, ArithmeticError) as error:
                raise self._could_not_run(rule, f"a value does not fit its column: {error}") from None
        #: The columns that the rules of these two scopes need. None where there is no such rule.
        self.across_columns = self._columns_for(Scope.ACROSS_ROWS)
        self.batch_columns = self._columns_for(Scope.BATCH)

    @property
    def rules_across_rows(self) -> list[str]:
        """How each ends the message of a row that fails it."""
        return [rule.description for rule in self._scores if rule.scope is Scope.ACROSS_ROWS]

    def judge_each_row(
        self, rows: pl.DataFrame, text: pl.DataFrame, unfit: pl.DataFrame | None
    ) -> list[Fault]:
        """The faults that critical rules find. A value marked in `unfit` has its reason already."""
        return self._judge_rows(Scope.ROW, rows, text, unfit)

    def judge_across_rows(self, rows: pl.DataFrame) -> list[Fault]:
        return self._judge_rows(Scope.ACROSS_ROWS, rows, None, None)

    def judge_batch(self, rows: pl.DataFrame) -> None:
        """Also raises `BatchError` if a critical rule fails."""
        halts = []
        for rule, result in self._run(Scope.BATCH, rows, None):
            details = _shorten(
                json.loads(json.dumps(convert_to_json_serializable(result.result), default=str))
            )
            if (scale := views.sum_scale(rule, self._bound[rule])) and details.get("observed_value"):
                details["observed_value"] /= 10**scale
            if self._sees_masked(rule):
                details = {}  # A least, a greatest or a commonest value is somebody's.
            self._scores[rule].verdict = (result.success, details)
            if rule.is_critical and not result.success:
                observed = json.dumps(details.get("observed_value"), ensure_ascii=False)
                found = f" (found {observed:.200})" if "observed_value" in details else ""
                halts.append(f"{_title(rule)} failed{found}")
        if halts:
            raise BatchError(f"{'; '.join(halts)}. A critical rule about the whole batch stops it.")

    def results(self) -> list[RuleResult]:
        """The result of each rule that has been run."""
        return [
            RuleResult(
                expectation={"type": rule.type, "kwargs": rule.kwargs, **rule.extras},
                description=_title(rule),
                success=success and not score.error,
                result=details,
                error=score.error,
            )
            for rule, score in self._scores.items()
            if score.verdict or score.error or rule.scope is not Scope.BATCH
            for success, details in [score.verdict or _add_up(score, rule.kwargs.get("mostly", 1))]
        ]

    def _prepare(self, rule: Rule) -> None:
        bound = self._bound[rule]
        self._arguments[rule] = views.arguments(rule, bound)
        self._views[rule] = {} if rule.is_about_columns else views.views(rule, bound)
        if rule.kwargs.get("row_condition") and not rule.is_about_columns:
            query, shown = conditions.restate(rule, bound)
            self._arguments[rule] |= {"row_condition": query, "condition_parser": "pandas"}
            self._views[rule] |= shown

    def _sees_masked(self, rule: Rule) -> bool:
        return any(view.column in self._masked for view in self._views[rule].values())

    def _columns_for(self, scope: Scope) -> list[str] | None:
        rules = [rule for rule in self._scores if rule.scope is scope]
        names = {view.column for rule in rules for view in self._views[rule].values()}
        return sorted(names) if rules else None

    def _judge_rows(
        self, scope: Scope, rows: pl.DataFrame, text: pl.DataFrame | None, unfit: pl.DataFrame | None
    ) -> list[Fault]:
        faults = []
        for rule, result in self._run(scope, rows, text) if rows.height else ():
            judged = [self._bound[rule][name].name for name in rule.subjects]
            positions = pl.Series(result.result["unexpected_index_list"], dtype=pl.UInt32).sort()
            if unfit is not None:
                positions = positions.filter(~unfit[positions].select(pl.any_horizontal(judged)).to_series())
            failing = rows[positions]

            score = self._scores[rule]
            score.rows += result.result["element_count"]
            score.missing += result.result.get("missing_count") or 0
            score.failing += len(positions)
            shown = failing.head(_SAMPLES - len(score.samples)).select(pl.concat_str(judged, separator=", "))
            if not self._sees_masked(rule):
                score.samples += storable(shown.to_series().str.head(200)).to_list()
            if rule.is_critical and len(positions):
                words = [pl.lit(quoted(failing[name], is_masked=name in self._masked)) for name in judged]
                values = pl.concat_str(words, separator=", ")
                messages = pl.select(values + f" fails {rule.description}").to_series()
                faults.append(
                    Fault(Code.EXPECTATION_FAILED, ", ".join(judged), positions, messages, rule.description)
                )
        return faults

    def _run(
        self, scope: Scope, rows: pl.DataFrame, text: pl.DataFrame | None
    ) -> Iterator[tuple[Rule, engine.Verdict]]:
        for rules, frame in self._frames([rule for rule in self._scores if rule.scope is scope], rows, text):
            for rule, result in engine.run({rule: self._arguments[rule] for rule in rules}, frame).items():
                if problem := result.error:
                    raise self._could_not_run(rule, _HIDDEN if self._sees_masked(rule) else problem)
                yield rule, result

    def _frames(
        self, rules: list[Rule], rows: pl.DataFrame, text: pl.DataFrame | None
    ) -> Iterator[tuple[list[Rule], pd.DataFrame]]:
        """Rules on the same columns, with a frame of just those: a rule copies all of its frame, often."""
        groups: dict[object, tuple[list[Rule], dict[str, views.View]]] = {}
        for rule in rules:
            if rule.is_about_columns:
                yield [rule], pd.DataFrame(columns=self._present)
                continue
            shown = self._views[rule]
            key = rule if rule.is_about_type else (frozenset(shown.items()), views.needs_exact_numbers(rule))
            groups.setdefault(key, ([], shown))[0].append(rule)

        for members, needed in groups.values():
            first, part = members[0], rows
            if first.is_about_type:  # A null would turn integers into floats.
                part = rows.drop_nulls(needed[first.subjects[0]].column)
            exact = views.needs_exact_numbers(first)
            data = {name: view.show(part, text, exact=exact) for name, view in needed.items()}
            yield members, pd.DataFrame(data, index=pd.RangeIndex(part.height), copy=False)

    def _could_not_run(self, rule: Rule, problem: str) -> BatchError:
        types = ", ".join(f"{column.name} is {column.type}" for column in self._bound[rule].values())
        self._scores[rule].error = problem
        return BatchError(f"{_title(rule)} could not run: {problem}{f' ({types})' if types else ''}.")


def _title(rule: Rule) -> str:
    is_about_table = rule.type.startswith("expect_table")
    return rule.description if is_about_table else f"{', '.join(rule.subjects)}: {rule.description}"


def _add_up(score: _Score, mostly: float) -> tuple[bool, dict[str, Any]]:
    """The result that Great Expectations would have given for all the chunks in one frame."""
    judged = score.rows - score.missing
    return not judged or (judged - score.failing) / judged >= mostly, {
        "element_count": score.rows,
        "missing_count": score.missing,
        "unexpected_count": score.failing,
        "unexpected_percent": 100 * score.failing / judged if judged else 0,
        "partial_unexpected_list": score.samples,
        "partial_unexpected_counts": [
            {"value": value, "count": count} for value, count in Counter(score.samples).most_common()
        ],
    }


def _shorten(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shorten(item) for key, item in value.items()}
    return value[:_LONGEST_LIST] if isinstance(value, list) else value
