"""The console's changes. Each is done at once, and leads to a page that says how it went."""

from __future__ import annotations

from collections.abc import Callable

from airflow.assets.manager import asset_manager
from airflow.serialization.definitions.assets import SerializedAssetUniqueKey
from airflow.utils.session import create_session
from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from etl_pipeline.airflow.assets import asset_of
from etl_pipeline.airflow.console.guards import Form, sign
from etl_pipeline.airflow.console.rejects import Selected, TheReject
from etl_pipeline.airflow.console.request_context import RequestContext, RequestContextDep
from etl_pipeline.ledger.search import RejectSearch
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.model.rejects import Selection
from etl_pipeline.model.results import RunResult
from etl_pipeline.operations import quarantine
from etl_pipeline.operations.undo import undo

router = APIRouter()

#: A replay runs in the API server, so one request takes no more than this.
_MOST_REPLAYED = 10_000

#: A tone, and lines of text.
_Notice = tuple[str, list[str]]


@router.post("/rejects/{reject_id}/fix")
def fix(context: RequestContextDep, reject: TheReject, form: Form) -> Response:
    values = {name.removeprefix("value."): form[name] for name in form if name.startswith("value.")}
    shown = reject.cells
    edits = {
        name: text for name, text in values.items() if reject.fields is None or text != shown.get(name, "")
    }
    return _do(
        f"{context.url}/rejects/{reject.id}",
        lambda: _replayed(context, quarantine.fix(context.job, {reject.id: edits}, context.user.get_name())),
    )


@router.post("/rejects/{reject_id}/dismiss")
def dismiss_one(context: RequestContextDep, reject: TheReject, form: Form) -> Response:
    return _do(
        f"{context.url}/rejects/{reject.id}", lambda: _dismiss(context, Selection(ids=(reject.id,)), form)
    )


@router.post("/rejects/dismiss")
def dismiss_all(context: RequestContextDep, selection: Selected, form: Form) -> Response:
    return _do(f"{context.url}/rejects", lambda: _dismiss(context, selection, form))


@router.post("/rejects/replay")
def replay_all(context: RequestContextDep, selection: Selected) -> Response:
    def replay() -> _Notice:
        with context.environment.connect() as database:
            found = RejectSearch(database, context.environment.pipeline.name).page(
                selection, _MOST_REPLAYED + 1
            )
        if len(found) > _MOST_REPLAYED:
            return "FAIL", [f"That is over {_MOST_REPLAYED:,} rejects. Use etl-pipeline rejects replay."]
        return _replayed(context, quarantine.replay_rejects(context.job, selection, context.user.get_name()))

    return _do(f"{context.url}/rejects", replay)


@router.post("/runs/{run_id}/undo")
def undo_run(context: RequestContextDep, run_id: str) -> Response:
    def take_back() -> _Notice:
        undone = undo(context.environment, run_id, context.user.get_name(), [context.job.source.name])
        _announce(context, context.job.source.table, {"undone_run_id": undone.run_id})
        return "PASS", undone.summary()

    return _do(context.url, take_back)


def _do(url: str, change: Callable[[], _Notice]) -> Response:
    try:
        tone, lines = change()
    except PipelineError as error:
        tone, lines = "FAIL", [str(error)]
    return RedirectResponse(f"{url}?notice={sign('notice', [tone, [line[:400] for line in lines[:6]]])}", 303)


def _dismiss(context: RequestContext, selection: Selection, form: dict[str, str]) -> _Notice:
    count = quarantine.dismiss(context.job, selection, context.user.get_name(), form.get("note") or None)
    return "PASS", [f"Dismissed {count:,} reject{'s' * (count != 1)}."]


def _replayed(context: RequestContext, result: RunResult) -> _Notice:
    for run in (each for each in [result, *result.adoptions] if each.changed_the_table):
        _announce(context, run.table, {"run_id": run.run_id, **run.counts.model_dump()})
    counts = result.counts
    outcomes = [f"{count:,} {name}" for name, count in counts if count and name != "read"]
    lines = [f"Replayed {counts.read:,}: {', '.join(outcomes) or 'nothing changed'}.", *result.all_warnings]
    if result.error:
        return "FAIL", result.error.splitlines()
    return "WARNING" if counts.rejected or not counts.read else "PASS", lines


def _announce(context: RequestContext, table: str, extra: dict[str, object]) -> None:
    """As `publish` would, so that the transforms and whatever else reads the table run again."""
    with create_session() as session:
        asset = asset_of(context.environment.pipeline, table)
        key = SerializedAssetUniqueKey(asset.name, asset.uri)
        asset_manager.register_asset_change(asset=key, extra=extra, source_is_api=True, session=session)
