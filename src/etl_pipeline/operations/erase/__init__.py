"""Erase: removes the rows that hold a value from every copy we have made, and keeps them from loading again.

One transaction deletes the rows from the target and stores their digests. The later steps find their work by
those digests, so an erasure that was cut short is finished by running it again.
"""

from __future__ import annotations

from collections.abc import Sequence

from etl_pipeline.config import Source
from etl_pipeline.ledger.schemas import Schema
from etl_pipeline.model.errors import ConfigError, PipelineError, TransientError, did_you_mean, listed
from etl_pipeline.model.names import fold
from etl_pipeline.operations.erase.quotes import MESSAGES
from etl_pipeline.operations.erase.search import Erasure, Search, searchable_columns
from etl_pipeline.operations.erase.source_files import search_files
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.publish import publish
from etl_pipeline.steps.work_area import temporary
from etl_pipeline.write.erasure import TableCopies


def sources_with(environment: Environment, sources: Sequence[Source], spelled: str) -> list[tuple[Job, str]]:
    """The sources that have the column, each with its own name for it. Raises `ConfigError` if none has."""
    found, known = [], []
    for job in (Job(environment, source) for source in sources):
        with environment.viewing(job.source.name) as ledger:
            columns = searchable_columns(
                job.source, ledger.schemas.latest(job.source.table).pinned if ledger else Schema()
            )
        known += [each.name for each in columns]
        exact = [each.name for each in columns if each.name == job.source.refer(spelled)]
        alike = [each.name for each in columns if fold(spelled) in (fold(each.name), fold(each.header or ""))]
        found += [(job, name) for name in [*exact, *alike][:1]]
    if not found:
        advice = did_you_mean(spelled, known) or f" The columns are: {listed(sorted(set(known)), 30)}."
        raise ConfigError(f'No source has a column "{spelled}".{advice if known else ""}')
    return found


def preview_erasure(job: Job, column: str, value: str) -> Erasure:
    """What `erase` would remove. Nothing is changed."""
    with job.environment.locked(job.source.name, dry_run=True) as ledger:
        search = Search.by_value(job, ledger, column, value)
        search.close()
        search.of_children(None)
        return search.erasure


def erase(job: Job, column: str, value: str, by: str) -> Erasure:
    """Erase the rows from one source. The caller must then rebuild the transforms, and call `finish`."""
    # Publish first, so that the rows do not survive in a change set or lake file that is still waiting, or
    # whose batch never committed.
    _publish(job)
    with temporary(job):
        with job.environment.locked(job.source.name) as ledger:
            with ledger.database.transaction():
                search = Search.by_value(job, ledger, column, value)
                search.delete(by)
                of_children = search.of_children(by)
            for each in [search, *of_children]:
                each.rewrite_lake()
        _publish(job)
        erasure, subject = search.erasure, search.subject
        if parent := job.source.parent:
            erasure.warnings.append(
                f"A reject of {parent.name} keeps its children, and may hold the value. To remove that too, "
                f"erase the parent: --source {parent.name} --where {parent.key[0]}=ITS_KEY."
            )
        if not job.source.reads_files:
            erasure.warnings.append(f"{job.source.label} is not ours to change, and may still hold the rows.")
            return erasure
        try:
            erasure.source_files, unreadable = search_files(job, search.schema, subject)
        except PipelineError as error:
            raise type(error)(
                f"The rows are erased, but the source's files could not be searched: {error}"
            ) from None
    if unreadable:
        erasure.warnings.append(
            f"These files could not be read, and may hold the rows too: {listed(unreadable)}."
        )
    with job.environment.locked(job.source.name) as ledger, ledger.database.transaction():
        ledger.erasures.add_digests(str(erasure.erasure_id), subject.erased)
    return erasure


def finish(job: Job, erasure: Erasure) -> None:
    """Make the database reclaim the space of the deleted rows, and record that the erasure is complete."""
    for name, of_child in erasure.children.items():
        finish(Job(job.environment, job.pipeline.source(name)), of_child)
    with job.environment.locked(job.source.name) as ledger:
        database, schema = ledger.database, ledger.schemas.latest(job.source.table).pinned
        tables = [*TableCopies(database, job.source.table, schema).tables, "pipeline_rejects"]
        tables += ["_undo_pipeline_rejects", *(table for table, *_ in MESSAGES)]
        database.reclaim(
            [*tables, *(each.name for each in job.pipeline.transforms if database.has_table(each.name))]
        )
        ledger.erasures.set_finished(str(erasure.erasure_id), is_finished=True)


def _publish(job: Job) -> None:
    for message, error in publish(job.environment, job.pipeline.with_children(job.source)).failures.items():
        raise type(error)(message) if isinstance(error, TransientError) else PipelineError(message)
