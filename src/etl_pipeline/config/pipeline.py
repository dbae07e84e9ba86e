"""The model of a whole pipeline file, and the paths that derive from the file's location."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PrivateAttr

from etl_pipeline.config.airflow_settings import AirflowSettings
from etl_pipeline.config.cleaning import Cleaning, Deduplication
from etl_pipeline.config.code import ModuleName
from etl_pipeline.config.destination import DestinationSettings
from etl_pipeline.config.fields import Identifier, Names, Settings
from etl_pipeline.config.gx_project import FOLDER_NAMES, GxProject
from etl_pipeline.config.hashing import hashed_text
from etl_pipeline.config.monitoring import Alerts, Metrics
from etl_pipeline.config.quality import Quality
from etl_pipeline.config.schedule import frequency
from etl_pipeline.config.source import Source
from etl_pipeline.config.storage import Retention, Storage
from etl_pipeline.config.target import Target
from etl_pipeline.config.transforms import TRANSFORMS, Load, LoadTable, Transform
from etl_pipeline.config.validated import SQL_EXPECTATIONS, Validated
from etl_pipeline.config.variables import expand
from etl_pipeline.model.errors import ConfigError, did_you_mean
from etl_pipeline.model.names import lock_name, snake_case


class About(Settings):
    name: str | None = Field(None, min_length=1)
    """The name under which the ledger keeps the pipeline's state. By default it is the file's name. After you
    change it, or rename a source, run [`adopt`](../guides/adopting.md#after-a-rename) to move the state."""
    description: str = ""
    """Text that is shown on the page of each of the pipeline's DAGs."""
    owner: str = "airflow"
    """The owner that Airflow shows for the DAGs."""
    tags: Names = ()
    """Tags to add to the DAGs."""


class Defaults(Settings):
    """What is left of `defaults` once each source has taken its settings."""

    airflow: AirflowSettings = AirflowSettings()


@dataclass(frozen=True)
class Parent:
    table: str
    column: str
    #: None for a table that no source of this pipeline loads.
    source: Source | None


class Pipeline(Settings):
    """A pipeline file. Get one from `load_pipeline`, which also checks its sections against each other."""

    about: About = Field(About(), alias="pipeline")
    """The pipeline's name, and what Airflow shows about it."""
    target: Target = Target()
    """The database that holds the tables and the ledger. By default it is the SQLite file
    `var/warehouse.db`."""
    plugins: tuple[ModuleName, ...] = ()
    """Python modules that define custom expectations, such as `team.expectations`. They are imported before
    any suite is read. See [Great Expectations](../guides/great-expectations.md#custom-expectations)."""
    defaults: Defaults = Defaults()
    """Any settings of a source, to be shared by all the sources of this file. See
    [Defaults](pipeline-file.md#defaults)."""
    destinations: dict[Identifier, DestinationSettings] = Field(default_factory=dict)
    """Warehouses and lakehouses that get a copy of the target's tables, each under a name that you choose.
    See [Destinations](../guides/destinations.md)."""
    sources: dict[str, Source] = Field(min_length=1)
    """The files, databases and APIs to load, each under a name that you choose. Each source becomes a DAG."""
    cleaning: Cleaning | None = None
    """How every source's values are tidied before they are converted to their types. Without this section
    nothing is cleaned or trimmed. See [Cleaning](shaping.md#cleaning-and-deduplication)."""
    deduplication: dict[str, Deduplication] = Field(default_factory=dict)
    """How repeated rows are dropped, under the name of each source. See
    [Deduplication](shaping.md#cleaning-and-deduplication)."""
    transforms: tuple[Transform, ...] = ()
    """A list of tables to build with SQL, in this order, after the sources have loaded. See
    [Transforms](../guides/transforms.md)."""
    load: Load = Load()
    """Keys, constraints and indexes for the tables. See [Transforms](../guides/transforms.md#constraints)."""
    quality: Quality = Quality()
    """What the [quality report](rules.md#reports-and-data-docs) points out."""
    storage: Storage = Storage()
    """Where work files and reports are kept. Workers that share no disk need a bucket for both. See
    [Deployment](../guides/deployment.md#several-machines)."""
    retention: Retention = Retention()
    """How long closed rejects and undo data are kept. See [Quarantine](../guides/quarantine.md)."""
    metrics: Metrics = Metrics()
    """Where each run's figures are sent. See [Metrics](monitoring.md#metrics)."""
    alerts: Alerts | None = None
    """Who is told when something is wrong. It needs `critical` or `warning`. See
    [Alerts](monitoring.md#alerts)."""

    _file: Path = PrivateAttr()
    _locate: Callable[[str, tuple[str, ...]], str] = PrivateAttr()
    _run_parameters: Mapping[str, Any] = PrivateAttr({})
    _children: dict[str, Source] = PrivateAttr(default_factory=dict)
    _tables: dict[str, Source] = PrivateAttr(default_factory=dict)
    _databases: dict[str, Source] = PrivateAttr(default_factory=dict)

    def model_post_init(self, context: Any) -> None:
        self._file, self._locate = context["file"], context["locate"]
        for name, source in self.sources.items():
            source._name, source._root = name, self.root

    @property
    def all_sources(self) -> dict[str, Source]:
        """Every source that loads a table, with children (orders.lines) and a database's tables (app.orders).

        A database's tables are not known until `with_tables` has added them.
        """
        if not (self._children or self._databases):
            return self.sources
        own = {name: each for name, each in self.sources.items() if name not in self._databases}
        return own | self._children | self._tables

    @property
    def databases(self) -> dict[str, Source]:
        return self._databases

    def tables_of(self, database: Source) -> list[Source]:
        return [each for each in self._tables.values() if each.loader.name == database.name]

    def selected(self, names: Sequence[str]) -> list[Source]:
        """The sources with a table that these names stand for, or with no name, all."""
        named = map(self.source, names) if names else self.all_sources.values()
        groups = (self.tables_of(each) if each.is_database else [each] for each in named)
        return list({each.name: each for group in groups for each in group}.values())

    def lock_name(self, name: str) -> str:
        return lock_name(self.name, name, is_table=name.partition(".")[0] in self._databases)

    def destinations_of(self, owner: Source | Transform) -> list[str]:
        return [
            name for name in self.destinations if owner.destinations is None or name in owner.destinations
        ]

    def with_children(self, source: Source) -> list[Source]:
        return [source, *self.children_of(source)]

    def children_of(self, source: Source) -> list[Source]:
        return [self._children[f"{source.name}.{name}"] for name in source.children]

    @property
    def file(self) -> Path:
        return self._file

    @property
    def name(self) -> str:
        return self.about.name or self.file.stem

    @property
    def root(self) -> Path:
        return project_root(self.file)

    @property
    def var(self) -> Path:
        """The folder for everything that a run writes."""
        return var_folder(self.root)

    @property
    def sqlite_file(self) -> Path:
        return self.root / expand(self.target.path) if self.target.path else self.var / "warehouse.db"

    def error(self, message: str, *setting: str) -> ConfigError:
        """An error in a setting that is found after loading the file, with the setting's file and line."""
        return ConfigError(self._locate(message, setting))

    @property
    def run_parameters(self) -> Mapping[str, Any]:
        """The suite parameters that this run was given."""
        return self._run_parameters

    def gx_project(self, suite: str | None) -> GxProject:
        """The Great Expectations project that has this suite, or else the first project that exists."""
        folders = [folder / name for name in FOLDER_NAMES for folder in self._shipped_folders]
        for project in map(GxProject.at, folders) if suite else ():
            if suite and project.suite_file(suite).is_file():
                return project
        return GxProject.at(next(filter(Path.is_dir, folders), folders[0]))

    def suite_file(self, suite: str) -> Path:
        return self.gx_project(suite).suite_file(suite)

    def rule_text(self, settings: Validated) -> str:
        """The inline expectations and the suite, to be searched without importing Great Expectations."""
        suite = self.suite_file(settings.suite).read_text("utf-8", "replace") if settings.suite else ""
        return f"{list(settings.expect)} {suite}"

    def may_have_sql_rules(self, settings: Validated) -> bool:
        """Whether a rule may run as SQL. To avoid importing Great Expectations, any plugin counts."""
        if not settings.has_rules:
            return False
        has_plugins = self.plugins or self.gx_project(settings.suite).plugin_modules()
        return bool(has_plugins or re.search(SQL_EXPECTATIONS, self.rule_text(settings)))

    def sql_file(self, transform: Transform) -> Path:
        name = str(transform.file).removeprefix("include/sql/").removesuffix(".sql")
        places = [folder / f"include/sql/{name}.sql" for folder in self._shipped_folders]
        return next(filter(Path.is_file, places), places[0])

    @property
    def _shipped_folders(self) -> list[Path]:
        """Where suites and SQL files may be. Some deployments ship only dags/, and under another name."""
        root = self.root
        return [root, root / "dags", self.file.parent.parent]

    def sql(self, transform: Transform) -> str:
        if transform.sql:
            return expand(transform.sql, keeps_unset=True)
        try:
            return self.sql_file(transform).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError):
            raise ConfigError(f"Cannot read {self.sql_file(transform)} as UTF-8 text.") from None

    def load_table(self, table: str) -> LoadTable:
        """The table's entry under `load`, or an empty one."""
        return next(
            (each for each in self.load.tables if each.name == table), None
        ) or LoadTable.model_construct(name=table)

    def parent(self, reference: str) -> Parent:
        """What `customers.id` means: a source's column, else a table's."""
        owner, column = reference.split(".")
        tables = {source.table: source for source in self.all_sources.values()}
        if source := self.all_sources.get(owner) or tables.get(owner.lower()):
            return Parent(source.table, source.refer(column), source)
        return Parent(owner.lower(), column.lower(), None)

    def parents_first(self) -> list[Source]:
        """All sources in the file's order, but each after those that it references. Raises `CycleError`."""
        waits_for: dict[str, list[str]] = {name: [] for name in self.all_sources}
        for name, source in self.all_sources.items():
            # A child loads with its parent, so that has to wait in its place.
            loader = (source.parent or source).name
            referenced = (self.parent(each).source for each in source.references.values())
            loaders = ((each.parent or each).name for each in referenced if each)
            waits_for[loader] += [each for each in loaders if each != loader]
            waits_for[name] += [loader] * bool(source.parent)
        return [self.all_sources[name] for name in TopologicalSorter(waits_for).static_order()]

    def dag_id(self, source: Source) -> str:
        source = source.loader
        return source.dag_id or f"etl-{source.name}-{self._target_label}-{frequency(source.schedule)}"

    @property
    def dag_ids(self) -> dict[str, str]:
        """Each DAG's id, with the source that the ledger records its runs under, or "" if it loads none."""
        ids = {self.dag_id(source): name for name, source in self.sources.items()}
        ids |= dict.fromkeys(self.verify_dag_ids, "")
        ids |= {self.transforms_dag_id: TRANSFORMS} if self.transforms else {}
        is_watched = self.alerts or self.metrics.opentelemetry
        return ids | ({self._pipeline_dag_id("watch"): ""} if is_watched else {})

    @property
    def verify_dag_ids(self) -> dict[str, Source]:
        return {
            f"etl-{name}-{self._target_label}-verify": each
            for name, each in self.sources.items()
            if each.verify
        }

    @property
    def transforms_dag_id(self) -> str:
        return self._pipeline_dag_id(TRANSFORMS)

    def _pipeline_dag_id(self, purpose: str) -> str:
        return f"etl-{snake_case(self.name).replace('_', '-')[:100]}-{self._target_label}-{purpose}"

    @property
    def _target_label(self) -> str:
        return re.sub(r"[^\w.-]+", "_", self.target.conn_id or self.target.type)

    def config_hash(self, source: Source | None) -> str:
        """Changes whenever the settings or suites of a source do, or with no source, of the transforms."""
        validated: Sequence[Validated] = [source] if source else self.transforms
        settings = [*validated, source.deduplication if source else self.load]
        parts = [hashed_text(each).encode() for each in settings if each]
        parts += [self.suite_file(each.suite).read_bytes() for each in validated if each.suite]
        parts += [self.sql(each).encode() for each in self.transforms if not source]
        return hashlib.sha256(b"".join(parts)).hexdigest()

    def validated(self, name: str) -> Sequence[Validated]:
        """The settings that hold the rules for a name in the ledger: that source, or else the transforms."""
        return [source] if (source := self.find(name)) else self.transforms

    def find(self, name: str) -> Source | None:
        return self.sources.get(name) or self._children.get(name) or self._tables.get(name)

    def source(self, name: str) -> Source:
        database, _, table = name.partition(".")
        name = f"{database}.{snake_case(table)}" if table and database in self._databases else name
        if name not in (known := self._databases | self.all_sources if self._databases else self.all_sources):
            advice = did_you_mean(name, known) or f" Its sources are: {', '.join(known)}."
            raise ConfigError(f'{self.file.name} has no source "{name}".{advice}')
        return known[name]

    def with_run_parameters(self, parameters: Mapping[str, Any]) -> Self:
        copy = self.model_copy()
        copy._run_parameters = dict(parameters)
        return copy

    def with_target(self, *, kind: str | None = None, sqlite_file: Path | None = None) -> Self:
        """This pipeline, pointed at another kind of database or at a SQLite file."""
        target = self.target
        if sqlite_file:
            if kind == "postgresql":
                raise ConfigError("--output names a SQLite file, so it cannot go with --target postgresql.")
            target = Target(path=str(sqlite_file.absolute()))
        elif kind == "postgresql" and not (target.url or target.conn_id):
            raise ConfigError(f"{self.file.name}: PostgreSQL needs target.url or target.conn_id.")
        elif kind:
            target = target.model_copy(update={"type": kind})
        return self.model_copy(update={"target": target})


def project_root(file: Path) -> Path:
    """Where relative paths start: the nearest folder above the file that holds `dags/`, else its own."""
    return next((folder for folder in file.parents if (folder / "dags").is_dir()), file.parent)


def var_folder(root: Path) -> Path:
    return Path(os.environ.get("ETL_PIPELINE_VAR") or root / "var").absolute()
