"""A run in a few lines of plain text, for a terminal or a task's log."""

from __future__ import annotations

import logging
from collections import Counter
from pathlib import Path

from etl_pipeline.model.errors import listed
from etl_pipeline.model.results import RunResult
from etl_pipeline.model.text import counted
from etl_pipeline.report.text import printable, short_path

_MAX_LINES = 5
#: The kinds of passed-over line whose names in `Findings` would say too little here.
_KINDS_OF_LINE = {
    "title": "above the header",
    "other record": "another record type",
    "message": "Debezium message",
}


def summarise(run: RunResult) -> list[str]:
    """A headline, then details. A child's details are indented below its own headline."""
    return [line for _, line in with_levels(run)]


def with_levels(run: RunResult) -> list[tuple[int, str]]:
    """The lines of `summarise`, each with the level at which to log it."""
    loaded = sum(batch.status == "succeeded" for batch in run.batches)
    is_build = run.is_build
    state: str = "nothing new" if run.status == "skipped" and not is_build else run.status
    state = (
        {"succeeded": "replayed", "nothing new": "nothing to replay"}.get(state, state)
        if run.is_replay
        else state
    )
    lines = [f"{run.source}: {state}{' (dry run: nothing was stored)' if run.dry_run else ''}"]
    if loaded and is_build:
        lines += [f"{each.file}: {counted(each.counts.inserted, 'row')}" for each in run.batches]
        lines.append(f"{counted(loaded, 'table')} built, with {counted(run.counts.inserted, 'row')}")
    elif loaded:
        outcomes = ", ".join(
            f"{count:,} {name.replace('_', ' ')}" for name, count in run.counts if count and name != "read"
        )
        lines.append(
            f"{counted(run.counts.read, 'row')} read for {run.table}{': ' if outcomes else ''}{outcomes}"
        )
    side_counts = {
        f"{counted(run.skipped_files, 'file')} skipped as already loaded": run.skipped_files,
        f"{counted(run.removed, 'earlier row')} replaced or removed": run.removed,
        f"{counted(run.resolved, 'earlier reject')} resolved": run.resolved,
        f"{counted(run.passed_over, 'line')} passed over: {_passed_over(run)}": run.passed_over,
        f"Mark: {run.watermark}": run.watermark,
    }
    lines += [line for line, count in side_counts.items() if count]
    lines += [
        f"{counted(each.resolved, 'orphan')} of {each.source} found a parent (run {each.run_id[:8]})"
        for each in run.adoptions
        if each.resolved
    ]
    lines += [f"Delivered to {listed(sorted({name for name, _ in run.delivered}))}"] * bool(run.delivered)
    cleaned = sum((Counter(batch.findings.cleaned) for batch in run.batches), Counter[str]())
    if cleaned:
        lines.append(f"Cleaned: {listed([f'{change} ({count:,})' for change, count in cleaned.items()], 5)}")
    lines += _reasons(run)
    warnings = _capped([f"Warning: {warning}" for warning in run.all_warnings] + _unmet_warning_rules(run))
    errors = _capped([f"Error: {error}" for error in (run.error or "").splitlines()])
    places = [f"Target: {run.target}"] if run.target else []
    places += [f"Run: {run.run_id}"] if loaded and not (is_build or run.dry_run) else []
    pages = {"Report": run.report, "Data Docs": run.data_docs}
    places += [f"{title}: {short_path(page)}" for title, page in pages.items() if page]
    parts = [
        (logging.INFO, lines),
        (logging.WARNING, warnings),
        (logging.ERROR, errors),
        (logging.INFO, places),
    ]
    own = [(level, printable(line)) for level, part in parts for line in part]
    for child in run.children:
        headline, *details = with_levels(child)
        own += [headline, *((level, f"  {line}") for level, line in details)]
    return own


def _passed_over(run: RunResult) -> str:
    """What the lines were that are neither loaded nor rejected, such as `blank (2), title (1)`."""
    kinds = Counter[str]()
    for batch in (each for each in run.batches if each.status == "succeeded"):
        kinds.update(batch.findings.passed_over)
    found = [(_KINDS_OF_LINE.get(kind, kind), lines) for kind, lines in sorted((+kinds).items())]
    return ", ".join(kind if len(found) == 1 else f"{kind} ({lines:,})" for kind, lines in found)


def _reasons(run: RunResult) -> list[str]:
    rows: Counter[tuple[str, str | None, str]] = Counter()
    examples = {}
    for tally in (tally for batch in reversed(run.batches) for tally in batch.findings.reasons):
        kind = (tally.code, tally.column, tally.rule)
        rows[kind] += tally.rows
        examples[kind] = tally.examples[0]
    return _capped(
        [
            f"{count:,} {kind[0]}{f' in {kind[1]}' if kind[1] else ''}, "
            f"such as {Path(example.file).name}, line {example.line}: {example.message}"
            for kind, count in rows.most_common()
            for example in [examples[kind]]
        ]
    )


def _unmet_warning_rules(run: RunResult) -> list[str]:
    rules = (rule for batch in run.batches for rule in batch.findings.rules)
    broken = (rule for rule in rules if not rule.success and rule.expectation.get("severity") == "warning")
    return list(dict.fromkeys(f"Warning: not met: {rule.description}" for rule in broken))


def _capped(lines: list[str]) -> list[str]:
    hidden = len(lines) - _MAX_LINES
    return [*lines[:_MAX_LINES], f"and {hidden:,} more in the report"] if hidden > 1 else lines
