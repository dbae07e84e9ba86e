"""Verify: comparing a source with its table by value. The comparison takes no lock, and writes nothing."""

from __future__ import annotations

from collections import Counter
from contextlib import closing
from typing import Literal

from etl_pipeline.ledger import Ledger
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Batch, Plan, RunOptions
from etl_pipeline.model.errors import BatchError, OvertakenError, PipelineError, TransientError, listed
from etl_pipeline.model.results import Findings, RunResult
from etl_pipeline.model.rows import ERASED
from etl_pipeline.model.verification import KINDS, Verified
from etl_pipeline.steps.direct import run_database, run_source
from etl_pipeline.steps.extract import extract
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.load.copying import copy_rows
from etl_pipeline.steps.overlap import ahead
from etl_pipeline.steps.plan import plan
from etl_pipeline.steps.validate import finish_in_target, validate
from etl_pipeline.steps.work_area import temporary
from etl_pipeline.write.planner import plan_write, with_fixes
from etl_pipeline.write.quarantine import Quarantine
from etl_pipeline.write.strategies import strategy_for
from etl_pipeline.write.strategies.repair import Repair
from etl_pipeline.write.unavailable import UnavailableValues

_COMPARING = RunOptions(full_refresh=True, compares=True)


def verify(
    job: Job, *, repairs: bool = False, ignore_gates: bool = False, looks_twice: bool = False
) -> Verified:
    """Compare the source with its table, and with `repairs`, mend the table. A failure is returned.

    With `looks_twice`, a difference counts only if it is still there after an ordinary run, for a row that
    has not changed meanwhile. That is for a source that goes on changing.
    """
    runs: list[RunResult] = []
    try:
        if not job.source.stores_rows:
            return Verified(
                table=job.source.table, status="skipped", warnings=["The target keeps none of its rows."]
            )
        if job.source.parent:
            return Verified(
                table=job.source.table, status="skipped", warnings=["A child cannot be read by itself."]
            )
        found, is_behind = _compare(job)
        # Load waiting files with an ordinary run: a repair would not store their rejects or record them.
        if found.tally and (looks_twice or (repairs and is_behind)):
            runs.append(_raise_if_failed(_load(job, "scheduled" if looks_twice else "manual", ignore_gates)))
            again, is_behind = _compare(job)
            found = _lasting(found, again) if looks_twice else found
            if not (looks_twice or again.tally):
                return found.model_copy(update={"status": "repaired", "runs": runs, "warnings": []})
        if found.tally and repairs:
            _refuse_repair(job, is_behind=is_behind)
            options = _COMPARING.model_copy(update={"ignore_gates": ignore_gates})
            runs.append(repair := run_source(_new_run(job), options))
            _raise_if_failed(repair)
            found.status = "repaired"
    except PipelineError as error:
        found = Verified(table=job.source.table, status="failed", error=str(error))
    return found.model_copy(update={"runs": runs})


def _compare(job: Job) -> tuple[Verified, bool]:
    """Returns the differences, and whether some of the source's files have yet to load."""
    for _ in range(3):
        try:
            return _read_and_compare(_new_run(job))
        except OvertakenError:
            continue
    raise TransientError("Another run loaded each time that the source was read. Verify it between two runs.")


def _read_and_compare(job: Job) -> tuple[Verified, bool]:
    with temporary(job):
        run = plan(job, _COMPARING.model_copy(update={"dry_run": True}))
        if run.error or not run.batches:
            raise BatchError(run.error or " ".join(run.warnings) or "There is nothing to compare it with.")
        with job.environment.reading(job.source.name, dry_run=True) as ledger:
            assert ledger
            with ledger.database.transaction(keep=False, writes=False):
                found = _compare_batch(job, run, run.batches[0], ledger)
            files = ledger.files.history() if job.source.reads_files else None
            waiting = [
                each.file for each in run.batches[0].deliveries if files and not files.has_loaded(each)
            ]
    found.warnings += [f"These have not loaded yet: {listed(waiting)}."] * bool(waiting and found.tally)
    return found, bool(waiting)


def _compare_batch(job: Job, run: Plan, batch: Batch, ledger: Ledger) -> Verified:
    if batch.error:
        raise BatchError(batch.error)
    batch = with_fixes(ledger, job.source, run, batch).model_copy(
        update={"erased": ledger.erasures.in_force()}
    )
    written, findings = plan_write(ledger, job.source, run, batch, keeps_undo=False), Findings()
    if written.schema.rewrites or written.schema.is_blocked:
        raise BatchError(
            f"A type, a mask or the key in the pipeline file differs from that of {written.table}. "
            "Run the source first."
        )
    comparison = Repair(ledger, written)
    unavailable = UnavailableValues(comparison.stage)
    with closing(validate(job, batch, lambda each: ahead(extract(job, each)), findings)) as chunks:
        checked = finish_in_target(job, batch, chunks, ledger, findings)
        copy_rows(job, checked, unavailable, Quarantine(ledger, written))
    unavailable.fill()
    _, found = comparison.compare()

    explained = Counter({"quarantine": findings.bad, "erasure": findings.passed_over.get(ERASED, 0)})
    for (_, cause), rows in found.items():
        if cause and cause != "rejected":  # Its row in the source is among the bad ones.
            explained[cause] += rows
    counts: dict[str, int] = {kind: found[kind, None] for kind in KINDS}
    return Verified(
        table=written.table,
        status="differs" if any(counts.values()) else "equal",
        read=findings.read,
        rows={kind: comparison.first(kind, limits.NAMED_DIFFERENCES) for kind in KINDS if counts[kind]},
        explained=+explained,
    ).model_copy(update=counts)


def _lasting(first: Verified, second: Verified) -> Verified:
    """The second comparison. If it shares no difference with the first, the table counts as equal."""
    before, after = (
        {(kind, str(each.key), each.row_hash) for kind, rows in found.rows.items() for each in rows}
        for found in (first, second)
    )
    if before & after or not after:
        return second
    warning = f"Some rows changed while they were compared: {second.tally}."
    return Verified(
        table=second.table, status="equal", read=second.read, explained=second.explained, warnings=[warning]
    )


def _load(job: Job, trigger: Literal["scheduled", "manual"], ignore_gates: bool) -> RunResult:
    options, source = RunOptions(trigger=trigger, ignore_gates=ignore_gates), job.source
    if not source.member:
        return run_source(_new_run(job), options)
    _, own, tables = run_database(job.environment, source.loader, options, [source.name])
    return tables.get(source.name, own)


def _refuse_repair(job: Job, *, is_behind: bool) -> None:
    source = job.source
    obstacles = {
        "it would rewrite history. An ordinary run adds the versions that are new": strategy_for(
            source
        ).keeps_versions,
        "its children would be left behind. Run a full refresh": bool(source.children),
        "rows with no key cannot be told apart in the lake. Run a full refresh": bool(
            source.lake and not source.key
        ),
        "some of its files have not loaded. A backfill or a full refresh loads them": is_behind,
    }
    for obstacle in (each for each, applies in obstacles.items() if applies):
        raise BatchError(f"{source.table} differs from its source, and cannot be repaired, since {obstacle}.")


def _raise_if_failed(run: RunResult) -> RunResult:
    if run.error:
        raise (TransientError if run.is_transient else BatchError)(run.error)
    return run


def _new_run(job: Job) -> Job:
    return Job(job.environment, job.source)
