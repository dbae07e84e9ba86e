"""What a person does with a source's rejects: fix, replay and dismiss them."""

from __future__ import annotations

import csv
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from etl_pipeline.config.secret import Secret
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.rejects import Edit, event
from etl_pipeline.model.errors import ConfigError, did_you_mean, listed
from etl_pipeline.model.rejects import Selection, StoredReject, showable
from etl_pipeline.model.results import RunResult
from etl_pipeline.model.rows import REDACTED
from etl_pipeline.steps.closing import close_run
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.replay import columns_of, replay
from etl_pipeline.steps.validate.evidence import clear_fields

#: New values as text, by column. An empty one is null.
Changes = Mapping[str, str]


def fix(job: Job, changes: Mapping[int, Changes], by: str) -> RunResult:
    """Edit these rejects, and replay them. Raises `ConfigError`, and edits none, if one cannot be edited."""
    selection = Selection(source=job.source.name, ids=tuple(changes))
    with job.environment.locked(job.source.name) as ledger:
        names = editable_columns(job, ledger)
        secret = Secret() if job.source.masks else None
        edits = [
            _edit(job, reject, changes[reject.id], names, secret, by)
            for reject in _replayable(job, ledger, selection)
            if changes[reject.id]
        ]
        if edits:
            with ledger.database.transaction():
                replace(
                    ledger.rejects, undoable_run=job.run_id if job.pipeline.retention.undo else None
                ).edit(edits)
        result = replay(job, ledger, selection, by)
    return close_run(job, result)


def replay_rejects(job: Job, selection: Selection, by: str) -> RunResult:
    """The open ones that it selects. One that has run out of attempts has to be named by its id."""
    if selection.ids is not None:
        return fix(job, {reject_id: {} for reject_id in selection.ids}, by)
    with job.environment.locked(job.source.name) as ledger:
        result = replay(job, ledger, selection.narrowed(source=job.source.name, status="quarantined"), by)
    return close_run(job, result)


def dismiss(job: Job, selection: Selection, by: str, note: str | None) -> int:
    with job.environment.locked(job.source.name) as ledger, ledger.database.transaction():
        ids = ledger.rejects.ids(selection.narrowed(status="quarantined"))
        return ledger.rejects.close(ids, "dismissed", event("dismiss", by=by, note=note))


def editable_columns(job: Job, ledger: Ledger) -> list[str]:
    return [column.name for column in columns_of(job, ledger) if column.header is not None]


def starting_values(job: Job, ledger: Ledger, reject: StoredReject) -> dict[str, str]:
    """What a form starts from. A delimited row that is malformed is split anyhow, for a person to check."""
    cells = reject.cells
    if reject.fields is None and not job.source.masks:
        delivery = next(each for each in ledger.runs.deliveries(reject.batch_id) if each.file == reject.file)
        if delimiter := delivery.header.delimiter:
            values = next(csv.reader([showable(reject.raw).replace("\n", " ")], delimiter=delimiter), [])
            cells = {name: value for name, value in zip(delivery.feeds, values, strict=False) if name}
    return {name: cells.get(name, "") for name in editable_columns(job, ledger)}


def _replayable(job: Job, ledger: Ledger, selection: Selection) -> list[StoredReject]:
    rejects = list(ledger.rejects.search.each(selection))
    for missing in set(selection.ids or ()) - {each.id for each in rejects}:
        raise ConfigError(f"{job.source.name} has no reject {missing}.")
    for reject in rejects:
        if not reject.can_be_replayed:
            state = "a duplicate, kept as evidence" if reject.status == "condemned" else reject.status
            raise ConfigError(f"Reject {reject.id} is {state}, so it cannot be replayed.")
    return rejects


def _edit(
    job: Job, reject: StoredReject, changes: Changes, names: Sequence[str], secret: Secret | None, by: str
) -> Edit:
    source, values = job.source, {}
    for spelled, value in changes.items():
        if (name := spelled if spelled in names else source.refer(spelled)) not in names:
            advice = did_you_mean(name, names) or f" They are: {listed(names, 30)}."
            raise ConfigError(f'"{spelled}" is not one of the columns that {source.name} reads.{advice}')
        values[name] = value or None
    before = clear_fields(reject, secret)
    if before is None and (missing := [name for name in names if name not in values]):
        raise ConfigError(
            f"Reject {reject.id} could not be split into values, so each column needs one, if only an "
            f"empty one. Missing: {listed(missing, 30)}."
        )
    shown = {name: value and (REDACTED if name in source.masks else value) for name, value in values.items()}
    clear = json.dumps({"raw": _clear_raw(reject, secret), "fields": (before or {}) | values})
    note = ", ".join(f'{name} = "{value or "":.200}"' for name, value in shown.items())
    return Edit(
        id=reject.id,
        fields=json.dumps((reject.fields or {}) | shown),
        sealed=(secret or Secret()).seal(clear.encode()).decode() if secret or reject.sealed else None,
        event=event("edit", by=by, note=note),
    )


def _clear_raw(reject: StoredReject, secret: Secret | None) -> str:
    return json.loads((secret or Secret()).unseal(reject.sealed))["raw"] if reject.sealed else reject.raw
