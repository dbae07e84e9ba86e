"""Running a batch's rules, and adding up their results over its chunks."""

from __future__ import annotations

import json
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
from etl_pipeline.quality.frequent import FrequentValues
from etl_pipeline.quality.rules import Rule, Scope

_SAMPLES = 20
_MAX_LIST_ITEMS = 100
_MASKED_ERROR = "its error is not shown, since it may quote a masked value"


@dataclass
class _RunningResult:
    """A rule's result so far."""

    rows: int = 0
    missing: int = 0
    failing: int = 0
    samples: list[str | None] = field(default_factory=list)
    values: FrequentValues = field(default_factory=FrequentValues)
    #: For a rule about the whole batch: the success flag and details from Great Expectations.
    outcome: tuple[bool, dict[str, Any]] | None = None
    error: str | None = None


class SuiteRunner:
    """Judges one batch. Each method raises `BatchError` for a rule that cannot run."""

    def __init__(self, rules: Sequence[Rule], columns: Sequence[Column], present: Sequence[str]) -> None:
        """`present` names the columns that the batch's files have, in their order, and the computed ones."""
        self._present = list(present)
        self._masked = {column.name for column in columns if column.mask}
        self._running = {rule: _RunningResult() for rule in rules}
        self._bound = {rule: rule.bind(columns) for rule in rules}
        self._arguments: dict[Rule, dict[str, Any]] = {}
        self._views: dict[Rule, dict[str, views.View]] = {}
        #: The row condition of each rule that has one, as a pandas query.
        self._queries: dict[Rule, str] = {}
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
        """Their descriptions. The message of a row that fails such a rule ends with its description."""
        return [rule.description for rule in self._running if rule.scope is Scope.ACROSS_ROWS]

    def judge_each_row(
        self, rows: pl.DataFrame, text: pl.DataFrame, unfit: pl.DataFrame | None
    ) -> list[Fault]:
        """The faults that critical rules find. Values marked in `unfit` already have a type fault."""
        return self._validate_rows(Scope.ROW, rows, text, unfit)

    def judge_across_rows(self, rows: pl.DataFrame) -> list[Fault]:
        return self._validate_rows(Scope.ACROSS_ROWS, rows, None, None)

    def judge_batch(self, rows: pl.DataFrame) -> None:
        """Run the rules about the whole batch. Raises `BatchError` if a critical one fails."""
        failures = []
        for rule, result in self._run(Scope.BATCH, rows, None):
            details = _shorten(
                json.loads(json.dumps(convert_to_json_serializable(result.result), default=str))
            )
            if (scale := views.sum_scale(rule, self._bound[rule])) and details.get("observed_value"):
                details["observed_value"] /= 10**scale
            if self._reads_masked_column(rule):
                details = {}  # An observed minimum, maximum or most common value would reveal a masked value.
            self._running[rule].outcome = (result.success, details)
            if rule.is_critical and not result.success:
                observed = json.dumps(details.get("observed_value"), ensure_ascii=False)
                found = f" (found {observed:.200})" if "observed_value" in details else ""
                failures.append(f"{_title(rule)} failed{found}")
        if failures:
            raise BatchError(f"{'; '.join(failures)}. A critical rule about the whole batch stops it.")

    def results(self, *, across_rows: bool | None = None) -> list[RuleResult]:
        """The result of each rule that has been run: all, or only those across rows, or only the others."""
        return [
            RuleResult(
                expectation={"type": rule.type, "kwargs": rule.kwargs, **rule.extras},
                description=_title(rule),
                success=success and not running.error,
                result=details,
                error=running.error,
                commonest={value or "": rows for value, rows in running.values.commonest(_MAX_LIST_ITEMS)},
                is_exact=running.values.is_exact,
            )
            for rule, running in self._running.items()
            if running.outcome or running.error or rule.scope is not Scope.BATCH
            if across_rows in (None, rule.scope is Scope.ACROSS_ROWS)
            for success, details in [
                running.outcome or _combined_result(running, rule.kwargs.get("mostly", 1))
            ]
        ]

    def _prepare(self, rule: Rule) -> None:
        bound = self._bound[rule]
        self._arguments[rule] = views.arguments(rule, bound)
        self._views[rule] = {} if rule.is_about_columns else views.views(rule, bound)
        if rule.kwargs.get("row_condition") and not rule.is_about_columns:
            self._queries[rule], shown = conditions.rewrite(rule, bound)
            self._views[rule] |= shown

    def _reads_masked_column(self, rule: Rule) -> bool:
        return any(view.column in self._masked for view in self._views[rule].values())

    def _columns_for(self, scope: Scope) -> list[str] | None:
        rules = [rule for rule in self._running if rule.scope is scope]
        names = {view.column for rule in rules for view in self._views[rule].values()}
        return sorted(names) if rules else None

    def _validate_rows(
        self, scope: Scope, rows: pl.DataFrame, text: pl.DataFrame | None, unfit: pl.DataFrame | None
    ) -> list[Fault]:
        faults = []
        for rule, result in self._run(scope, rows, text) if rows.height else ():
            checked = [self._bound[rule][name].name for name in rule.column_names]
            positions = pl.Series(result.result["unexpected_index_list"], dtype=pl.UInt32).sort()
            if unfit is not None:
                positions = positions.filter(~unfit[positions].select(pl.any_horizontal(checked)).to_series())
            failing = rows[positions]

            running = self._running[rule]
            running.rows += result.result["element_count"]
            running.missing += result.result.get("missing_count") or 0
            running.failing += len(positions)
            if len(positions) and not self._reads_masked_column(rule):
                shown = storable(
                    failing.select(pl.concat_str(checked, separator=", ")).to_series().str.head(200)
                )
                running.samples += shown.head(_SAMPLES - len(running.samples)).to_list()
                running.values.add(shown)
            if rule.is_critical and len(positions):
                words = [pl.lit(quoted(failing[name], is_masked=name in self._masked)) for name in checked]
                values = pl.concat_str(words, separator=", ")
                messages = pl.select(values + f" fails {rule.description}").to_series()
                faults.append(
                    Fault(Code.EXPECTATION_FAILED, ", ".join(checked), positions, messages, rule.description)
                )
        return faults

    def _run(
        self, scope: Scope, rows: pl.DataFrame, text: pl.DataFrame | None
    ) -> Iterator[tuple[Rule, engine.Outcome]]:
        for rules, frame in self._frames([rule for rule in self._running if rule.scope is scope], rows, text):
            arguments = {rule: self._arguments[rule] for rule in rules}
            for rule, result in engine.run(arguments, frame, self._queries.get(rules[0])).items():
                if problem := result.error:
                    raise self._could_not_run(
                        rule, _MASKED_ERROR if self._reads_masked_column(rule) else problem
                    )
                yield rule, result

    def _frames(
        self, rules: list[Rule], rows: pl.DataFrame, text: pl.DataFrame | None
    ) -> Iterator[tuple[list[Rule], pd.DataFrame]]:
        """Group the rules by their condition and their columns, each group with a frame of only those.

        Narrow frames are faster, because Great Expectations copies the whole frame several times for a rule.
        """
        groups: dict[object, tuple[list[Rule], dict[str, views.View]]] = {}
        for rule in rules:
            if rule.is_about_columns:
                yield [rule], pd.DataFrame(columns=self._present)
                continue
            shown = self._views[rule]
            key = (frozenset(shown.items()), views.needs_exact_numbers(rule), self._queries.get(rule))
            groups.setdefault(rule if rule.is_about_type else key, ([], shown))[0].append(rule)

        for members, needed in groups.values():
            first, part = members[0], rows
            if first.is_about_type:  # A null would turn integers into floats.
                part = rows.drop_nulls(needed[first.column_names[0]].column)
            exact = views.needs_exact_numbers(first)
            data = {name: view.to_pandas(part, text, exact=exact) for name, view in needed.items()}
            yield members, pd.DataFrame(data, index=pd.RangeIndex(part.height), copy=False)

    def _could_not_run(self, rule: Rule, problem: str) -> BatchError:
        types = ", ".join(f"{column.name} is {column.type}" for column in self._bound[rule].values())
        self._running[rule].error = problem
        return BatchError(f"{_title(rule)} could not run: {problem}{f' ({types})' if types else ''}.")


def _title(rule: Rule) -> str:
    is_about_table = rule.type.startswith("expect_table")
    return rule.description if is_about_table else f"{', '.join(rule.column_names)}: {rule.description}"


def _combined_result(running: _RunningResult, mostly: float) -> tuple[bool, dict[str, Any]]:
    """The result that Great Expectations would have given for all the chunks in one frame."""
    checked = running.rows - running.missing
    return not checked or (checked - running.failing) / checked >= mostly, {
        "element_count": running.rows,
        "missing_count": running.missing,
        "unexpected_count": running.failing,
        "unexpected_percent": 100 * running.failing / checked if checked else 0,
        "partial_unexpected_list": running.samples,
        "partial_unexpected_counts": [
            {"value": value, "count": count} for value, count in running.values.commonest(_SAMPLES)
        ],
    }


def _shorten(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shorten(item) for key, item in value.items()}
    return value[:_MAX_LIST_ITEMS] if isinstance(value, list) else value
