"""What every step is given."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from etl_pipeline import databases
from etl_pipeline.config import Pipeline, Source
from etl_pipeline.config.sections import with_chosen_tables
from etl_pipeline.config.variables import expand
from etl_pipeline.model.connections import Connections
from etl_pipeline.model.tables import SourceTable, TableRead
from etl_pipeline.report.archive import Archive
from etl_pipeline.storage import Store, open_store

if TYPE_CHECKING:
    from etl_pipeline.databases.database import Database
    from etl_pipeline.ledger import Ledger


@dataclass(frozen=True)
class Environment:
    """Where the work is done: a pipeline, its connections and its database."""

    pipeline: Pipeline
    connections: Connections
    #: In a dry run, the one connection of all its sources and transforms, so that each sees the last.
    dry_run_database: Database | None = None
    #: How many seconds to wait for a source's lock. None: for as long as it takes.
    lock_seconds: float | None = None
    #: The console's address, where it is known, for the links in alerts.
    console: str | None = None
    #: Below that, the pages of a source that runs in a DAG of the user's.
    group_pages: str | None = None
    #: Where a run's pages link to, by each link's text: its DAG run and the console.
    links: Mapping[str, str] = field(default_factory=dict)

    def connect(self, *, create: bool = False) -> AbstractContextManager[Database]:
        if self.dry_run_database:
            return nullcontext(self.dry_run_database)
        return databases.connect(self.pipeline, self.connections, create=create)

    def with_tables(self, tables: Iterable[SourceTable]) -> Environment:
        return replace(self, pipeline=with_chosen_tables(self.pipeline, tables))

    def with_known_tables(self) -> Environment:
        """With the tables that runs have found in the pipeline's databases. It asks only the ledger."""
        from etl_pipeline.ledger.source_tables import known_tables

        if not self.pipeline.databases:
            return self
        with self.connect() as database:
            known = [known_tables(database, self.pipeline.name, name) for name in self.pipeline.databases]
        return self.with_tables(table for tables in known for table in tables)

    def pages(self) -> Store:
        """Where people find what runs leave: reports, Data Docs and migrations."""
        storage = self.pipeline.storage
        return self.store(storage.reports or str(self.pipeline.var), storage.conn_id)

    def work_store(self) -> Store:
        """What all workers share: the work areas, and the change sets that wait for a destination."""
        storage = self.pipeline.storage
        return (
            self.store(storage.work, storage.conn_id)
            if storage.work
            else Store.on_disk(self.pipeline.var / "work")
        )

    def archive(self, source: str) -> Archive:
        """The pages of a source, or of the transforms, and their validation results."""
        pipeline = self.pipeline
        suite = next((each.suite for each in pipeline.validated(source) if each.suite), None)
        # With no disk in common, results in one worker's project could be neither pruned nor erased.
        folder = None if pipeline.storage.work else pipeline.gx_project(suite).results
        return Archive(self.pages(), pipeline.name, source, Store.on_disk(folder) if folder else None)

    def store(self, folder: str, conn_id: str | None) -> Store:
        return open_store(expand(folder), self.pipeline.root, conn_id, self.connections)

    @contextmanager
    def locked(self, source: str, *, dry_run: bool = False) -> Iterator[Ledger]:
        """A source's ledger, up to date and under its lock. In a dry run, all that is done is undone."""
        from etl_pipeline.ledger import Ledger
        from etl_pipeline.ledger.migrations import Migrations

        is_undone = dry_run and not self.dry_run_database
        with self.connect(create=not dry_run) as database:
            ledger = Ledger(database, self.pipeline.name, source)
            with (
                database.lock(self.pipeline.lock_name(source), self.lock_seconds),
                database.dry_run() if is_undone else nullcontext(),
            ):
                Migrations(database).apply()
                yield ledger

    @contextmanager
    def viewing(self, source: str) -> Iterator[Ledger | None]:
        """A source's ledger, if there is one yet, in whatever format it has. Nothing is changed."""
        from etl_pipeline.ledger import Ledger
        from etl_pipeline.ledger.migrations import Migrations

        with self.connect() as database:
            yield (
                Ledger(database, self.pipeline.name, source) if Migrations(database).stored_format() else None
            )

    @contextmanager
    def reading(self, source: str, *, dry_run: bool) -> Iterator[Ledger | None]:
        """A source's ledger, if there is one yet. It takes no lock, unless it has to migrate."""
        from etl_pipeline.ledger import Ledger
        from etl_pipeline.ledger.migrations import FORMAT, Migrations

        with self.connect() as database:
            if (stored := Migrations(database).stored_format()) in (0, FORMAT):
                yield Ledger(database, self.pipeline.name, source) if stored else None
                return
        with self.locked(source, dry_run=dry_run) as ledger:
            yield ledger


@dataclass(frozen=True)
class Job:
    """One run of one source."""

    environment: Environment
    source: Source
    run_id: str = field(default_factory=lambda: str(uuid4()))
    #: The name of its work area. Omitted: a new one, whose date says when it may be swept away.
    area: str = ""
    #: For one of a database's tables.
    table_read: TableRead = field(default_factory=TableRead)

    def __post_init__(self) -> None:
        if not self.area:
            object.__setattr__(self, "area", f"{datetime.now(UTC):%Y%m%d}-{uuid4()}{self.area_suffix}")

    @property
    def area_suffix(self) -> str:
        """What the names of all the source's work areas end in."""
        return f"-{zlib.crc32(repr((self.pipeline.name, self.source.name)).encode()):08x}"

    @property
    def pipeline(self) -> Pipeline:
        return self.environment.pipeline

    @property
    def connections(self) -> Connections:
        return self.environment.connections

    @property
    def cast_columns(self) -> list[str]:
        """Those that are declared with a type of the target's own."""
        declared = [name for name, each in self.source.columns.items() if each.sql_type]
        return declared if declared and databases.database_class(self.pipeline).has_own_types else []

    @cached_property
    def validates_in_target(self) -> bool:
        """Whether validation needs other tables, and so has to end inside `load`."""
        return bool(self.source.references or self.cast_columns) or self.pipeline.may_have_sql_rules(
            self.source
        )

    @property
    def work(self) -> Path:
        """Its work area on this machine."""
        return self.pipeline.var / "work" / self.area

    @property
    def scratch(self) -> Path:
        """For what one step needs only while it runs."""
        return self.work / "data" / "scratch"

    @property
    def copies(self) -> Path:
        """Where its downloads and fetched rows are, as they came."""
        return self.work / "data" / "copies"
