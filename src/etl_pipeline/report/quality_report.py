"""The quality report: where the rows of one or more runs went, and why."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from etl_pipeline.report.pages import write_page
from etl_pipeline.results import ReasonTally, RunResult

_EXAMPLES = 5


@dataclass(frozen=True)
class _Section:
    """One run, with its batches' findings added up."""

    run: RunResult
    health: str
    reasons: list[ReasonTally]
    nulls: dict[str, int]
    passed_over: dict[str, int]
    rows_seen: int
    data_docs: str | None


def write(file: Path, runs: Sequence[RunResult]) -> None:
    sections = [_section(run, file) for run in runs]
    health = min((section.health for section in sections), key=["FAIL", "WARNING", "PASS"].index)
    write_page(file, "report.html", pipeline=runs[0].pipeline, sections=sections, health=health)


def _section(run: RunResult, page: Path) -> _Section:
    findings = [batch.findings for batch in run.batches]
    reasons: dict[tuple[str, str | None, str], ReasonTally] = {}
    for tally in (tally for each in findings for tally in each.reasons):
        total = reasons.setdefault(
            (tally.code, tally.column, tally.rule), tally.model_copy(update={"rows": 0, "examples": []})
        )
        total.rows += tally.rows
        total.examples = [*total.examples, *tally.examples][:_EXAMPLES]
    nulls: Counter[str] = Counter()
    passed_over: Counter[str] = Counter()
    for each in findings:
        nulls.update(each.nulls)
        passed_over.update(each.passed_over)

    has_failed_rule = any(not rule.success for each in findings for rule in each.rules)
    needs_a_look = run.counts.quarantined or run.counts.condemned or run.all_warnings or has_failed_rule
    return _Section(
        run=run,
        health="FAIL" if run.error else "WARNING" if needs_a_look else "PASS",
        reasons=sorted(reasons.values(), key=lambda tally: -tally.rows),
        nulls=nulls,
        passed_over=passed_over,
        rows_seen=sum(each.read for each in findings),
        data_docs=quote(os.path.relpath(run.data_docs, page.parent)) if run.data_docs else None,
    )
