"""What a person does with a source's rejects: fix, replay, dismiss and reopen them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.rejects import event
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.model.rejects import OnConflict, Selection, StoredReject
from etl_pipeline.model.results import RunResult
from etl_pipeline.model.text import counted
from etl_pipeline.operations.quarantine.conflicts import KeyConflictError, find_conflicts
from etl_pipeline.operations.quarantine.edits import Changes, Editor
from etl_pipeline.steps.closing import close_run
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.replay import replay


class ChangedError(ConfigError):
    """What somebody asked to change is no longer as they saw it."""


@dataclass(frozen=True)
class Dismissed:
    rejects: int
    #: When they were dismissed. As `Selection.closed_at`, it selects exactly these rejects.
    closed_at: datetime | None


@dataclass(frozen=True)
class Reopened:
    reopened: int
    #: The rejects that stay dismissed, since a later delivery has replaced their file or their table.
    replaced: int

    def __add__(self, other: Reopened) -> Reopened:
        return Reopened(self.reopened + other.reopened, self.replaced + other.replaced)

    def summary(self) -> str:
        done = f"Reopened {counted(self.reopened, 'reject')}."
        if not self.replaced:
            return done
        return (
            f"{done} Left {counted(self.replaced, 'reject')} dismissed, since a later delivery has replaced "
            "the file or the table."
        )


def fix(
    job: Job,
    changes: Mapping[int, Changes],
    by: str,
    *,
    revisions: Mapping[int, int] | None = None,
    on_conflict: OnConflict | None = None,
) -> RunResult:
    """Edit these rejects, and replay them. Raises `ConfigError`, and edits none, if one cannot be edited.

    `revisions` are those that the editor saw. A fix that moves a row onto another's key needs `on_conflict`.
    """
    with job.environment.locked(job.source.name) as ledger:
        rejects, editor = _replayable(job, ledger, list(changes), revisions or {}), Editor(job, ledger, by)
        edited = {each.id: editor.apply(each, changes[each.id]) for each in rejects if changes[each.id]}
        conflicts = find_conflicts(job, ledger, rejects, edited)
        if conflicts and not on_conflict:
            raise KeyConflictError(conflicts)
        given_up = tuple(each.reject.id for each in conflicts if on_conflict == "keep")
        with ledger.database.transaction():
            if given_up:
                entry = event("dismiss", by=by, note="its fix has another row's key, and that row was kept")
                ledger.rejects.close(ledger.rejects.ids(Selection(ids=given_up)), "dismissed", entry)
            if stored := [edited[each] for each in edited.keys() - set(given_up)]:
                undoable_run = job.run_id if job.pipeline.retention.undo else None
                replace(ledger.rejects, undoable_run=undoable_run).edit(stored)
        result = replay(job, ledger, Selection(source=job.source.name, ids=tuple(changes)), by)
    result.warnings += [each.outcome(on_conflict) for each in conflicts]
    return close_run(job, result)


def replay_rejects(job: Job, selection: Selection, by: str, *, expected: int | None = None) -> RunResult:
    """Replay the open rejects in `selection`. One that has run out of attempts must be named by its id."""
    if selection.ids is not None:
        return fix(job, {reject_id: {} for reject_id in selection.ids}, by)
    selection = selection.narrowed(source=job.source.name, status="quarantined")
    with job.environment.locked(job.source.name) as ledger:
        _check_count(ledger, selection, expected)
        result = replay(job, ledger, selection, by)
    return close_run(job, result)


def dismiss(
    job: Job, selection: Selection, by: str, note: str | None, *, expected: int | None = None
) -> Dismissed:
    selection = selection.narrowed(source=job.source.name, status="quarantined")
    with job.environment.locked(job.source.name) as ledger, ledger.database.transaction():
        _check_count(ledger, selection, expected)
        count = ledger.rejects.close(
            ledger.rejects.ids(selection), "dismissed", event("dismiss", by=by, note=note)
        )
        return Dismissed(count, ledger.rejects.last_closed() if count else None)


def reopen(job: Job, selection: Selection, by: str, *, expected: int | None = None) -> Reopened:
    selection = selection.narrowed(source=job.source.name, status="dismissed")
    with job.environment.locked(job.source.name) as ledger, ledger.database.transaction():
        _check_count(ledger, selection, expected)
        reopened = ledger.rejects.reopen(ledger.rejects.ids(selection), event("reopen", by=by))
        return Reopened(reopened, ledger.rejects.search.count(selection))


def _check_count(ledger: Ledger, selection: Selection, expected: int | None) -> None:
    if expected is not None and (found := ledger.rejects.search.count(selection)) != expected:
        raise ChangedError(
            f"Nothing was changed, since the filters now match {counted(found, 'reject')}, not {expected:,}."
        )


def _replayable(job: Job, ledger: Ledger, ids: list[int], revisions: Mapping[int, int]) -> list[StoredReject]:
    rejects = list(ledger.rejects.search.each(Selection(source=job.source.name, ids=tuple(ids))))
    for missing in set(ids) - {each.id for each in rejects}:
        raise ConfigError(f"{job.source.name} has no reject {missing}.")
    for reject in rejects:
        if not reject.can_be_replayed:
            state = "a duplicate, kept as evidence" if reject.status == "condemned" else reject.status
            raise ConfigError(f"Reject {reject.id} is {state}, so it cannot be replayed.")
        if revisions.get(reject.id, reject.revision) != reject.revision:
            raise ChangedError(
                f"Nothing was saved: this row has changed since you read it (reject {reject.id})."
            )
    return rejects
