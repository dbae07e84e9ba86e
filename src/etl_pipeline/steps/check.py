"""Checking a source without loading it."""

from __future__ import annotations

from etl_pipeline.batches import RunOptions
from etl_pipeline.conform.conformer import formulas
from etl_pipeline.errors import BatchError, ConfigError, PipelineError
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.pinning import declared_columns
from etl_pipeline.steps.plan import plan
from etl_pipeline.steps.stored import read_ledger
from etl_pipeline.steps.work_area import temporary


def check(job: Job, *, offline: bool) -> list[str]:
    """Returns warnings about the files that are there now, and changes nothing.

    Raises `ConfigError` for a wrong suite or setting, and another `PipelineError` if the target or the
    source's server cannot be used. Offline, neither is touched, and nor are the source's files.
    """
    rules = []
    if job.source.suite or job.source.expect:
        from etl_pipeline.quality.rules import read_rules  # Imports Great Expectations.

        rules = read_rules(job.pipeline, job.source)
    if offline:
        return []

    stored = read_ledger(job).schema
    with temporary(job):
        coming = plan(job, RunOptions(dry_run=True, is_trial=True))
    if coming.error and not job.source.is_on_disk:
        raise PipelineError(coming.error)
    shapes = [batch.columns for batch in coming.batches if not batch.error][:1]
    declared = declared_columns(job.source)
    after = stored.with_columns(shapes[0] if shapes else declared, job.source)
    try:
        if conflicts := stored.conflicts(after):
            raise BatchError(f"this changes {' and '.join(conflicts)}, which needs a full refresh.")
        if shapes or stored.version:  # Otherwise the undeclared columns are not known yet.
            formulas(job.source, after.columns)
            for rule in rules:
                rule.bind(after.columns)
    except BatchError as error:
        raise ConfigError(f"{job.pipeline.file.name}: sources.{job.source.name}: {error}") from None
    found = [coming.error, *coming.warnings]
    for batch in coming.batches:
        found += [batch.error, *batch.warnings]
    return list(dict.fromkeys(filter(None, found)))
