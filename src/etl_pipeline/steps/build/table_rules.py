"""The part of `build` that runs a transform's expectations on its result."""

from __future__ import annotations

import polars as pl

from etl_pipeline.config import ColumnType, Pipeline
from etl_pipeline.config.transforms import Transform
from etl_pipeline.conform.values import read_stored
from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.results import Findings
from etl_pipeline.model.text import counted
from etl_pipeline.quality.suite_runner import SuiteRunner
from etl_pipeline.quality.suites import read_rules
from etl_pipeline.write.batch_table import BatchTable
from etl_pipeline.write.transform_result import TransformResult


def judge_table(pipeline: Pipeline, transform: Transform, built: TransformResult, findings: Findings) -> None:
    """A table has no quarantine, so this raises `BatchError` if any critical rule fails."""
    expected = {name.lower(): each.type for name, each in pipeline.load_table(transform.name).columns.items()}

    def type_of(name: str) -> ColumnType:
        stated = expected.get(name.lower())  # SQLite keeps times as text.
        return stated if stated and stated.is_time else built.kind(name)

    columns = [Column(name=name, type=type_of(name)) for name in built.types]
    rules = read_rules(pipeline, transform)
    runner = SuiteRunner(rules, columns, list(built.types), pipeline.target.type)
    named = {column.name for rule in rules for column in rule.bind(columns).values()}
    whole = {
        "_",
        *(runner.all_rows_columns or ()),
        *(runner.across_columns or ()),
        *(runner.batch_columns or ()),
    }
    held = []
    try:
        for text in built.text(list(named)):
            rows = read_stored(text, columns)
            runner.judge_each_row(rows, text, None)
            held.append(rows.select(whole))
        if runner.all_rows_columns is not None:
            with BatchTable.temporary(built.database, columns, copy_of=built.table) as table:
                table.complete()
                runner.judge_all_rows(pl.concat(held), table)
        runner.judge_across_rows(pl.concat(held))
        runner.judge_batch(pl.concat(held))
    finally:
        findings.rules = runner.results()
    failed = [
        f"{each.description} fails in {counted(each.result['unexpected_count'], 'row')}"
        for each in findings.rules
        if not each.success and each.expectation.get("severity", "critical") == "critical"
    ]
    if failed:
        raise BatchError(f"{'; '.join(failed)}.")
