"""The part of `erase` that finds every copy of a subject's rows in one source, and deletes them."""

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
from etl_pipeline.model.rejects import Selection
from etl_pipeline.model.text import counted
from etl_pipeline.model.types import TEXT
from etl_pipeline.operations.erase.lake import LakeCopies, LakeCopy
from etl_pipeline.operations.erase.quotes import clear_quotes
from etl_pipeline.operations.erase.rejects import RejectFinder
from etl_pipeline.operations.erase.subject import ChildrenOf, Subject
from etl_pipeline.report.redaction import Redactor
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.outbox import Outbox
from etl_pipeline.steps.plan.pinning import declared_columns
from etl_pipeline.write.adopted import table_columns
from etl_pipeline.write.erasure import TableCopies


@dataclass
class Erasure:
    """What is erased from one source, or would be. It never holds the erased value."""

    table: str
    column: str
    erasure_id: str | None = None
    #: Rows of the table, every version included.
    rows: int = 0
    #: Rows of the table's undo data, and of the side tables that remember its keys.
    kept_copies: int = 0
    rejects: int = 0
    lake_rows: int = 0
    #: The destinations from which the rows are erased too.
    destinations: list[str] = field(default_factory=list)
    #: The tables that refer to those rows, each with how many of its rows do, where that is known.
    referring: dict[str, int | None] = field(default_factory=dict)
    #: What is erased from each of the source's children, by the child's name.
    children: dict[str, Erasure] = field(default_factory=dict)
    source_files: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def searchable_columns(source: Source, schema: Schema) -> Sequence[Column]:
    """The table's columns, or before the first load, the columns that the settings name.

    For an adopted table, that includes the columns that no file feeds.
    """
    named = [Column(name=name, type=TEXT, header=name) for name in source.named_columns]
    pinned = [*table_columns(source, schema), *schema.columns]
    return Schema.of(pinned or [*named, *declared_columns(source, ())], ()).columns


class Search:
    """Finds a subject in a source's table, undo data, rejects and lake, and counts it in `erasure`.

    Use it under the source's lock, in a transaction, and end it with `delete` or `close`.
    """

    @classmethod
    def by_value(cls, job: Job, ledger: Ledger, name: str, value: str) -> Search:
        columns = searchable_columns(job.source, ledger.schemas.latest(job.source.table).pinned)
        [column] = (each for each in columns if each.name == name)
        return cls(job, ledger, Subject(job.source, columns, column, value))

    def __init__(self, job: Job, ledger: Ledger, subject: Subject) -> None:
        self._job, self._ledger, self.subject, source = job, ledger, subject, job.source
        self.schema = ledger.schemas.latest(source.table).pinned
        columns, name = subject.columns, subject.column.name
        ledger.erasures.in_force()
        self.erasure = Erasure(source.table, name, ledger.erasures.of_digest(name, subject.digest))
        subject.add_erased(ledger.erasures.digests_of(self.erasure.erasure_id or ""))
        stored = self.schema.with_columns(*columns) if self.schema.adopted else self.schema
        self._tables = TableCopies(ledger.database, source.table, stored)
        rejects = RejectFinder(subject, ledger)
        self._lake = LakeCopies(job, ledger, subject, rejects) if source.lake else None

        self._outbox = Outbox(job.environment, ledger, source)
        self._rows_in_destinations = 0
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
        """Delete what was found in the target, and record the erasure.

        Reports are redacted before the commit, since afterwards the rows' other values are no longer known.
        """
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
            values = subject.keys if subject.identity else subject.values
            if values.columns[0] in self._outbox.types():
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

    def of_children(self, by: str | None) -> list[Search]:
        """Search each child source, and delete there too if `by` names a user. Close this search first."""
        searches = []
        for child in self._job.pipeline.children_of(self._job.source):
            ledger = Ledger(self._ledger.database, self._ledger.pipeline, child.name)
            if columns := ledger.schemas.latest(child.table).pinned.columns:
                search = Search(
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
        """With `table: null`, only the destinations have the searched column."""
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
            self._rows_in_destinations = max(self._rows_in_destinations, found)

    def _count(self) -> None:
        erasure, tables, column = self.erasure, self._tables, self.subject.column
        pipeline, database = self._job.pipeline, self._ledger.database
        counts = {table: tables.count(table) for table in tables.tables}
        erasure.rows, erasure.kept_copies = counts.pop(erasure.table, 0), sum(counts.values())
        erasure.rows = max(erasure.rows, self._rows_in_destinations)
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
