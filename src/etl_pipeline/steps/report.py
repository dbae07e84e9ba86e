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
    followers = {"adoptions": result.adoptions, "children": result.children}
    result = result.model_copy(
        update={name: [report(environment, each) for each in runs] for name, runs in followers.items()}
    )
    if result.status == "skipped":
        return result
    try:
        archive = environment.archive(result.source)
        store = archive.store
        if any(batch.findings.rules for batch in result.batches):
            result.data_docs = store.locate(_write_data_docs(environment, archive, result))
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


def _write_data_docs(environment: Environment, archive: Archive, result: RunResult) -> str:
    from etl_pipeline.quality.suites import import_plugins  # These import Great Expectations.
    from etl_pipeline.report import data_docs

    pipeline, suites = environment.pipeline, {}
    tables = {each.name: each for each in pipeline.transforms}
    for batch in result.batches:
        settings = tables[batch.file] if result.is_build else pipeline.source(result.source)
        suites[batch.id] = settings.suite
    for each in (each for each in pipeline.validated(result.source) if each.has_rules):
        import_plugins(pipeline, each)  # A custom expectation renders itself.
    return data_docs.write(archive, result, suites, environment.links)
