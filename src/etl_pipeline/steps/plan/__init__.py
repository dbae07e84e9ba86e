"""Plan: find what the source has delivered, skip what has loaded, and group the rest into batches."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime

from etl_pipeline.config import Source
from etl_pipeline.config.secret import Secret
from etl_pipeline.config.variables import unset_variables
from etl_pipeline.ledger.files import FileHistory, FileStatus
from etl_pipeline.model.batches import Batch, Delivery, Plan, RunOptions
from etl_pipeline.model.errors import BatchError, TransientError, listed
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.plan.after_load import move_loaded_files
from etl_pipeline.steps.plan.batching import choose_batches
from etl_pipeline.steps.plan.dates import due_dates, own_dates
from etl_pipeline.steps.plan.deliveries import find_deliveries
from etl_pipeline.steps.plan.pinning import ColumnPinner
from etl_pipeline.steps.plan.stored import LedgerState, read_ledger
from etl_pipeline.write.consistency import refuse_emptied_table
from etl_pipeline.write.strategies import strategy_for

_FORCE = "--force (in Airflow, the force param)"


def plan(job: Job, options: RunOptions) -> Plan:
    """Reads the ledger and takes no lock, so `load` checks again. It changes no table."""
    if job.source.is_sealed:
        Secret()  # Before anything is fetched.
    run = Plan(run_id=job.run_id, started_at=datetime.now(UTC), options=options)
    try:
        if job.source.is_snapshot and not options.dry_run:
            move_loaded_files(job)  # What a killed run left of the last snapshot must not pass for a new one.
        stored = read_ledger(job, dry_run=options.dry_run)
        if _has_new_key(job.source, stored) and not options.compares:
            run = run.model_copy(
                update={
                    "options": options.model_copy(update={"full_refresh": True}),
                    "warnings": (f"{job.source.label} has another key now, so its copy is rebuilt.",),
                }
            )
        run = run.model_copy(
            update={"mark": stored.mark, "due_dates": due_dates(job.source, options, stored.backlog)}
        )
        return _plan(job, run, stored)
    except (BatchError, TransientError) as error:
        return run.model_copy(update={"error": str(error), "is_transient": isinstance(error, TransientError)})


def _plan(job: Job, run: Plan, stored: LedgerState) -> Plan:
    source, options = job.source, run.options
    is_whole = options.full_refresh or source.is_snapshot
    if options.full_refresh and options.is_backfill:
        raise BatchError("A full refresh reads every date, so it cannot be part of a backfill.")
    _check_table(source, options, stored)
    if stored.is_held and options.trigger == "scheduled":
        warning = "Nothing was read, since a run was undone. Run the source by hand to release it."
        return run.model_copy(update={"warnings": (warning,)})
    found = find_deliveries(job, run, stored)
    history, warnings = found.history, [*run.warnings, *found.warnings]
    if unset := unset_variables(source.query or ""):
        warnings.append(
            f"query holds {listed(unset)}, which is not set in the environment, and was sent as it is."
        )
    if options.is_backfill and not (source.dated or source.incremental):
        warnings.append("The source has no dated path and is not incremental, so it was read as in any run.")
    chosen = choose_batches(source, options, found.deliveries, history, stored)
    batches, warnings = chosen.batches, warnings + chosen.warnings
    gone = _gone_snapshot(source, batches, stored)
    if options.compares:  # Of several snapshots, the table has the last.
        if gone:
            raise BatchError(f"{gone} So there is nothing to compare it with.")
        batches = [
            each.model_copy(update={"replaces_table": False, "is_compared": True}) for each in batches[-1:]
        ]
    elif options.full_refresh and not options.force and not source.is_snapshot:
        _refuse_if_files_are_gone(chosen.considered, history)
    elif options.full_refresh and not options.force and gone and not strategy_for(source).keeps_versions:
        raise BatchError(f"{gone} Put them back, or to go back to the older one, use {_FORCE}.")

    planned = {delivery.file for batch in batches for delivery in batch.deliveries}
    skipped = [each for each in chosen.considered if source.reads_files and each.file not in planned]
    repeats = [each for each in skipped if is_whole or not history.untouched(each.file, each.stamp)]
    if strategy_for(source).withdraws_files(source) and not is_whole:
        warnings += [
            f"{each.file} now holds content that loaded under another name, so its earlier rows were not "
            "replaced. A full refresh removes them."
            for each in skipped
            if history.replaced_by(each)
        ]
    if source.dated and not is_whole:
        warnings += [f"{each.file} was skipped, since another file had the same content." for each in repeats]

    own, seen = own_dates(source, options), {each.dated for each in found.deliveries if each.dated}
    if options.dag_run_id and seen.intersection(own):  # A file for any date of its interval will do.
        run = run.model_copy(update={"due_dates": tuple(each for each in run.due_dates if each not in own)})
    had_loaded = {each.dated for each in found.deliveries if each.dated and not history.was_undone(each)}

    pinner = ColumnPinner(job, stored.schema, is_refresh=options.rebuilds)
    return run.model_copy(
        update={
            "batches": tuple(_fail(batch, found.unreadable) or pinner.pin(batch) for batch in batches),
            "repeats": tuple(repeats),
            "renames": tuple(found.renames),
            "dated_path": history.dated_path,
            "skipped_dates": tuple(had_loaded & {*run.due_dates, *stored.owed_dates}),
            "skipped_files": len(skipped),
            "warnings": tuple(warnings),
            "error": found.error,
        }
    )


def _has_new_key(source: Source, stored: LedgerState) -> bool:
    """A copy with deleted rows or versions, which are in `extras`, has more than its table could give."""
    is_other = stored.has_table and set(stored.schema.key) != set(source.key)
    return source.is_mirror and is_other and not (stored.schema.extras or stored.schema.adopted)


def _check_table(source: Source, options: RunOptions, stored: LedgerState) -> None:
    """Raises `BatchError` if the run cannot go on from what the table holds."""
    if options.compares and not stored.has_table:
        raise BatchError(f"There is no table {source.table} to compare with. Run the source first.")
    if options.rebuilds and strategy_for(source).keeps_versions and stored.has_rows:
        raise BatchError(f"A full refresh would erase the history in {source.table}. To start anew, drop it.")
    if stored.was_emptied:
        refuse_emptied_table(source, is_refresh=options.full_refresh, is_snapshot=source.is_snapshot)
    if not stored.latest or options.full_refresh or source.is_snapshot:
        return
    loaded_into = source.table if stored.schema.adopted else stored.latest.table_name
    if loaded_into != source.table or not stored.has_table:
        problem = "is gone" if loaded_into == source.table else f"lacks what was loaded into {loaded_into}"
        raise BatchError(f"The table {source.table} {problem}. Run a full refresh to load it again.")


def _fail(batch: Batch, unreadable: dict[str, str]) -> Batch | None:
    errors = [unreadable[delivery.file] for delivery in batch.deliveries if delivery.file in unreadable]
    return batch.model_copy(update={"error": errors[0]}) if errors else None


def _gone_snapshot(source: Source, batches: Sequence[Batch], stored: LedgerState) -> str | None:
    """Says so, if the table has a later snapshot than any that is there."""
    latest = stored.latest if source.is_snapshot and stored.has_table else None
    if batches and latest and latest.is_newer_than(batches[-1]):
        return f"The snapshot in {source.table} is newer than {batches[-1].label}, and its files are gone."
    return None


def _refuse_if_files_are_gone(deliveries: Sequence[Delivery], history: FileHistory) -> None:
    present = {known for each in deliveries for known in history.copies(each.file, each.fingerprint)}
    if gone := sorted(
        {each.name for each in history.known if each.status is FileStatus.LOADED and each not in present}
    ):
        raise BatchError(
            f"A full refresh would lose the rows of files that once loaded and are now gone or changed: "
            f"{listed(gone)}. Put them back, or use {_FORCE}."
        )
