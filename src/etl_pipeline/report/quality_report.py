"""The quality report: where the rows of one or more runs went, and why."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from etl_pipeline.config import Pipeline
from etl_pipeline.model.results import Duplicates, ReasonTally, RunResult
from etl_pipeline.model.text import counted
from etl_pipeline.report.archive import entry_name
from etl_pipeline.report.pages import render
from etl_pipeline.report.suggestions import suggest

_EXAMPLES = 5


def compose(
    pipeline: Pipeline,
    runs: Sequence[RunResult],
    location: Path | str,
    links: Mapping[str, str] | None = None,
) -> bytes:
    """The report as HTML. Its links to Data Docs are relative to `location`, where it will be stored."""
    sections = [_Section(pipeline, run, location) for run in runs]
    seconds = (max(run.ended_at for run in runs) - min(run.started_at for run in runs)).total_seconds()
    health = _worst(section.health for section in sections)
    return render(
        "report.html",
        pipeline=pipeline,
        sections=sections,
        health=health,
        seconds=seconds,
        suggest=suggest,
        links=links,
    )


@dataclass
class _RuleValues:
    severity: str
    commonest: Counter[str] = field(default_factory=Counter)
    is_exact: bool = True


class _Section:
    """One run, with its batches' findings added up."""

    def __init__(self, pipeline: Pipeline, run: RunResult, page: Path | str) -> None:
        self.run, self.source = run, pipeline.all_sources.get(run.source)
        self._threshold = pipeline.quality.null_threshold
        self._findings = findings = [batch.findings for batch in run.batches]
        self.rows_seen = sum(each.read for each in findings)
        #: The rows that were inserted, updated or already there, and the delete events that applied.
        self.rows_accepted = (
            run.counts.inserted + run.counts.updated + run.counts.unchanged + run.counts.deleted
        )
        self.types = {name: kind for each in findings for name, kind in each.types.items()}
        self.passed_over = sum((Counter(each.passed_over) for each in findings), Counter[str]())
        self.cleaned = sum((Counter(each.cleaned) for each in findings), Counter[str]())
        is_same_store = run.data_docs and type(run.data_docs) is type(page)
        own_docs = Path(str(run.data_docs)).parent / entry_name(run) / "index.html"
        self.data_docs = is_same_store and quote(os.path.relpath(own_docs, Path(page).parent))

    @property
    def health(self) -> str:
        return _worst(state for _, state, _ in self.steps)

    @cached_property
    def reasons(self) -> list[ReasonTally]:
        totals: dict[tuple[str, str | None, str], ReasonTally] = {}
        for tally in (tally for each in self._findings for tally in each.reasons):
            empty = tally.model_copy(update={"rows": 0, "examples": []})
            total = totals.setdefault((tally.code, tally.column, tally.rule), empty)
            total.rows += tally.rows
            total.examples = [*total.examples, *tally.examples][:_EXAMPLES]
        return sorted(totals.values(), key=lambda tally: -tally.rows)

    @cached_property
    def rules(self) -> dict[str, _RuleValues]:
        """By the rule's title."""
        found: dict[str, _RuleValues] = {}
        for batch in self.run.batches:
            for title, rule in {
                self.run.title_of(batch, each): each for each in batch.findings.rules
            }.items():
                own = found.setdefault(title, _RuleValues(rule.expectation.get("severity") or "critical"))
                # A value that another batch has too may be among those that this one does not list.
                is_cut = len(self.run.batches) > 1 and sum(rule.commonest.values()) < rule.tally.failing
                own.commonest.update(rule.commonest)
                own.is_exact &= rule.is_exact and not is_cut
        return found

    @cached_property
    def duplicates(self) -> list[Duplicates]:
        totals: dict[tuple[str, ...], Duplicates] = {}
        for found in (found for each in self._findings for found in each.duplicates):
            total = totals.setdefault(found.columns, Duplicates(columns=found.columns))
            total.rows += found.rows
            total.examples = [*total.examples, *found.examples][:_EXAMPLES]
        return list(totals.values())

    @cached_property
    def nulls(self) -> list[tuple[str, int, float, bool]]:
        """Each column, its empty values, their percentage, and whether that is over the threshold."""
        empty, rows = Counter[str](), Counter[str]()
        for batch in self.run.batches:
            for column, count in batch.findings.nulls.items():
                name = column if self.source else f"{batch.file}.{column}"
                empty[name] += count
                rows[name] += batch.findings.read
        shares = {name: 100 * empty[name] / rows[name] for name in rows if rows[name]}
        return [(name, empty[name], share, share > self._threshold) for name, share in shares.items()]

    @cached_property
    def steps(self) -> list[tuple[str, str, str]]:
        """Each step, how it went, and in a few words why."""
        run, unmet = (
            self.run,
            {rule.description for each in self._findings for rule in each.rules if not rule.success},
        )
        failed = [batch for batch in run.batches if batch.status == "failed"]
        unread = [batch for batch in failed if not batch.findings.read]
        halted = [batch.gate for batch in failed if batch.gate]
        ignored = [f"{each.ignored_gate} ignored" for each in self._findings if each.ignored_gate]
        flagged = sum(is_over for *_, is_over in self.nulls)
        issues = [
            (run.counts.rejected, f"{run.counts.rejected:,} rejected"),
            (run.tally.failed_bad, f"{run.tally.failed_bad:,} bad in batches that did not load"),
            (len(unmet), f"{counted(len(unmet), 'expectation')} not met"),
            (flagged, f"{counted(flagged, 'column')} often empty"),
        ]
        found = ", ".join(words for count, words in issues if count)
        outcomes = run.counts.model_dump(include={"inserted", "updated", "deleted"})
        written = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items() if count)
        steps = [
            ("Extract" if self.source else "Query", _state(unread, None), counted(self.rows_seen, "row")),
            (
                "Validate",
                _state(None, found or self.reasons),
                found or ("Some rows are bad" if self.reasons else ""),
            ),
            ("Gates", _state(halted, ignored), ", ".join(dict.fromkeys([*halted, *ignored]))),
            ("Load and verify", _state(run.error, run.all_warnings), written or "No row was written"),
        ]
        return [step for step in steps if self.source or step[0] != "Gates"]


def _state(failure: object, warning: object) -> str:
    return "FAIL" if failure else "WARNING" if warning else "PASS"


def _worst(states: Iterable[str]) -> str:
    return min(states, key=["FAIL", "WARNING", "PASS"].index)
