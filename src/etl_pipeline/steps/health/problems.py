"""All that can be wrong with a source, or with a pipeline's transforms."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import ByteSize

from etl_pipeline.config import Pipeline, Source
from etl_pipeline.config.fields import spell_duration
from etl_pipeline.config.schedule import span
from etl_pipeline.ledger.change_sets import StoredChangeSet
from etl_pipeline.ledger.dates import DateStatus
from etl_pipeline.ledger.outages import Outage
from etl_pipeline.ledger.overview import SourceFacts
from etl_pipeline.model.connections import DagState
from etl_pipeline.model.errors import listed
from etl_pipeline.model.health import Problem
from etl_pipeline.steps.freshness import staleness
from etl_pipeline.write.strategies import loads_each_snapshot

#: Until then, a delivery that has not failed may just be under way.
_TIME_TO_DELIVER = timedelta(minutes=15)


def of_last_run(facts: SourceFacts, dag: DagState) -> Iterator[Problem]:
    run = facts.last_ended
    if run and run.status == "FAILED":
        yield Problem(health="failed", message=run.error or "", since=run.ended_at, dag_run_id=run.dag_run_id)
    elif dag.failed_at and not (run and run.ended_at and run.ended_at > dag.failed_at):
        # The task was killed, could not reach the ledger, or came after the load.
        message = f"The DAG run {dag.failed_run} failed. The log of its failed task has the cause."
        yield Problem(health="failed", message=message, since=dag.failed_at, dag_run_id=dag.failed_run)


def of_outage(source: Source, facts: SourceFacts) -> Iterator[Problem]:
    outage = (
        Outage(failures=facts.failures, failed_at=facts.failed_at)
        if facts.failures and facts.failed_at
        else None
    )
    if outage and (until := outage.open_until(source.circuit_breaker)):
        message = (
            f"Its API has been down, so the circuit breaker is open. "
            f"The first run after {until.astimezone(UTC):%Y-%m-%d %H:%M} UTC tries it again."
        )
        yield Problem(health="circuit_open", message=message, since=outage.failed_at)


def of_database(source: Source, facts: SourceFacts) -> Iterator[Problem]:
    if source.member and source.member.table.is_dropped:
        yield Problem(health="dropped", message=f"{source.label} has been dropped. Its copy stays as it was.")
    if source.changes == "log" and (held := ByteSize(facts.held_bytes or 0)) > source.max_log_size:
        message = (
            f"Its slot holds {held.human_readable(decimal=True)} of the database's log, which fills that "
            f"server's disk. Get every table to load, or run etl-pipeline drop-slot --source {source.name}."
        )
        yield Problem(health="log_held", message=message)


def of_destinations(names: Collection[str], facts: SourceFacts) -> Iterator[Problem]:
    for each in (each for each in facts.backlogs if each.destination in names):
        since = StoredChangeSet(number=each.oldest).made_at
        age = datetime.now(UTC) - since
        if each.error or age > _TIME_TO_DELIVER:
            message = (
                f"The destination {each.destination} lacks {each.change_sets:,} of the changes "
                f"to {each.table_name}, "
                f"and is {spell_duration(age)} behind. {each.error or 'The next run delivers them.'}"
            )
            yield Problem(health="undelivered", message=message, since=since)


def of_data(source: Source, facts: SourceFacts) -> Iterator[Problem]:
    if facts.is_held and not (source.reads_files or source.parent):
        yield Problem(
            health="held",
            message="A run was undone, so the schedule leaves it alone. Run it by hand to resume.",
        )
    if not (source.parent or source.is_database) and (emptiness := _emptiness(source, facts)):
        yield Problem(health="empty", message=emptiness)
    if owed := owed_dates(source, facts):
        dates = listed([f"{spell_date(date)} ({status})" for date, status in reversed(owed.items())], 5)
        yield Problem(health="missing", message=f"Not loaded: {dates}.")
    if facts.up_to_date_at and is_late(source, facts.up_to_date_at, 2):
        yield Problem(health="late", message="No run has succeeded for two periods of its schedule.")
    if stale := staleness(source, facts.newest_data):
        yield Problem(health="stale", message=f"{stale[0].upper()}{stale[1:]}.")
    if facts.open_rejects:
        yield Problem(health="rejects", message=f"The commonest cause is {facts.commonest_cause}.")


def of_transforms(
    pipeline: Pipeline, facts: SourceFacts, build: SourceFacts, dag: DagState
) -> Iterator[Problem]:
    """What a source's users see of them."""
    if failure := next(of_last_run(build, dag), None):
        yield Problem(health="behind", message=f"The transforms failed: {failure.message}")
    else:
        yield from of_unbuilt_rows(pipeline, [facts])


def of_unbuilt_rows(pipeline: Pipeline, inputs: Sequence[SourceFacts]) -> Iterator[Problem]:
    if changes := [at for each in inputs for at in (each.unbuilt_load, each.unbuilt_undo) if at]:
        message = f"The transforms lack the latest rows. Is {pipeline.transforms_dag_id} paused? Trigger it."
        yield Problem(health="behind", message=message, since=min(changes))


def owed_dates(source: Source, facts: SourceFacts) -> dict[datetime, DateStatus]:
    """Where each snapshot replaces the last, a later one makes up for them."""
    made_up = facts.last_loaded_date if source.is_snapshot and not loads_each_snapshot(source) else None
    owed = facts.owed_dates.items() if source.dated else ()
    return {date: status for date, status in owed if not (made_up and date < made_up)}


def is_late(source: Source, up_to_date_at: datetime, periods: int) -> bool:
    if not isinstance(source.schedule, str):
        return False
    allowed = span(source.schedule, up_to_date_at.astimezone(ZoneInfo(source.schedule_timezone)), periods)
    return datetime.now(UTC) - up_to_date_at > allowed


def spell_date(date: datetime) -> str:
    return f"{date.astimezone(UTC):%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def _emptiness(source: Source, facts: SourceFacts) -> str | None:
    run = facts.last_ended
    if facts.has_loaded or not run or run.status == "FAILED":
        return None
    if facts.has_undone_load:
        return "Every load has been undone, so none of its rows is in the table."
    if source.reads_files:
        return None if facts.has_seen_files else f"No file has ever been ready at {source.path}."
    return None if facts.mark else "The source has never given a row."
