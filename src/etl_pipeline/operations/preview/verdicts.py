"""The part of `preview` that judges rows, and compares each verdict with what became of the row."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from etl_pipeline.databases.database import Database
from etl_pipeline.model.batches import Column
from etl_pipeline.model.preview import RulePreview, Sample, SourcePreview
from etl_pipeline.model.rejects import Code
from etl_pipeline.model.rows import FILE, IS_DELETE, LINE, Fault, rule_title
from etl_pipeline.operations.preview.rows import IS_FAULTY, WAS
from etl_pipeline.quality.rules import Rule
from etl_pipeline.quality.suite_runner import SuiteRunner
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.validate import runner_of
from etl_pipeline.steps.validate.all_rows import AT, find_faults
from etl_pipeline.steps.validate.whole_batch import detach

_SAMPLES = 5


def title_of(runner: SuiteRunner, rule: Rule) -> str:
    """The rule's title, as it appears among a reject's reasons."""
    columns = None if rule.is_about_columns else ", ".join(runner.checked_by(rule))
    return rule_title(columns, rule.description)


class Verdicts:
    def __init__(
        self, job: Job, entries: Mapping[Rule, RulePreview], columns: Sequence[Column], database: Database
    ) -> None:
        self._job, self._columns, self._database = job, columns, database
        # All are run as critical rules, since only those name the rows that fail.
        self._rules = [rule.with_severity("critical") for rule in entries if not entries[rule].not_judged]
        self._today = {each.rule: each for each in entries.values()}
        self._former: dict[str, RulePreview] = {}
        self._failing = self._passing = 0

    @property
    def result(self) -> SourcePreview:
        rules = [*self._today.values(), *(each for each in self._former.values() if each.newly_passing)]
        return SourcePreview(newly_failing=self._failing, newly_passing=self._passing, rules=rules)

    def judge(self, group: Iterable[pl.DataFrame]) -> None:
        """Rules that relate rows see the whole group at once."""
        rows, faults = self._find_faults(group)
        is_bad = self._is_quarantined(rows, faults)
        is_loaded = rows[WAS].is_null()
        self._failing += int((is_bad & is_loaded).sum())
        broken = [pl.DataFrame(schema={AT: pl.UInt32, "title": pl.String})]
        for fault in faults:
            entry, own = self._today[fault.title], fault.only(is_loaded)
            entry.newly_failing += len(own.positions)
            places = rows.select(FILE, LINE)[own.positions.head(_SAMPLES)]
            _add_samples(entry.failing_samples, places.with_columns(own.messages.head(_SAMPLES)))
            broken.append(fault.positions.to_frame(AT).with_columns(title=pl.lit(fault.title)))
        if not is_loaded.all():
            self._compare_rejects(rows.with_columns(_is_bad=is_bad).drop_nulls(WAS), pl.concat(broken))

    def _find_faults(self, group: Iterable[pl.DataFrame]) -> tuple[pl.DataFrame, list[Fault]]:
        runner = runner_of(self._job, self._rules, self._columns)
        readable = {each.name for each in self._columns}
        key = list(self._job.source.key) if readable.issuperset(self._job.source.key) else []
        across = {*runner.across_columns, *key} if runner.across_columns is not None else ()
        held: list[pl.DataFrame] = []
        faults: list[Fault] = []

        def judged() -> Iterator[pl.DataFrame]:
            start = 0
            for part in group:
                numbered, start = part.with_row_index(AT, start), start + part.height
                held.append(detach(numbered.select(AT, FILE, LINE, WAS, IS_FAULTY, IS_DELETE, *across)))
                rows = numbered.filter(~pl.col(IS_DELETE))
                faults.extend(_placed(runner.judge_each_row(rows, None, None), rows))
                yield rows

        if runner.all_rows_columns is None:
            deque(judged(), maxlen=0)
        else:
            found = find_faults(runner, judged(), self._database, is_whole_batch=False)
            faults += found
        standing, rows = runner.beyond_mostly(None), pl.concat(held)
        faults = [each for each in faults if not each.is_provisional or (each.column, each.rule) in standing]
        if runner.across_columns is not None:
            good = rows.filter(~self._is_quarantined(rows, faults), ~pl.col(IS_DELETE)).sort(LINE)
            good = good.unique(key, keep="last", maintain_order=True) if key else good
            faults += _placed(runner.judge_across_rows(good), good)
        return rows, faults

    def _is_quarantined(self, rows: pl.DataFrame, faults: Sequence[Fault]) -> pl.Series:
        critical = [each.positions for each in faults if self._today[each.title].severity == "critical"]
        return rows[IS_FAULTY] | rows[AT].is_in(pl.concat([rows[AT].clear(), *critical]).implode())

    def _compare_rejects(self, rejects: pl.DataFrame, broken: pl.DataFrame) -> None:
        reasons = rejects.select(AT, FILE, LINE, IS_FAULTY, WAS).explode(WAS, empty_as_null=False).unnest(WAS)
        rule = pl.col("message").str.extract(r'(?s)^(?:.*?"|the row|.*?\b(?:empty|masked) value) fails (.*)$')
        named = reasons.with_columns(rule=pl.when(pl.col("code") == Code.EXPECTATION_FAILED).then(rule))
        unknown = [rejects[AT].clear()]
        for (code, column, description), had in named.group_by("code", "column", "rule", maintain_order=True):
            if description:
                entry = self._successor(rule_title(column, description))
                still = broken.filter(title=entry.rule) if entry.severity == "critical" else broken.clear()
                passing = had.join(still, AT, "anti")
            else:
                entry, passing = self._gone(f"{code} in {column}"), had.filter(~pl.col(IS_FAULTY))
            if entry.not_judged and entry.severity == "critical":
                unknown.append(had[AT])
                continue
            entry.newly_passing += passing.height
            _add_samples(entry.passing_samples, passing.select(FILE, LINE, "message"))
        self._passing += rejects.filter(
            ~pl.col("_is_bad"), ~pl.col(AT).is_in(pl.concat(unknown).implode())
        ).height

    def _successor(self, title: str) -> RulePreview:
        """Today's rule of that title, or else the only one of that type on those columns."""
        alike = [
            each for name, each in self._today.items() if name.partition("(")[0] == title.partition("(")[0]
        ]
        return self._today.get(title) or (alike[0] if len(alike) == 1 else self._gone(title))

    def _gone(self, title: str) -> RulePreview:
        return self._former.setdefault(title, RulePreview(rule=title, severity="removed"))


def _placed(faults: Iterable[Fault], rows: pl.DataFrame) -> list[Fault]:
    return [replace(fault, positions=rows[AT].gather(fault.positions)) for fault in faults]


def _add_samples(samples: list[Sample], found: pl.DataFrame) -> None:
    wanted = found.head(_SAMPLES - len(samples)).rows()
    samples += [Sample(file=file, line=line, message=message) for file, line, message in wanted]
