"""Running a batch's rules, and turning their results into its rows' faults."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import pandas as pd
import polars as pl
from great_expectations.util import convert_to_json_serializable

from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rejects import Code
from etl_pipeline.model.results import RuleCounts, RuleResult
from etl_pipeline.model.rows import LINE, Fault, quoted, storable
from etl_pipeline.quality import conditions, engine, queries, sql_rules, views
from etl_pipeline.quality.rules import Rule, Scope
from etl_pipeline.quality.running_result import RunningResult

_MASKED_ERROR = "its error is not shown, since it may quote a masked value"
_NO_ROWS = pl.Series(dtype=pl.UInt32)


class SuiteRunner:
    """Judges one batch. Each method raises `BatchError` for a rule that cannot run."""

    def __init__(
        self,
        rules: Sequence[Rule],
        columns: Sequence[Column],
        present: Sequence[str],
        target_type: str,
        *,
        key: Sequence[str] = (),
        loads_within_mostly: bool = False,
    ) -> None:
        """`present` names the columns that the batch's files have, in their order, and the computed ones."""
        self._present = list(present)
        self._masked = {column.name for column in columns if column.mask}
        self._running = {rule: RunningResult(rule) for rule in rules}
        self._bound = {rule: rule.bind(columns) for rule in rules}
        self._arguments: dict[Rule, dict[str, Any]] = {}
        self._views: dict[Rule, dict[str, views.View]] = {}
        #: The row condition of each rule that has one, as a pandas query.
        self._conditions: dict[Rule, str] = {}
        self.queries = {
            rule: queries.prepare(rule.kwargs["unexpected_rows_query"], columns, key, target_type)
            for rule in rules
            if rule.is_sql and not rule.column_names
        }
        #: The rules whose failing rows load while `mostly` is met.
        self._tolerant = [
            rule
            for rule in rules
            if loads_within_mostly and rule.is_critical and rule.kwargs.get("mostly", 1) < 1
        ]
        for rule in rules:
            try:
                self._prepare(rule)
            except (ValueError, TypeError, ArithmeticError) as error:
                raise self._could_not_run(rule, f"a value does not fit its column: {error}") from None
        #: The columns that the rules of each scope need in memory. None where there is no such rule.
        self.all_rows_columns = self._columns_for(Scope.ALL_ROWS)
        self.across_columns = self._columns_for(Scope.ACROSS_ROWS)
        self.batch_columns = self._columns_for(Scope.BATCH)
        #: The columns that SQL rules need in the target.
        like = {each.name for rule in rules if rule.is_sql for each in self._bound[rule].values()}
        self.sql_columns = [each for each in columns if (self.queries or each.name in like) and not each.mask]

    @property
    def relating_rules(self) -> list[Rule]:
        """The rules whose verdict on a row may depend on the batch's other rows."""

        def relates(rule: Rule) -> bool:
            if query := self.queries.get(rule):
                return bool(query.traced) and query.relates_rows
            return rule in self._tolerant or not (rule.is_sql or rule.scope is Scope.ROW)

        return [rule for rule in self._running if rule.scope is not Scope.BATCH and relates(rule)]

    @property
    def unique_columns(self) -> list[list[str]] | None:
        """The columns of each rule across rows, if all of those rules only check uniqueness. Else None."""
        rules = self._of(Scope.ACROSS_ROWS)
        is_plain = all(
            each.built_in.endswith("_be_unique") and not each.condition_sees_other_rows for each in rules
        )
        return list(map(self.checked_by, rules)) if is_plain else None

    @property
    def has_provisional_faults(self) -> bool:
        return any(rule.scope is Scope.ROW for rule in self._tolerant)

    def columns_of(self, rule: Rule) -> set[str]:
        own = {each.name for each in self.sql_columns} if rule in self.queries else set()
        return own | {view.column for view in self._views[rule].values()}

    def checked_by(self, rule: Rule) -> list[str]:
        return [self._bound[rule][name].name for name in rule.column_names]

    def reads_spelling(self, rule: Rule) -> bool:
        """Whether it judges how the file wrote a value, which the typed value does not show."""
        return any(view.form == "spelling" for view in self._views[rule].values())

    def judge_each_row(
        self, rows: pl.DataFrame, text: pl.DataFrame | None, unfit: pl.DataFrame | None
    ) -> list[Fault]:
        """The faults that critical rules find. Values marked in `unfit` already have a type fault."""
        rows = rows.with_columns(text[LINE]) if text is not None and LINE in text else rows
        return self._judge(self._of(Scope.ROW), rows, text, unfit)

    def counts(self) -> list[RuleCounts]:
        """What `judge_each_row` has found so far."""
        return [self._running[rule].counts() for rule in self._of(Scope.ROW)]

    def add_counts(self, parts: Sequence[Sequence[RuleCounts]]) -> None:
        """The `counts` of the runners that have judged the parts of one file."""
        for rule, *own in zip(self._of(Scope.ROW), *parts, strict=True):
            self._running[rule].add_counts(own)

    def beyond_mostly(self, neighbours: pl.DataFrame | None) -> list[tuple[str, str]]:
        """The column and description of each rule that misses its `mostly`, whose faults therefore stand.

        The rows in `neighbours` are judged too, and count toward `mostly`.
        """
        rules = [rule for rule in self._tolerant if rule.scope is Scope.ROW]
        if neighbours is not None:
            self._judge(
                [each for each in rules if self.columns_of(each) <= {*neighbours.columns}], neighbours
            )
        unmet = (rule for rule in rules if not self._running[rule].is_met)
        return [(", ".join(self.checked_by(rule)), rule.description) for rule in unmet]

    def judge_all_rows(
        self, rows: pl.DataFrame, batch: sql_rules.SqlBatch | None, *, is_whole_batch: bool = True
    ) -> list[Fault]:
        """Run the custom and SQL rules. `batch` holds the same rows in the target, in the same order."""
        faults = self._judge([rule for rule in self._of(Scope.ALL_ROWS) if not rule.is_sql], rows)
        untraced = []
        for rule in (each for each in self._running if each.is_sql):
            query = self.queries.get(rule)
            if query and not (query.traced or is_whole_batch):
                continue
            if batch is None:
                raise self._could_not_run(rule, "it runs as SQL, so name its module under plugins")
            try:
                if not query:
                    faults += self._judge_like(rule, rows, batch)
                    continue
                returned = batch.count(query.text)
            except BatchError as error:
                raise self._could_not_run(rule, str(error).rstrip(".")) from None
            positions = None
            if query.traced:
                positions = sql_rules.trace(query, returned, batch) if returned else _NO_ROWS
            if positions is None:
                untraced += self._record_verdict(rule, not returned, {"observed_value": returned})
            else:
                faults += self._record_rows(rule, rows, positions.sort(), rows.height, 0)
        _stop_batch(untraced, "Its result is not made of the batch's rows, so it is a rule about the batch.")
        return faults

    def judge_across_rows(self, rows: pl.DataFrame) -> list[Fault]:
        return self._judge(self._of(Scope.ACROSS_ROWS), rows)

    def judge_batch(self, rows: pl.DataFrame) -> None:
        """Run the rules about the whole batch. Raises `BatchError` if a critical one fails."""
        failures = []
        for rule, result in self._run(self._of(Scope.BATCH), rows, None):
            details = json.loads(json.dumps(convert_to_json_serializable(result.result), default=str))
            if (scale := views.sum_scale(rule, self._bound[rule])) and details.get("observed_value"):
                details["observed_value"] /= 10**scale
            if self._reads_masked_column(rule):
                details = {}  # An observed minimum, maximum or most common value would reveal a masked value.
            failures += self._record_verdict(rule, result.success, details)
        _stop_batch(failures, "A critical rule about the whole batch stops it.")

    def results(self, *, late: bool | None = None) -> list[RuleResult]:
        """The result of each rule that has run.

        With `late=True`, only those of the rules that need all rows at once and judge each row (ALL_ROWS and
        ACROSS_ROWS). With `late=False`, only the others.
        """
        return [
            running.result()
            for rule, running in self._running.items()
            if running.outcome or running.error or not self.is_about_batch(rule)
            if late in (None, rule.scope in (Scope.ALL_ROWS, Scope.ACROSS_ROWS))
        ]

    def is_about_batch(self, rule: Rule) -> bool:
        return rule.scope is Scope.BATCH or (rule in self.queries and not self.queries[rule].traced)

    def _prepare(self, rule: Rule) -> None:
        bound = self._bound[rule]
        self._arguments[rule] = views.arguments(rule, bound)
        self._views[rule] = {} if rule.is_about_columns else views.views(rule, bound)
        if rule.kwargs.get("row_condition") and not rule.is_about_columns:
            self._conditions[rule], shown = conditions.rewrite(rule, bound)
            self._views[rule] |= shown

    def _of(self, scope: Scope) -> list[Rule]:
        return [rule for rule in self._running if rule.scope is scope]

    def _reads_masked_column(self, rule: Rule) -> bool:
        return any(view.column in self._masked for view in self._views[rule].values())

    def _columns_for(self, scope: Scope) -> list[str] | None:
        rules = self._of(scope)
        return (
            sorted({view.column for rule in rules for view in self._views[rule].values()}) if rules else None
        )

    def _judge(
        self,
        rules: list[Rule],
        rows: pl.DataFrame,
        text: pl.DataFrame | None = None,
        unfit: pl.DataFrame | None = None,
    ) -> list[Fault]:
        faults = []
        for rule, outcome in self._run(rules, rows, text) if rows.height else ():
            found = outcome.result
            if "unexpected_index_list" not in found:
                raise self._could_not_run(rule, "its result has no unexpected_index_list")
            positions = pl.Series(found["unexpected_index_list"], dtype=pl.UInt32).sort()
            if unfit is not None:
                is_unfit = unfit[positions].select(pl.any_horizontal(self.checked_by(rule))).to_series()
                positions = positions.filter(~is_unfit)
            counts = found["element_count"], found.get("missing_count") or 0
            faults += self._record_rows(rule, rows, positions, *counts)
        return faults

    def _judge_like(self, rule: Rule, rows: pl.DataFrame, batch: sql_rules.SqlBatch) -> list[Fault]:
        [column] = self.checked_by(rule)
        values, positions = rows[column], sql_rules.failing_likes(rule, column, batch).sort()
        if rule in self._conditions:
            [(_, frame)] = self._frames([rule], rows, None)
            try:
                covered = pl.Series(conditions.matching_rows(self._conditions[rule], frame).index.to_numpy())
            except Exception as error:
                raise BatchError(_MASKED_ERROR if self._reads_masked_column(rule) else str(error)) from None
            values = values.gather(covered)
            positions = positions.filter(positions.is_in(covered.cast(pl.UInt32).implode()))
        return self._record_rows(rule, rows, positions, len(values), values.null_count())

    def _record_rows(
        self, rule: Rule, rows: pl.DataFrame, positions: pl.Series, judged: int, missing: int
    ) -> list[Fault]:
        running, checked, failing = self._running[rule], self.checked_by(rule), rows[positions]
        running.rows += judged
        running.missing += missing
        running.failing += len(positions)
        if not len(positions):
            return []
        if checked and not self._reads_masked_column(rule):
            shown = storable(failing.select(pl.concat_str(checked, separator=", ")).to_series().str.head(200))
            running.add_samples(shown, failing[LINE] if LINE in rows else repeat(0))
            running.values.add(shown)
        elif not checked and LINE in rows:
            running.add_samples("line " + failing[LINE].cast(pl.String), failing[LINE])
        is_tolerant = rule in self._tolerant
        if not rule.is_critical or (is_tolerant and rule.scope is not Scope.ROW and running.is_met):
            return []
        words = [pl.lit(quoted(failing[name], is_masked=name in self._masked)) for name in checked]
        values = pl.concat_str(words, separator=", ") if words else pl.repeat("the row", len(positions))
        messages = pl.select(values + f" fails {rule.description}").to_series()
        is_provisional, column = is_tolerant and rule.scope is Scope.ROW, ", ".join(checked) or None
        return [Fault(Code.EXPECTATION_FAILED, column, positions, messages, rule.description, is_provisional)]

    def _record_verdict(self, rule: Rule, success: bool, details: dict[str, Any]) -> list[str]:
        """Returns the failure of a critical rule about the batch, in words."""
        self._running[rule].outcome = (success, details)
        observed = json.dumps(details.get("observed_value"), ensure_ascii=False)
        found = f" (found {observed:.200})" if "observed_value" in details else ""
        return [f"{rule.title} failed{found}"] * (rule.is_critical and not success)

    def _run(
        self, chosen: list[Rule], rows: pl.DataFrame, text: pl.DataFrame | None
    ) -> Iterator[tuple[Rule, engine.Outcome]]:
        for rules, frame in self._frames(chosen, rows, text):
            arguments = {rule: self._arguments[rule] for rule in rules}
            for rule, result in engine.run(arguments, frame, self._conditions.get(rules[0])).items():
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
            key = (frozenset(shown.items()), views.needs_exact_numbers(rule), self._conditions.get(rule))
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
        return BatchError(f"{rule.title} could not run: {problem}{f' ({types})' if types else ''}.")


def _stop_batch(failures: Sequence[str], why: str) -> None:
    if failures:
        raise BatchError(f"{'; '.join(failures)}. {why}")
