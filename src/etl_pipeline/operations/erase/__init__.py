"""Erase: the rows that hold a value go from every copy that we have made, and are kept from loading again.

One transaction deletes them from the target and stores their digests. What follows it finds its work by those
digests, so an erasure that was cut short is finished by running it again.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from uuid import uuid4

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.conform.values import read_stored
from etl_pipeline.destinations.table import dtypes
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.schemas import Schema
from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import ConfigError, PipelineError, TransientError, did_you_mean, listed
from etl_pipeline.model.names import fold
from etl_pipeline.model.rejects import Selection
from etl_pipeline.model.types import TEXT
from etl_pipeline.operations.erase.lake import LakeCopies, LakeCopy
from etl_pipeline.operations.erase.quotes import MESSAGES, clear_quotes
from etl_pipeline.operations.erase.rejects import RejectFinder
from etl_pipeline.operations.erase.source_files import search_files
from etl_pipeline.operations.erase.subject import ChildrenOf, Subject
from etl_pipeline.report.redaction import Redactor
from etl_pipeline.report.text import counted
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.outbox import Outbox
from etl_pipeline.steps.plan.pinning import declared_columns
from etl_pipeline.steps.publish import publish
from etl_pipeline.steps.work_area import temporary
from etl_pipeline.write.adopted import table_columns
from etl_pipeline.write.erasure import TableCopies


@dataclass
class Erasure:
    """What goes from one source, or has gone. It never holds the value."""

    table: str
    column: str
    erasure_id: str | None = None
    #: In the table, every version included.
    rows: int = 0
    #: In its undo data, and in the side tables that remember its keys.
    kept_copies: int = 0
    rejects: int = 0
    lake_rows: int = 0
    #: Those from whose tables the rows go too.
    destinations: list[str] = field(default_factory=list)
    #: The tables that refer to those rows, each with how many of its rows do, where that is known.
    referring: dict[str, int | None] = field(default_factory=dict)
    #: By source, what goes from its children.
    children: dict[str, Erasure] = field(default_factory=dict)
    source_files: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def sources_with(environment: Environment, sources: Sequence[Source], spelled: str) -> list[tuple[Job, str]]:
    """Those that have the column, each with its name for it. Raises `ConfigError` if none has."""
    found, known = [], []
    for job in (Job(environment, source) for source in sources):
        with environment.viewing(job.source.name) as ledger:
            columns = _columns(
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


def look(job: Job, column: str, value: str) -> Erasure:
    """What `erase` would remove. Nothing is changed."""
    with job.environment.locked(job.source.name, dry_run=True) as ledger:
        search = _Search.by_value(job, ledger, column, value)
        search.close()
        search.of_children(None)
        return search.erasure


def erase(job: Job, column: str, value: str, by: str) -> Erasure:
    """Then rebuild the transforms, and call `finish`."""
    # No change set or lake file that waits, or that never committed, may keep the rows.
    _publish(job)
    with temporary(job):
        with job.environment.locked(job.source.name) as ledger:
            with ledger.database.transaction():
                search = _Search.by_value(job, ledger, column, value)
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
    """Have the database let go of the deleted rows, and record that the erasure is complete."""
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


def _columns(source: Source, schema: Schema) -> Sequence[Column]:
    """All those of an adopted table, fed or not. Before the first load, those that the settings name."""
    named = [Column(name=name, type=TEXT, header=name) for name in source.named_columns]
    pinned = [*table_columns(source, schema), *schema.columns]
    return Schema.of(pinned or [*named, *declared_columns(source, ())], ()).columns


class _Search:
    """Use it under the source's lock, in a transaction."""

    @classmethod
    def by_value(cls, job: Job, ledger: Ledger, name: str, value: str) -> _Search:
        columns = _columns(job.source, ledger.schemas.latest(job.source.table).pinned)
        [column] = (each for each in columns if each.name == name)
        return cls(job, ledger, Subject(job.source, columns, column, value))

    def __init__(self, job: Job, ledger: Ledger, subject: Subject) -> None:
        self._job, self._ledger, self.subject, source = job, ledger, subject, job.source
        self.schema, columns, name = (
            ledger.schemas.latest(source.table).pinned,
            subject.columns,
            subject.column.name,
        )
        ledger.erasures.in_force()
        self.erasure = Erasure(source.table, name, ledger.erasures.of_digest(name, subject.digest))
        subject.add_erased(ledger.erasures.digests_of(self.erasure.erasure_id or ""))
        stored = self.schema.with_columns(*columns) if self.schema.adopted else self.schema
        self._tables = TableCopies(ledger.database, source.table, stored)
        rejects = RejectFinder(subject, ledger)
        self._lake = LakeCopies(job, ledger, subject, rejects) if source.lake else None

        self._outbox = Outbox(job.environment, ledger, source)
        self._only_there = 0
        self._tables.want(subject.values)
        if subject.identity:
            self._find_keys(rejects)
            self._tables.want(subject.keys)
        self._reject_ids = [
            each
            for page in rejects.in_ledger()
            for each in page["id"].filter(rejects.matches(page, are_masked=False))
        ]
        self._lake_files: dict[LakeCopy, int] = self._lake.find() if self._lake else {}
        self._count()

    def delete(self, by: str) -> None:
        """Pages are cleared before the commit, since afterwards the rows' other values are not known."""
        ledger, erasure, subject, tables = self._ledger, self.erasure, self.subject, self._tables
        with closing(tables):
            for table in tables.tables:
                for rows in tables.rows(table, [each.name for each in subject.columns]):
                    subject.add_texts(rows)
                tables.delete(table)
            # A value that other rows have too, such as a country, does not tell who was erased.
            own = (
                texts.difference(tables.still_held(name, texts))
                for name, texts in subject.texts.items()
                if texts
            )
            quoted = {subject.text}.union(*own)
        if self.schema.columns or self.schema.adopted:
            ledger.schemas.note_rows(erasure.table, ledger.database.has_rows(erasure.table))
            if (values := subject.keys if subject.identity else subject.values).columns[
                0
            ] in self._outbox.types():
                self._outbox.record_deletes(values)
        ledger.rejects.delete(ledger.rejects.ids(Selection(ids=tuple(self._reject_ids))))
        ledger.erasures.forget_undone_rejects()
        clear_quotes(self._job, ledger, Redactor(quoted))

        if erasure.erasure_id:
            ledger.erasures.add_counts(erasure.erasure_id, rows=erasure.rows, rejects=erasure.rejects)
            ledger.erasures.set_finished(erasure.erasure_id, is_finished=False)
        else:
            erasure.erasure_id = str(uuid4())
            counts = {"rows": erasure.rows, "rejects": erasure.rejects, "lake_rows": erasure.lake_rows}
            ledger.erasures.record(erasure.erasure_id, erasure.column, by, **counts)
        ledger.erasures.add_digests(erasure.erasure_id, subject.erased)

    def of_children(self, by: str | None) -> list[_Search]:
        """Search each child, and with somebody as `by`, delete. Close this search first."""
        searches = []
        for child in self._job.pipeline.children_of(self._job.source):
            ledger = Ledger(self._ledger.database, self._ledger.pipeline, child.name)
            if columns := ledger.schemas.latest(child.table).pinned.columns:
                search = _Search(
                    replace(self._job, source=child), ledger, ChildrenOf(child, columns, self.subject)
                )
                search.delete(by) if by else search.close()
                self.erasure.children[child.name] = search.erasure
                searches.append(search)
        return searches

    def close(self) -> None:
        self._tables.close()

    def rewrite_lake(self) -> None:
        for copy in self._lake_files:
            assert self._lake
            self._lake.rewrite(copy)

    def _find_keys(self, rejects: RejectFinder) -> None:
        subject = self.subject
        for table in self._tables.tables:
            for text in self._tables.rows(table, subject.identity):
                subject.add_keys(read_stored(text, subject.columns))
        for page in rejects.in_ledger():
            rejects.add_keys(page, are_masked=False)
        if self._lake:
            self._lake.add_keys()
        if not self._outbox.has_values and self.schema.columns:
            self._find_keys_in_destinations()

    def _find_keys_in_destinations(self) -> None:
        """With `table: null`, only they have the column."""
        subject, types = self.subject, self._outbox.types()
        for replica in self._outbox.replicas():
            with replica.table.errors():
                held, found = replica.held(self._ledger), 0
                wanted = {name: kind for name, kind in types.items() if held and name in (held.columns or ())}
                for rows in replica.table.read(wanted) if subject.column.name in wanted else ():
                    rows = rows.cast(pl.Schema(dtypes(wanted)))
                    subject.add_keys(rows := rows.filter(subject.has_value(rows)))
                    subject.add_texts(rows)
                    found += rows.height
            self._only_there = max(self._only_there, found)

    def _count(self) -> None:
        erasure, tables, column = self.erasure, self._tables, self.subject.column
        pipeline, database = self._job.pipeline, self._ledger.database
        counts = {table: tables.count(table) for table in tables.tables}
        erasure.rows, erasure.kept_copies = counts.pop(erasure.table, 0), sum(counts.values())
        erasure.rows = max(erasure.rows, self._only_there)
        for replica in self._outbox.replicas():
            erasure.destinations.append(replica.destination)
            if kept := erasure.rows and replica.table.about_erased_rows():
                erasure.warnings.append(f"The rows go from {replica.destination} too, but {kept}.")
        if erasure.rows and (others := sorted(pipeline.destinations.keys() - {*erasure.destinations})):
            erasure.warnings.append(
                f"If this table was ever sent to {', '.join(others)}, the rows are still there."
            )
        erasure.rejects, erasure.lake_rows = len(self._reject_ids), sum(self._lake_files.values())
        if not self.subject.identity:
            self.subject.refuse_too_many(max(erasure.rows, erasure.rejects))
        if erasure.rows:
            built = {each.name for each in pipeline.transforms}
            erasure.referring = dict.fromkeys(sorted(set(database.referring_tables(erasure.table)) - built))
        for child in pipeline.all_sources.values() if erasure.rows else ():
            for name, parent in ((name, pipeline.parent(each)) for name, each in child.references.items()):
                is_linked = parent.table == erasure.table and name in database.columns(child.table)
                if is_linked and (rows := tables.count_children(child.table, name, parent.column)):
                    erasure.referring[child.table] = (erasure.referring.get(child.table) or 0) + rows
        is_plain = (
            column.stored_type == TEXT and not column.mask and column.name in database.columns(erasure.table)
        )
        if (
            is_plain
            and not isinstance(self.subject, ChildrenOf)
            and (alike := tables.count_alike(column.name, self.subject.text))
        ):
            erasure.warnings.append(
                f"{counted(alike, 'other row')} of {erasure.table} {'has' if alike == 1 else 'have'} that "
                f"{column.name} in another letter case, or with spaces around it. "
                "To erase those too, run erase once for each spelling."
            )
