"""Report: the quality report of a run, and Data Docs for each batch that was validated."""

from __future__ import annotations

from etl_pipeline.config import Pipeline
from etl_pipeline.report import quality_report
from etl_pipeline.report.archive import run_path
from etl_pipeline.results import RunResult


def report(pipeline: Pipeline, result: RunResult) -> RunResult:
    """The result, with where its pages are. A run that found nothing new gets none."""
    if result.status == "skipped":
        return result
    result = result.model_copy()
    try:
        if any(batch.findings.rules for batch in result.batches):
            from etl_pipeline.report import data_docs  # Imports Great Expectations.

            result.data_docs = data_docs.write(pipeline.var / "data_docs", result)
        file = run_path(pipeline.var / "reports", result, ".html")
        quality_report.write(file, [result])
        result.report = file
    except OSError as error:
        result.warnings = [*result.warnings, f"The report could not be written: {error}"]
    return result
