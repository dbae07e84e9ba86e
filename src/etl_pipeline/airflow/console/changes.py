"""The console's changes. Each is done at once, and only once. A refusal shows the form again, as it was."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from typing import get_args

from airflow.assets.manager import asset_manager
from airflow.serialization.definitions.assets import SerializedAssetUniqueKey
from airflow.utils.session import create_session
from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from etl_pipeline.airflow.assets import asset_of
from etl_pipeline.airflow.console.bulk import MOST_REPLAYED, Action, confirmation
from etl_pipeline.airflow.console.filters import Selected, query_of
from etl_pipeline.airflow.console.guards import Form, sign
from etl_pipeline.airflow.console.rejects import TheReject, find_reject, reject_page
from etl_pipeline.airflow.console.request_context import Notice, RequestContext, RequestContextDep
from etl_pipeline.ledger.search import RejectSearch
from etl_pipeline.model.errors import ConfigError, PipelineError
from etl_pipeline.model.rejects import OnConflict, Selection, StoredReject
from etl_pipeline.model.results import RunResult
from etl_pipeline.model.text import counted
from etl_pipeline.operations import quarantine
from etl_pipeline.operations.once import once
from etl_pipeline.operations.quarantine.conflicts import KeyConflictError
from etl_pipeline.operations.quarantine.edits import Changes
from etl_pipeline.operations.undo import undo

router = APIRouter()


@router.post("/rejects/{reject_id}/fix")
def fix(context: RequestContextDep, reject: TheReject, selection: Selected, form: Form) -> Response:
    typed = _typed(reject, form)
    seen = {reject.id: revision} if (revision := _number(form, "revision")) is not None else None
    choice: OnConflict | None = next(
        (each for each in get_args(OnConflict) if each == form.get("choice")), None
    )

    def save() -> Notice:
        by = context.user.get_name()
        return _replayed(
            context, quarantine.fix(context.job, {reject.id: typed}, by, revisions=seen, on_conflict=choice)
        )

    try:
        return _do(context, form, f"/rejects/{reject.id}{query_of(selection)}", save)
    except KeyConflictError as error:
        notice = Notice("WARNING", ["Nothing was saved yet: another row has that key. Choose below."])
        return reject_page(context, reject, selection, notice, typed=typed, conflict=error.conflicts[0])
    except PipelineError as error:
        with suppress(PipelineError):
            reject = find_reject(context, reject.id)
        return reject_page(context, reject, selection, _refusal(error), typed=typed)


@router.post("/rejects/{reject_id}/dismiss")
def dismiss_one(context: RequestContextDep, reject: TheReject, selection: Selected, form: Form) -> Response:
    return _change_one(context, reject, selection, form, _dismiss)


@router.post("/rejects/{reject_id}/reopen")
def reopen_one(context: RequestContextDep, reject: TheReject, selection: Selected, form: Form) -> Response:
    return _change_one(context, reject, selection, form, _reopen)


@router.post("/rejects/{action}")
def change_all(context: RequestContextDep, action: Action, selection: Selected, form: Form) -> Response:
    change = {"replay": _replay, "dismiss": _dismiss, "reopen": _reopen}[action]
    after = f"/rejects{query_of(selection, status='quarantined')}"
    try:
        return _do(context, form, after, lambda: change(context, selection, form))
    except PipelineError as error:
        return confirmation(context, action, selection, _refusal(error), form.get("note", ""))


@router.post("/runs/{run_id}/undo")
def undo_run(context: RequestContextDep, run_id: str, form: Form) -> Response:
    def take_back() -> Notice:
        undone = undo(context.environment, run_id, context.user.get_name(), [context.job.source.name])
        _announce(context, context.job.source.table, {"undone_run_id": undone.run_id})
        return Notice("WARNING" if undone.warnings else "PASS", undone.summary())

    try:
        return _do(context, form, "", take_back)
    except PipelineError as error:
        return context.page("undo.html", _refusal(error))


def _do(context: RequestContext, form: dict[str, str], after: str, change: Callable[[], Notice]) -> Response:
    """Make the change once for each form, and redirect to the page `after` with a notice of how it went."""

    def outcome() -> str:
        notice = change()
        return json.dumps(notice._replace(lines=[line[:400] for line in notice.lines[:6]]))

    action_id = form.get("action_id", "")[:64].replace("\0", "")
    notice = sign("notice", json.loads(once(context.job, action_id, outcome) if action_id else outcome()))
    return RedirectResponse(f"{context.url}{after}{'&' if '?' in after else '?'}notice={notice}", 303)


def _refusal(error: PipelineError) -> Notice:
    return Notice("FAIL", [str(error)])


def _number(form: dict[str, str], name: str) -> int | None:
    text = form.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 20 else None


def _typed(reject: StoredReject, form: dict[str, str]) -> Changes:
    """What was changed from what the form showed, which is not always what the reject has now."""
    if "raw" in form:
        return form["raw"]
    values = {name.removeprefix("value."): form[name] for name in form if name.startswith("value.")}
    cells = reject.cells
    edited = {
        name: text for name, text in values.items() if text != form.get(f"was.{name}", cells.get(name, ""))
    }
    return values if reject.fields is None else edited


def _change_one(
    context: RequestContext,
    reject: StoredReject,
    selection: Selection,
    form: dict[str, str],
    change: Callable[[RequestContext, Selection, dict[str, str]], Notice],
) -> Response:
    after = f"/rejects/{reject.id}{query_of(selection)}"
    try:
        return _do(context, form, after, lambda: change(context, Selection(ids=(reject.id,)), form))
    except PipelineError as error:
        return reject_page(context, reject, selection, _refusal(error), note=form.get("note", ""))


def _dismiss(context: RequestContext, selection: Selection, form: dict[str, str]) -> Notice:
    by, note = context.user.get_name(), form.get("note") or None
    done = quarantine.dismiss(context.job, selection, by, note, expected=_number(form, "count"))
    if not done.closed_at:
        return Notice("WARNING", ["Dismissed 0 rejects, since none of them is open."])
    way_back = f"/rejects/confirm/reopen{query_of(Selection(), closed_at=done.closed_at.isoformat())}"
    return Notice("PASS", [f"Dismissed {counted(done.rejects, 'reject')}."], way_back)


def _reopen(context: RequestContext, selection: Selection, form: dict[str, str]) -> Notice:
    done = quarantine.reopen(context.job, selection, context.user.get_name(), expected=_number(form, "count"))
    return Notice("PASS" if done.reopened and not done.replaced else "WARNING", [done.summary()])


def _replay(context: RequestContext, selection: Selection, form: dict[str, str]) -> Notice:
    with context.environment.connect() as database:
        found = RejectSearch(database, context.environment.pipeline.name).count(
            selection.narrowed(status="quarantined")
        )
    if found > MOST_REPLAYED:
        raise ConfigError(f"That is over {MOST_REPLAYED:,} rejects. Use etl-pipeline rejects replay.")
    by, expected = context.user.get_name(), _number(form, "count")
    result = quarantine.replay_rejects(context.job, selection, by, expected=expected)
    can_be_undone = result.counts.read and context.environment.pipeline.retention.undo
    return _replayed(context, result)._replace(
        way_back=f"/runs/{result.run_id}/undo" if can_be_undone else ""
    )


def _replayed(context: RequestContext, result: RunResult) -> Notice:
    for run in (each for each in result.with_followers if each.changed_the_table):
        _announce(context, run.table, {"run_id": run.run_id, **run.counts.model_dump()})
    if result.error:
        return Notice("FAIL", result.error.splitlines())
    counts = result.counts
    outcomes = [f"{count:,} {name}" for name, count in counts if count and name != "read"]
    lines = [f"Replayed {counts.read:,}: {', '.join(outcomes) or 'nothing changed'}.", *result.all_warnings]
    lines += ["A superseded row did not load, since a newer one has its key."] * bool(counts.superseded)
    return Notice("WARNING" if counts.rejected or counts.superseded or not counts.read else "PASS", lines)


def _announce(context: RequestContext, table: str, extra: dict[str, object]) -> None:
    """Emit the table's asset event, as `publish` would, so that the DAGs that read the table run again."""
    with create_session() as session:
        asset = asset_of(context.environment.pipeline, table)
        key = SerializedAssetUniqueKey(asset.name, asset.uri)
        asset_manager.register_asset_change(asset=key, extra=extra, source_is_api=True, session=session)
