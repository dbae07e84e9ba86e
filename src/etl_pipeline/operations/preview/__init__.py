"""Preview: today's rules over the rows that have loaded and the open rejects. It takes no lock."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime

from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.model.names import fold
from etl_pipeline.model.preview import RulePreview, SourcePreview
from etl_pipeline.operations.preview.rows import PreviewRows
from etl_pipeline.operations.preview.verdicts import Verdicts, title_of
from etl_pipeline.quality.rules import Rule
from etl_pipeline.quality.suite_runner import SuiteRunner
from etl_pipeline.quality.suites import read_rules
from etl_pipeline.report.pages import render
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.overlap import behind
from etl_pipeline.steps.replay import columns_of
from etl_pipeline.steps.validate import runner_of


def preview(job: Job, start: datetime | None, end: datetime | None) -> SourcePreview:
    """Raises `PipelineError` for a rule that cannot run. All that it writes is its report."""
    rules = read_rules(job.pipeline, job.source) if job.source.has_rules else []
    with job.environment.viewing(job.source.name) as ledger:
        if not (ledger and ledger.schemas.latest(job.source.table).has_table):
            return SourcePreview(warnings=[f"Nothing has loaded into {job.source.table} yet."])
        with ledger.database.transaction(keep=False, repeatable_read=True, writes=False):
            result = _judge(job, ledger, rules, start, end)
    try:
        archive = job.environment.archive(job.source.name)
        shown = {"source": job.source, "result": result, "start": start, "end": end, "now": datetime.now(UTC)}
        archive.store.put(archive.preview, render("preview.html", **shown))
        result.report = archive.store.locate(archive.preview)
    except PipelineError as error:
        result.warnings.append(f"The report could not be written: {error}")
    return result


def _judge(
    job: Job, ledger: Ledger, rules: Sequence[Rule], start: datetime | None, end: datetime | None
) -> SourcePreview:
    columns, stored = columns_of(job, ledger), ledger.schemas.latest(job.source.table).pinned.columns
    obstacles = _unreadable_columns(job, columns, stored)
    entries, judged = {}, []
    for rule in rules:
        runner = runner_of(job, [rule], columns)
        title, why = title_of(runner, rule), _obstacle(runner, rule, obstacles)
        severity = rule.extras.get("severity", "critical")
        entries[rule] = RulePreview(rule=title, severity=severity, not_judged=why)
        judged += [] if why else [rule]

    readable = [each for each in columns if each.name not in obstacles]
    runner = runner_of(job, judged, readable)
    needed = {name for rule in judged for name in runner.columns_of(rule)}
    needed |= set(job.source.key) - obstacles.keys() if runner.across_columns is not None else set()
    rows = PreviewRows(job, ledger, [each for each in readable if each.name in needed], columns, start, end)
    # SQLite cannot drop a temporary table while the same connection is reading the loaded rows.
    with job.environment.connect() as for_sql:
        verdicts = Verdicts(job, entries, readable, for_sql)
        if runner.relating_rules or runner.all_rows_columns is not None:
            for group in rows.by_delivery() if runner.relating_rules else rows.by_chunk():
                verdicts.judge(group)
        else:  # Judging then needs no connection, so it can go on while the next rows are read.
            behind(verdicts.judge, rows.by_chunk())
    return verdicts.result.model_copy(update={"loaded": rows.loaded, "rejects": rows.rejects})


def _unreadable_columns(job: Job, columns: Sequence[Column], stored: Sequence[Column]) -> dict[str, str]:
    """The columns whose stored values are not what a rule would see in a run, each with the reason."""
    in_table, reasons = {each.name: each for each in stored if each.in_table}, {}
    for name, kind in ((each.name, each.type) for each in columns):
        if name in job.source.masks or (name in in_table and in_table[name].mask):
            reasons[name] = f"{name} is masked"
        elif name not in in_table:
            reasons[name] = f"{name} is not in {job.source.table}"
        elif in_table[name].type != kind and not kind.widens(in_table[name].type):
            reasons[name] = f"{name} is stored as {in_table[name].type}, and is now declared as {kind}"
    return reasons


def _obstacle(runner: SuiteRunner, rule: Rule, unreadable: dict[str, str]) -> str | None:
    if runner.is_about_batch(rule):
        return "it is about a batch as it was delivered, which the table does not keep"
    read = runner.columns_of(rule)
    if query := runner.queries.get(rule):
        read = {name for name in read if fold(name) in fold(query.text)}
    for name in sorted(read & unreadable.keys()):
        return unreadable[name]
    if runner.reads_spelling(rule):
        return "it judges how the file wrote the value, which the table does not keep"
    return None
