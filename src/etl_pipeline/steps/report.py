"""Report: the quality report of a run, and Data Docs for each batch that was validated."""

from __future__ import annotations

import logging

from etl_pipeline.model.errors import PipelineError
from etl_pipeline.model.results import RunResult
from etl_pipeline.report import quality_report
from etl_pipeline.report.archive import Archive
from etl_pipeline.steps.job import Environment

log = logging.getLogger(__name__)


def report(environment: Environment, result: RunResult) -> RunResult:
    """The result, with where its pages are. A run that found nothing new gets none."""
    result = result.model_copy(update={"adoptions": [report(environment, each) for each in result.adoptions]})
    if result.status == "skipped":
        return result
    try:
        store = environment.pages()
        archive = Archive(store, result.pipeline, result.source)
        if any(batch.findings.rules for batch in result.batches):
            from etl_pipeline.report import data_docs  # Imports Great Expectations.

            result.data_docs = store.locate(data_docs.write(archive, result, environment.links))
        name = archive.make_room("reports", result)
        store.put(
            name,
            quality_report.compose(environment.pipeline, [result], store.locate(name), environment.links),
        )
        result.report = store.locate(name)
        log.info("[REPORT] %s", result.report)
    except PipelineError as error:
        result.warnings = [*result.warnings, f"The report could not be written: {error}"]
    return result
