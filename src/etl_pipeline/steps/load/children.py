"""The part of `load` that commits a source's children, in their parent's transaction.

Each child is a source of its own in the ledger. It gets a run for each of its parent's, and a batch for each
of its parent's, which holds the children of the parents that the table now has.
"""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.child import PARENT_KEY
from etl_pipeline.databases.database import TableDefinition
from etl_pipeline.formats.json_children import child_records, member_values
from etl_pipeline.formats.json_text import fault_of
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Batch, Delivery, Plan
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import child_id
from etl_pipeline.model.results import BatchResult, Findings, RunResult
from etl_pipeline.model.rows import CHILDREN
from etl_pipeline.model.types import INTEGER
from etl_pipeline.sources import fingerprint
from etl_pipeline.sources.json_lines import writing_lines
from etl_pipeline.steps.extract import extract, local_path
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.load.commit import commit_batch
from etl_pipeline.steps.load.parents import IS_IN_TABLE, Parents
from etl_pipeline.steps.load.runs import apply_retention, new_result
from etl_pipeline.steps.plan.pinning import ColumnPinner
from etl_pipeline.steps.validate import finish_in_target, validate
from etl_pipeline.storage.disk import writing
from etl_pipeline.write.planner import with_fixes
from etl_pipeline.write.strategies.base import PARENTS


def commit_children(
    job: Job, run: Plan, batch: Batch, parents: Parents, ledger: Ledger, result: BatchResult
) -> None:
    """Call it once the parent's batch is applied, and before it commits. It adds to that batch's `result`."""
    for child in job.pipeline.children_of(job.source):
        own = replace(job, source=_with_parents_types(child, batch), run_id=child_id(run.run_id, child.name))
        own_ledger, started_at = Ledger(ledger.database, ledger.pipeline, child.name), datetime.now(UTC)
        try:
            planned = _plan(own, run, batch, parents, own_ledger, result.findings, findings := Findings())
            if planned:
                result.children[child.name] = _commit(own, planned, own_ledger, findings, started_at)
        finally:
            local_path(own, own.source.label).unlink(missing_ok=True)
        ledger.database.drop(PARENTS)


def child_results(job: Job, run: Plan, batches: list[BatchResult], ledger: Ledger) -> list[RunResult]:
    """The runs of the children, with what an earlier try of this run committed."""
    found = []
    for child in job.pipeline.children_of(job.source):
        own = replace(job, source=child, run_id=child_id(run.run_id, child.name))
        loaded = Ledger(ledger.database, ledger.pipeline, child.name).runs.committed_batches(own.run_id)
        loaded |= {
            each.children[child.name].id: each.children[child.name]
            for each in batches
            if child.name in each.children
        }
        if loaded:
            found.append(
                new_result(own, _run_of(own, run)).model_copy(update={"batches": [*loaded.values()]})
            )
    return found


def _run_of(job: Job, parents: Plan, *batches: Batch) -> Plan:
    return Plan(run_id=job.run_id, started_at=parents.started_at, options=parents.options, batches=batches)


def _with_parents_types(child: Source, batch: Batch) -> Source:
    """The columns that hold the parent's key get the types that it has in the parent's table."""
    assert child.parent
    types, columns = {each.name: each.stored_type for each in batch.columns}, dict(child.columns)
    for name, of_parent in zip(child.parent_key, child.parent.key, strict=True):
        kind = INTEGER if types[of_parent].kind == "minor_units" else types[of_parent]
        columns[name] = columns[name].model_copy(update={"type": kind, "decimal_mark": "."})
    return child.model_copy(update={"columns": columns})


def _plan(
    job: Job,
    run: Plan,
    batch: Batch,
    parents: Parents,
    ledger: Ledger,
    of_parent: Findings,
    findings: Findings,
) -> Plan | None:
    """None if there is no child yet to make a table from."""
    source, stored, latest = job.source, ledger.schemas.latest(job.source.table), ledger.history.latest_load()
    with writing(path := local_path(job, source.label)) as draft:
        count = _write_records(source, parents, draft, ledger, findings)
    is_refresh = run.options.full_refresh
    if latest and not (stored.has_table or is_refresh):
        raise BatchError(f"The table {source.table} is gone. Run a full refresh to load it again.")
    if not (count or stored.has_table):
        of_parent.warnings.append(
            f"No record that loaded has {source.label}, so {source.table} is not made yet."
        )
        return None
    # Its parent has won, so it must be newer than the stored children, whatever this machine's clock says.
    now = max([datetime.now(UTC), *([latest.ended_at + timedelta(microseconds=1)] if latest else [])])
    content = fingerprint(path, source.label, source)
    delivery = Delivery(
        file=source.label, size=path.stat().st_size, stamp="", fingerprint=content, delivered_at=now
    )
    own = Batch(
        id=child_id(batch.id, source.name),
        deliveries=(delivery,),
        table=source.table,
        replaces_table=is_refresh,
        has_lost_parents=parents.has_lost_rows,
        erased=ledger.erasures.in_force(),
    )
    own = ColumnPinner(job, stored.pinned, is_refresh=is_refresh).pin(own)
    return _run_of(job, run, with_fixes(ledger, source, run, own))


def _write_records(source: Source, parents: Parents, file: Path, ledger: Ledger, findings: Findings) -> int:
    """Also fills PARENTS with the keys of the parents whose children are known. Returns how many children."""
    assert source.parent
    name, database = source.name.partition(".")[2], ledger.database
    settings, links = (
        source.parent.children[name],
        dict(zip(source.parent.key, source.parent_key, strict=True)),
    )
    types = {each: kind for each in links.values() if (kind := source.columns[each].type)}
    database.create(PARENTS, TableDefinition(database.sql_types(types)), temporary=True)
    with writing_lines(file) as lines:
        for rows in parents.read():
            values = member_values(rows[CHILDREN].fill_null(""), settings.held_in(name))
            keys = rows.select(
                pl.struct(pl.col(each).cast(pl.String).alias(PARENT_KEY + each) for each in links)
            )
            members = keys.to_series().struct.json_encode().str.slice(1).str.strip_suffix("}")
            is_current = rows[IS_IN_TABLE].gather(values["row"])
            lines.add(child_records(values.filter(is_current), members, is_numbered=not source.has_own_key))
            if others := len(child_records(values.filter(~is_current), members, is_numbered=False)):
                findings.pass_over("of a parent that did not load", others)
            # A record that leaves an array out has an empty one. An endpoint that was not asked says nothing.
            known = (
                rows[values["row"]]
                if settings.url
                else rows.filter(fault_of(rows[CHILDREN].fill_null("")).is_null())
            )
            database.copy(
                PARENTS, database.encode(known.filter(IS_IN_TABLE).select(list(links)).rename(links), types)
            )
    database.analyze(PARENTS, list(types))
    return lines.count


def _commit(job: Job, run: Plan, ledger: Ledger, findings: Findings, started_at: datetime) -> BatchResult:
    [batch], config_hash = run.batches, job.pipeline.config_hash(job.pipeline.source(job.source.name))
    if batch.error:
        raise BatchError(batch.error)
    ledger.runs.start(run, config_hash)
    apply_retention(job, ledger)
    ledger.runs.record_batch(run.run_id, batch, started_at, None)
    with closing(validate(job, batch, partial(extract, job), findings)) as chunks:
        loaded = commit_batch(
            job, run, batch, finish_in_target(job, batch, chunks, ledger, findings), ledger, findings
        )
    ledger.runs.record_batch(run.run_id, batch, started_at, loaded)
    result = new_result(job, run)
    result.batches = [*(ledger.runs.committed_batches(run.run_id) | {loaded.id: loaded}).values()]
    ledger.runs.end(run, config_hash, result)
    return loaded
