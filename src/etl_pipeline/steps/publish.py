"""Publish: bring the lake and the destinations up to the ledger, and move the files that have loaded."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from etl_pipeline.config import Source
from etl_pipeline.config.transforms import TRANSFORMS, Transform
from etl_pipeline.config.variables import expand
from etl_pipeline.destinations import Destination
from etl_pipeline.destinations.lake import Lake, layout
from etl_pipeline.destinations.lake.moves import Mover
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.errors import PipelineError, TransientError
from etl_pipeline.model.results import RunResult
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.outbox import Outbox
from etl_pipeline.steps.plan.after_load import move_loaded_files

_BEHIND = "is behind the ledger, until a later run publishes it"


@dataclass
class Published:
    #: Each destination that got changes in this run, with the table.
    delivered: list[tuple[str, str]] = field(default_factory=list)
    #: By message.
    failures: dict[str, PipelineError] = field(default_factory=dict)

    def catch_up(self, destinations: Iterable[Destination], ledger: Ledger) -> None:
        """One that fails holds up no other."""
        for each in destinations:
            try:
                each.publish(ledger)
            except PipelineError as error:
                self.failures[f"{each.label} {_BEHIND}: {error}"] = error

    def deliver(
        self, environment: Environment, ledger: Ledger, owner: Source | Transform, run_id: str
    ) -> None:
        outbox = Outbox(environment, ledger, owner)
        if outbox.destinations and outbox.owns_table:
            outbox.start()
            self.catch_up(outbox.replicas(run_id), ledger)
            outbox.sweep()
            positions = ledger.change_sets.positions(outbox.name).values()
            self.delivered += [
                (each.destination, outbox.name)
                for each in positions
                if each.run_id == run_id and not each.error
            ]

    def added_to(self, result: RunResult) -> RunResult:
        update: dict[str, object] = {"delivered": self.delivered}
        if self.failures:
            may_pass = all(isinstance(each, TransientError) for each in self.failures.values())
            update |= {"fault": result.fault or "\n".join(self.failures), "is_transient": may_pass}
        return result.model_copy(update=update)


def publish_run(job: Job, result: RunResult) -> RunResult:
    """A failure is in the result. What has committed stays due, and the source's next run publishes it."""
    if result.dry_run:
        return result
    own = [each.name for each in job.pipeline.with_children(job.source)]
    names = dict.fromkeys([*own, *(run.source for run in result.with_followers)])
    published = publish(job.environment, [job.pipeline.source(name) for name in names], result.run_id)
    try:
        if not result.is_replay:
            move_loaded_files(job)
    except PipelineError as error:
        published.failures[
            f"The files that have loaded are not all moved, until a later run moves them: {error}"
        ] = error
    return published.added_to(result)


def publish(environment: Environment, sources: Sequence[Source], run_id: str = "") -> Published:
    published = Published()
    for source in (each for each in sources if each.lake or environment.pipeline.destinations_of(each)):
        try:
            with environment.locked(source.name) as ledger:
                published.catch_up([Lake(open_lake(Job(environment, source)))] if source.lake else [], ledger)
                published.deliver(environment, ledger, source, run_id)
        except PipelineError as error:
            published.failures[f"{'The lake' if source.lake else 'Each destination'} {_BEHIND}: {error}"] = (
                error
            )
    return published


def publish_build(environment: Environment, result: RunResult) -> RunResult:
    published = Published()
    if environment.pipeline.destinations and not result.dry_run:
        try:
            with environment.locked(TRANSFORMS) as ledger:
                for transform in environment.pipeline.transforms:
                    published.deliver(environment, ledger, transform, result.run_id)
        except PipelineError as error:
            published.failures[f"Each destination {_BEHIND}: {error}"] = error
    return published.added_to(result)


def open_lake(job: Job) -> Mover:
    source, pipeline = job.source, job.pipeline
    assert source.lake
    conn_id = source.lake.conn_id or source.conn_id_for(expand(source.lake.path))
    return Mover(job.environment.store(source.lake.path, conn_id), layout.owner(pipeline.name, source.name))
