"""Checking a source or the transforms, and changing nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl

from etl_pipeline.config.code import import_code
from etl_pipeline.config.lineage import inputs
from etl_pipeline.config.table_references import table_references
from etl_pipeline.conform.conformer import formulas
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.schemas import Schema
from etl_pipeline.model.batches import Column, RunOptions
from etl_pipeline.model.errors import BatchError, ConfigError, PipelineError, listed
from etl_pipeline.model.rows import LINE, dtype
from etl_pipeline.monitor.notifier import channel
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.outbox import Outbox, columns_of
from etl_pipeline.steps.pending_migrations import announce_held
from etl_pipeline.steps.plan import plan
from etl_pipeline.steps.plan.pinning import declared_columns
from etl_pipeline.steps.plan.stored import read_ledger
from etl_pipeline.steps.validate import runner_of
from etl_pipeline.steps.validate.all_rows import AT, find_faults
from etl_pipeline.steps.work_area import temporary
from etl_pipeline.write.strategies import schema_change

if TYPE_CHECKING:
    from etl_pipeline.quality.rules import Rule


def check(job: Job, *, offline: bool) -> list[str]:
    """Returns warnings about the files that are there now, and changes nothing.

    Raises `ConfigError` for a wrong suite or setting, and another `PipelineError` if the target or the
    source's server cannot be used. Offline, neither is touched, and nor are the source's files.
    """
    rules = []
    if job.source.has_rules:
        from etl_pipeline.quality.suites import read_rules  # Imports Great Expectations.

        rules = read_rules(job.pipeline, job.source)
    source = job.source
    callbacks = [name for names in source.airflow.callbacks.values() for name in names]
    for name in filter(None, [*callbacks, source.call, source.prepare, source.clean]):
        import_code(name, job.pipeline.root)
    if offline or source.parent:
        return []

    stored = read_ledger(job, dry_run=True).schema
    with temporary(job):
        coming = plan(job, RunOptions(dry_run=True, is_trial=True))
    if coming.error and not source.is_on_disk:
        raise PipelineError(coming.error)
    shapes = [batch.columns for batch in coming.batches if not batch.error][:1]
    columns = stored.with_columns(
        *(shapes[0] if shapes else declared_columns(job.source, stored.columns))
    ).columns
    try:
        held = _held_changes(job, columns) if stored.columns else []
        if shapes or stored.columns:  # Otherwise the undeclared columns are not known yet.
            formulas(job.source, columns)
            for rule in rules:
                rule.bind(columns)
            held += _try_sql(job, [rule for rule in rules if rule.is_sql], columns)
    except BatchError as error:
        raise ConfigError(f"{job.pipeline.file.name}: {job.source.setting}: {error}") from None
    _check_destinations(job, columns)
    found = [*held, coming.error, *coming.warnings]
    for batch in coming.batches:
        found += [batch.error, *batch.warnings]
    return list(dict.fromkeys(filter(None, found)))


def check_transforms(environment: Environment) -> list[str]:
    """Check the transforms' files and suites. Their SQL needs the sources' tables, so a dry run tests it."""
    inputs(environment.pipeline)
    for transform in environment.pipeline.transforms:
        if transform.has_rules:
            from etl_pipeline.quality.suites import read_rules

            read_rules(environment.pipeline, transform)
    return []


def check_alerts(environment: Environment) -> list[str]:
    """Check that Apprise can read each address of the alerts. Nothing is sent."""
    assert environment.pipeline.alerts
    for url in (*environment.pipeline.alerts.critical, *environment.pipeline.alerts.warning):
        channel(url)
    return []


def _check_destinations(job: Job, columns: Sequence[Column]) -> None:
    """Check that each destination answers and can hold the columns, and that its table, if any, is ours."""
    with job.environment.connect() as database:
        ledger = Ledger(database, job.pipeline.name, job.source.name)
        for replica in Outbox(job.environment, ledger, job.source).replicas():
            try:
                with replica.table.errors():
                    replica.held(ledger)
                    if columns:
                        replica.table.check(columns_of(Schema.of(columns, ())))
            except PipelineError as error:
                raise PipelineError(f"{replica.label}: {error}") from None


def _try_sql(job: Job, rules: Sequence[Rule], columns: Sequence[Column]) -> list[str]:
    """Run each rule on a batch with no rows. Returns warnings, and raises `BatchError` for wrong SQL."""
    if not rules:
        return []
    pipeline, warnings = job.pipeline, []
    ours = {each.table for each in pipeline.all_sources.values()} | {
        each.name for each in pipeline.transforms
    }
    schema = {each.name: dtype(each.type) for each in columns} | {AT: pl.UInt32(), LINE: pl.Int64()}
    with job.environment.connect() as database:
        for rule in rules:
            # As a warning, since a rule about the batch may well fail on an empty one.
            runner = runner_of(job, [rule.with_severity("warning")], columns)
            queries = runner.queries.values()
            read = {
                each.name for query in queries for each in table_references(query.text, pipeline.target.type)
            }
            if waiting := sorted(name for name in read & ours if not database.has_table(name)):
                warnings.append(f"{rule.title} was not tried, since {listed(waiting)} has not loaded yet.")
                continue
            find_faults(runner, [pl.DataFrame(schema=schema)], database, is_whole_batch=True)
            if rule.is_critical and not all(query.traced for query in queries):
                warnings.append(
                    f"{rule.title} does not select rows of {{batch}}, so it is a rule about the batch: "
                    "if it returns anything, nothing loads."
                )
    return warnings


def _held_changes(job: Job, columns: Sequence[Column]) -> list[str]:
    """A warning for each pending migration. Raises `BatchError` if one of them blocks every load."""
    with job.environment.connect() as database:
        ledger = Ledger(database, job.pipeline.name, job.source.name)
        change = schema_change(ledger, job.source, columns, may_rewrite=False, is_whole=True)
        messages = [
            announce_held(job.environment, job.source.table, each, dry_run=True) for each in change.pending()
        ]
    if change.is_blocked:
        raise BatchError(" ".join(messages))
    return messages
