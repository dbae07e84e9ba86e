"""Health: whether each source's data is complete and current, for `status`, Sources, metrics and alerts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime

from etl_pipeline.config import Pipeline
from etl_pipeline.config.sections import with_chosen_tables
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.ledger.overview import Overview, Owner, SourceFacts
from etl_pipeline.model.connections import DagState
from etl_pipeline.model.errors import PipelineError, listed
from etl_pipeline.model.health import Problem, SourceStatus
from etl_pipeline.sources.database import open_log
from etl_pipeline.sources.sql import connect
from etl_pipeline.steps.health import problems
from etl_pipeline.steps.health.due import of_due_file
from etl_pipeline.steps.job import Environment

#: What a target's ledger says, or why it could not be asked.
Facts = Mapping[Owner, SourceFacts] | str
#: Each with whether it is a database.
Owners = frozenset[tuple[Owner, bool]]


def registry(
    environment: Environment, names: Sequence[str], *, in_dag: str | None = None
) -> list[SourceStatus]:
    """Of these sources, or TRANSFORMS. A database is followed by its tables.

    If the target cannot be reached, their health is unknown.
    """
    facts = read_facts(environment, owners_for((environment.pipeline, name) for name in names))
    pipeline = with_tables_in(facts, environment.pipeline)
    dags = environment.connections.dag_states([*pipeline.dag_ids, *filter(None, [in_dag])])
    statuses = []
    for name in names:
        source = pipeline.databases.get(name)
        if source and source.changes == "log" and not isinstance(facts, str):
            # Asked of the server, since a slot grows most while no run takes place.
            with suppress(PipelineError), closing(connect(source, environment.connections)) as session:
                facts[pipeline.name, name].held_bytes = open_log(session, pipeline, source).held_bytes()
        own = [name, *(each.name for each in (pipeline.tables_of(source) if source else ()))]
        statuses += [assess(pipeline, each, facts, dags, in_dag=in_dag) for each in own]
    return statuses


def every_name(pipeline: Pipeline) -> list[str]:
    """Those for which `registry` gives every source once."""
    return [*pipeline.databases, *(name for name, each in pipeline.all_sources.items() if not each.member)]


def owners_for(subjects: Iterable[tuple[Pipeline, str]]) -> Owners:
    """Whose facts `assess` needs. A source and its pipeline's transforms need each other's."""
    return frozenset(
        ((pipeline.name, each), each in pipeline.databases)
        for pipeline, name in subjects
        for each in [
            *(every_name(pipeline) if name == TRANSFORMS else [name]),
            *[TRANSFORMS] * bool(pipeline.transforms),
        ]
    )


def read_facts(environment: Environment, owners: Owners) -> Facts:
    """They may be of any pipelines that have the environment's target."""
    try:
        with environment.connect() as database:
            databases = [owner for owner, is_database in owners if is_database]
            return Overview(database).of([owner for owner, _ in owners], databases)
    except PipelineError as error:
        return str(error)


def with_tables_in(facts: Facts, pipeline: Pipeline) -> Pipeline:
    if isinstance(facts, str) or not pipeline.databases:
        return pipeline
    known = (facts.get((pipeline.name, name), SourceFacts()).tables for name in pipeline.databases)
    return with_chosen_tables(pipeline, (table for tables in known for table in tables))


def assess(
    pipeline: Pipeline, name: str, facts: Facts, dags: Mapping[str, DagState], *, in_dag: str | None = None
) -> SourceStatus:
    """`in_dag` is the DAG of the user's that loads the source, whose other tasks may fail too."""
    status, source = _described(pipeline, name), pipeline.find(name)
    status.dag_id = in_dag or status.dag_id
    dag = dags.get(status.dag_id, DagState())
    is_paused = dag.is_paused and (in_dag or status.schedule)
    found = [Problem(health="paused", message=f"Its DAG, {status.dag_id}, is paused.")] * bool(is_paused)
    if isinstance(facts, str):
        return status.with_problems([Problem(health="unknown", message=facts), *found])

    own = facts[pipeline.name, name]
    failures = list(
        problems.of_last_run(own, DagState() if in_dag or (source and source.loader is not source) else dag)
    )
    found += [
        *failures,
        *problems.of_destinations(pipeline.destinations_of(source) if source else pipeline.destinations, own),
    ]
    status.last_run, status.health = own.last_run, "ok" if own.last_ended else "new"
    if source is None:
        if not failures:  # The advice for unbuilt rows is to trigger the build, which won't mend a failure.
            inputs = [facts[pipeline.name, each] for each in pipeline.all_sources]
            found += problems.of_unbuilt_rows(pipeline, inputs)
        return status.with_problems(found)
    status.newest_data, status.missing_dates = own.newest_data, list(problems.owed_dates(source, own))
    status.watermark = own.mark if source.cursor == own.cursor_column else None
    status.open_rejects, status.daily_rejects = own.open_rejects, own.daily_rejects
    status.log_bytes = own.held_bytes if source.changes == "log" else None
    found += problems.of_database(source, own)
    if own.up_to_date_at and not (source.member and source.member.table.is_dropped):
        status.lag_seconds = int((datetime.now(UTC) - own.up_to_date_at).total_seconds())
        found += problems.of_data(source, own)
        found += of_due_file(source, own)
    found += problems.of_outage(source, own)
    if pipeline.transforms:
        build = facts[pipeline.name, TRANSFORMS], dags.get(pipeline.transforms_dag_id, DagState())
        found += problems.of_transforms(pipeline, own, *build)
    return status.with_problems(found)


def _described(pipeline: Pipeline, name: str) -> SourceStatus:
    target = pipeline.target.conn_id or pipeline.target.type
    about = {"pipeline": pipeline.name, "source": name, "owner": pipeline.about.owner, "target": target}
    if source := pipeline.find(name):
        about |= {"dag_id": pipeline.dag_id(source), "type": source.type, "reads": source.label}
        schedule = source.loader.schedule
        about |= {"table": source.table, **({"schedule": str(schedule)} if schedule else {})}
    else:
        about |= {"dag_id": pipeline.transforms_dag_id, "type": TRANSFORMS, "schedule": "after each load"}
        about |= {
            "reads": listed(every_name(pipeline)),
            "table": listed([each.name for each in pipeline.transforms]),
        }
    return SourceStatus.model_validate(about)
