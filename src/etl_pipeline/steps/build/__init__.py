"""Build: all of a pipeline's transforms, in order, in one transaction."""

from __future__ import annotations

import logging
from datetime import UTC, datetime
from uuid import uuid4

from etl_pipeline.config import Pipeline
from etl_pipeline.config.lineage import Inputs, inputs
from etl_pipeline.config.transforms import TRANSFORMS, Transform
from etl_pipeline.databases.database import ForeignKey
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Plan, RunOptions
from etl_pipeline.model.errors import BatchError, ConfigError, TransientError, listed
from etl_pipeline.model.results import BatchResult, Counts, RunResult
from etl_pipeline.model.rows import EXTRACTED_AT, FILE, RUN_ID, STEPS
from etl_pipeline.model.text import counted
from etl_pipeline.steps.job import Environment
from etl_pipeline.steps.outbox import Outbox
from etl_pipeline.steps.pending_migrations import announce_held
from etl_pipeline.steps.publish import publish_build
from etl_pipeline.write.references import ParentTable
from etl_pipeline.write.transform_result import TransformResult
from etl_pipeline.write.transform_table import TransformTable

log = logging.getLogger(__name__)


def build(environment: Environment, options: RunOptions) -> RunResult:
    """A failure is in the result, and leaves every table as it was. Each table is one of its batches."""
    pipeline, now = environment.pipeline, datetime.now(UTC)
    plan = Plan(run_id=str(uuid4()), started_at=now, options=options)
    tables = listed([transform.name for transform in pipeline.transforms])
    run = {"run_id": plan.run_id, "started_at": now, "ended_at": now, "dry_run": options.dry_run}
    result = RunResult.model_validate(
        run | {"pipeline": pipeline.name, "source": TRANSFORMS, "table": tables, "is_build": True}
    )
    config_hash = pipeline.config_hash(None)
    try:
        with environment.locked(TRANSFORMS, dry_run=options.dry_run) as ledger:
            result.target = ledger.database.label()
            with ledger.database.transaction():
                ledger.runs.start(plan, config_hash)
            try:
                result.earlier = ledger.history.runs(before=now, only="that read")
                _build_all(environment, plan, ledger, result)
            except (BatchError, ConfigError, TransientError) as error:
                _fail(result, error)
            result.ended_at = datetime.now(UTC)
            with ledger.database.transaction():
                ledger.runs.end(plan, config_hash, result)
    except (BatchError, TransientError) as error:
        _fail(result, error)
    return publish_build(environment, result)


def _fail(result: RunResult, error: Exception) -> None:
    culprit = next((each for each in result.batches if each.status == "failed"), None)
    result.fault = result.fault or (f"{culprit.file}: {error}" if culprit else str(error))
    result.is_transient = isinstance(error, TransientError)
    for each in result.batches:
        each.status, each.counts = "failed" if each is culprit else "skipped", Counts()


def _build_all(environment: Environment, plan: Plan, ledger: Ledger, result: RunResult) -> None:
    pipeline = environment.pipeline
    database, reads = ledger.database, inputs(pipeline)
    needed = {source.name: source.table for each in reads.values() for source in each.sources}
    if waiting := [name for name, table in needed.items() if not database.has_table(table)]:
        result.warnings.append(f"Nothing was built, since {listed(waiting)} has not loaded yet.")
        return
    with database.transaction(repeatable_read=True):
        for transform in reversed(pipeline.transforms):  # Children first.
            if ledger.schemas.latest(transform.name).has_table:
                database.empty(transform.name)
        for transform in pipeline.transforms:
            result.batches.append(table := BatchResult(id=str(uuid4()), file=transform.name, status="failed"))
            _build(environment, transform, reads[transform.name], plan, ledger, table)
            table.status = "succeeded"
        for table in result.batches:
            _verify_parents(pipeline, table.file, ledger)
            ledger.runs.record_table(plan, table)
        for transform in pipeline.transforms:
            Outbox(environment, ledger, transform).record_whole()


def _build(
    environment: Environment,
    transform: Transform,
    reads: Inputs,
    plan: Plan,
    ledger: Ledger,
    result: BatchResult,
) -> None:
    pipeline = environment.pipeline
    name, settings, findings = transform.name, pipeline.load_table(transform.name), result.findings
    built = TransformResult(ledger.database, pipeline.sql(transform))
    log.info("[TRANSFORM] %s: %d rows%s", name, built.rows, f" ({transform.type})" * bool(transform.type))
    findings.read, findings.nulls = built.rows, built.nulls()
    findings.warnings += built.verify(settings)
    if transform.has_rules:
        from etl_pipeline.steps.build.table_rules import judge_table  # Imports Great Expectations.

        judge_table(pipeline, transform, built, findings)

    links = _links(pipeline, name)
    table = TransformTable(ledger, built, settings, links, may_rewrite=plan.options.full_refresh)

    def announce() -> list[str]:
        return [
            announce_held(environment, name, each, dry_run=plan.options.dry_run) for each in table.pending()
        ]

    if table.is_blocked:
        raise BatchError(" ".join(["its values would be lost in the table's types.", *announce()]))
    for link in links:  # Before the database refuses them, and says less.
        _refuse_orphans(
            ledger, built.table, built.column(link.column), f"{link.table}.{link.parent_column}", pipeline
        )
    lineage = {
        FILE: ",".join(source.label for source in reads.sources),
        EXTRACTED_AT: plan.started_at,
        RUN_ID: plan.run_id,
        STEPS: ",".join(reads.transforms),
    }
    table.publish(lineage, plan.run_id)
    ledger.database.drop(built.table)
    findings.warnings += announce()
    result.counts = Counts(read=built.rows, inserted=built.rows)
    log.info("[LOAD] %s: %d rows", name, built.rows)


def _links(pipeline: Pipeline, table: str) -> list[ForeignKey]:
    """The foreign keys to declare: those to the key of an earlier transform.

    One to a source's table would keep that source from replacing its rows, so it is only verified.
    """
    names = [transform.name for transform in pipeline.transforms]
    links = []
    for foreign in pipeline.load_table(table).foreign_keys:
        parent = pipeline.parent(foreign.references)
        key = [name.lower() for name in pipeline.load_table(parent.table).primary_key]
        if parent.table in names[: names.index(table)] and key == [parent.column]:
            links.append(ForeignKey(foreign.column, parent.table, parent.column))
    return links


def _verify_parents(pipeline: Pipeline, table: str, ledger: Ledger) -> None:
    columns = {name.lower(): name for name in ledger.database.columns(table)}
    for foreign in pipeline.load_table(table).foreign_keys:
        try:
            _refuse_orphans(ledger, table, columns[foreign.column.lower()], foreign.references, pipeline)
        except BatchError as error:
            raise BatchError(f"{table}: {error}") from None
    log.info("[VERIFY] %s: its row count, keys and references hold", table)


def _refuse_orphans(ledger: Ledger, table: str, column: str, reference: str, pipeline: Pipeline) -> None:
    if found := ParentTable(ledger.database, pipeline.parent(reference)).orphans_in(table, column):
        values = listed([f"{value!s:.80}" for value, _ in found], 5)
        orphans = counted(sum(rows for _, rows in found), "row")
        raise BatchError(f"{orphans} had a {column} that is not in {reference}: {values}.")
