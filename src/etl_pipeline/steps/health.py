"""The registry: each source, and how it is doing."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from etl_pipeline.config import Pipeline, Source
from etl_pipeline.config.schedule import span
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.migrations import Migrations
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.model.rejects import Selection
from etl_pipeline.model.results import PastRun
from etl_pipeline.steps.freshness import staleness
from etl_pipeline.steps.job import Environment

Health = Literal["ok", "rejects", "late", "stale", "held", "paused", "behind", "failed", "new", "unknown"]


class SourceStatus(BaseModel):
    """As `status --json` prints it."""

    pipeline: str
    source: str
    dag_id: str
    owner: str
    type: str
    reads: str
    target: str
    table: str
    schedule: str | None
    health: Health = "new"
    #: What is wrong, unless it is ok or new.
    problem: str | None = None
    last_run: PastRun | None = None
    #: Since the latest run that left it up to date, or with none, since its first.
    lag_seconds: int | None = None
    newest_data: datetime | None = None
    watermark: str | None = None
    open_rejects: int = 0
    #: The rows rejected in the last 24 hours.
    daily_rejects: int = 0


def registry(environment: Environment, sources: list[Source]) -> list[SourceStatus]:
    """A target that cannot be reached is no error here: its sources' health is unknown."""
    statuses = [_described(environment.pipeline, source) for source in sources]
    scheduled = [each.dag_id for each in statuses if each.schedule]
    paused = environment.connections.paused_dags(scheduled) if scheduled else set()
    try:
        with environment.connect() as database:
            for source, status in (
                zip(sources, statuses, strict=True) if Migrations(database).stored_format() else ()
            ):
                ledger = Ledger(database, environment.pipeline.name, source.name)
                _fill_in(status, environment.pipeline, source, ledger, is_paused=status.dag_id in paused)
    except PipelineError as error:
        return [each.model_copy(update={"health": "unknown", "problem": str(error)}) for each in statuses]
    return statuses


def recent_runs(environment: Environment, source: str, before: datetime | None = None) -> list[PastRun]:
    with environment.connect() as database:
        return (
            Ledger(database, environment.pipeline.name, source).history.runs(before=before)
            if Migrations(database).stored_format()
            else []
        )


def tries_of_run(environment: Environment, source: str, run_id: str) -> list[str]:
    with environment.reading(source, dry_run=True) as ledger:
        return ledger.history.tries(run_id) if ledger else []


def is_late(source: Source, up_to_date_at: datetime, periods: int) -> bool:
    if not isinstance(source.schedule, str):
        return False
    allowed = span(source.schedule, up_to_date_at.astimezone(ZoneInfo(source.schedule_timezone)), periods)
    return datetime.now(UTC) - up_to_date_at > allowed


def _described(pipeline: Pipeline, source: Source) -> SourceStatus:
    return SourceStatus(
        pipeline=pipeline.name,
        source=source.name,
        dag_id=pipeline.dag_id(source),
        owner=pipeline.about.owner,
        type=source.type,
        reads=source.label,
        target=pipeline.target.conn_id or pipeline.target.type,
        table=source.table,
        schedule=str(source.schedule) if source.schedule else None,
    )


def _fill_in(
    status: SourceStatus, pipeline: Pipeline, source: Source, ledger: Ledger, *, is_paused: bool
) -> None:
    past, now = ledger.history, datetime.now(UTC)
    if not (runs := past.runs(2, only="loads")):
        return
    status.last_run, status.newest_data = runs[0], past.newest_data()
    status.watermark = ledger.marks.value(source.cursor)
    causes = ledger.rejects.search.causes(Selection(source=source.name, status="quarantined"))
    status.open_rejects = sum(each.rejects for each in causes)
    status.daily_rejects = past.rejected_since(now - timedelta(days=1))
    success = next(iter(past.runs(1, only="up to date")), None)
    since = (success and success.ended_at) or past.first_run()
    status.lag_seconds = int((now - since).total_seconds())

    ended = next((run for run in runs if run.status != "RUNNING"), None)
    problems: dict[Health, str | bool | None] = {
        "failed": ended is not None and ended.status == "FAILED" and ended.error,
        "held": not source.reads_files and past.awaits_a_person() and "A run was undone. Run it by hand.",
        "paused": is_paused and f"Its DAG, {status.dag_id}, is paused.",
        "late": is_late(source, since, 2) and "No run has succeeded for twice its schedule.",
        "stale": (stale := staleness(source, status.newest_data)) and f"{stale[0].upper()}{stale[1:]}.",
        "behind": bool(pipeline.transforms)
        and past.has_changed_since_build(TRANSFORMS)
        and f"The transforms lack its latest rows. Is {pipeline.transforms_dag_id} paused? Trigger it.",
        "rejects": status.open_rejects > 0 and f"The commonest cause is {causes[0].cause}.",
    }
    status.health = next((health for health in problems if problems[health]), "ok")
    status.problem = str(problems.get(status.health) or "") or None
