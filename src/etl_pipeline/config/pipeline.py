"""A whole pipeline file, and the places that follow from where it stands."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, SecretStr, model_validator

from etl_pipeline.config.fields import Identifier, Names, SettingError, Settings
from etl_pipeline.config.schedule import frequency
from etl_pipeline.config.source import Source
from etl_pipeline.errors import ConfigError, did_you_mean


class About(Settings):
    name: str | None = Field(None, min_length=1)
    """The ledger keeps each source's state under this name. Omitted: the file's name."""
    description: str = ""
    """Shown on each DAG's page."""
    owner: str = "airflow"
    """The DAGs' owner."""
    tags: Names = ()
    """Tags for the DAGs."""


class Target(Settings):
    type: Literal["sqlite", "postgresql"] = "sqlite"
    """The kind of database."""
    path: str | None = None
    """The SQLite file. Omitted: var/warehouse.db."""
    conn_id: str | None = None
    """An Airflow connection to PostgreSQL."""
    url: SecretStr | None = None
    """A PostgreSQL URL. ${NAME} is read from the environment."""
    db_schema: Identifier | None = Field(None, alias="schema")
    """The PostgreSQL schema for the tables and the ledger. Omitted: the connection's default."""

    @model_validator(mode="before")
    @classmethod
    def _a_connection_means_postgresql(cls, given: Any) -> Any:
        if isinstance(given, dict) and (given.get("url") or given.get("conn_id")):
            return {"type": "postgresql"} | given
        return given

    @model_validator(mode="after")
    def _has_one_connection(self) -> Self:
        if self.url and self.url.get_secret_value().startswith("sqlite"):
            raise SettingError("is for PostgreSQL. Give a SQLite file as path.", "url")
        if self.type == "postgresql" and bool(self.url) == bool(self.conn_id):
            raise ValueError("postgresql needs either conn_id or url.")
        return self


class Pipeline(Settings):
    """A pipeline file. Get one from `load_pipeline`."""

    about: About = Field(About(), alias="pipeline")
    """The pipeline's name and owner."""
    target: Target = Target()
    """The database that holds the tables and the ledger. Omitted: SQLite in var/."""
    sources: dict[str, Source] = Field(min_length=1)
    """The feeds to load, by name. Each becomes a DAG."""

    _file: Path = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        self._file = context["file"]
        for name, source in self.sources.items():
            source._name = name

    @model_validator(mode="after")
    def _sources_stand_apart(self) -> Self:
        owners: dict[tuple[str, str], str] = {}
        for name, source in self.sources.items():
            if not re.fullmatch(r"\w[\w-]{0,99}", name):
                raise SettingError("a source's name is letters, digits, _ and -.", "sources", name)
            for key, value in (("table", source.table), ("dag_id", self.dag_id(source))):
                if (owner := owners.setdefault((key, value), name)) != name:
                    raise SettingError(f'{key} "{value}" is taken by the source {owner}.', "sources", name)
            if source.suite and not (file := self.suite_file(source.suite)).is_file():
                advice = did_you_mean(source.suite, (known.stem for known in file.parent.glob("*.json")))
                raise SettingError(f"there is no {file}.{advice}", "sources", name, "suite")
        return self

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
        return Path(os.environ.get("ETL_PIPELINE_VAR") or self.root / "var").absolute()

    @property
    def sqlite_file(self) -> Path:
        return self.root / expand(self.target.path) if self.target.path else self.var / "warehouse.db"

    def suite_file(self, suite: str) -> Path:
        return self.root / "great_expectations" / "expectations" / f"{suite.removesuffix('.json')}.json"

    def dag_id(self, source: Source) -> str:
        target = re.sub(r"[^\w.-]+", "_", self.target.conn_id or self.target.type)
        return source.dag_id or f"etl-{source.name}-{target}-{frequency(source.schedule)}"

    def config_hash(self, source: Source) -> str:
        """Changes whenever the source's settings or its suite do."""
        suite = self.suite_file(source.suite).read_bytes() if source.suite else b""
        return hashlib.sha256(source.model_dump_json(exclude_defaults=True).encode() + suite).hexdigest()

    def source(self, name: str) -> Source:
        if name not in self.sources:
            advice = did_you_mean(name, self.sources) or f" Its sources are: {', '.join(self.sources)}."
            raise ConfigError(f'{self.file.name} has no source "{name}".{advice}')
        return self.sources[name]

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


def expand(text: str) -> str:
    """Fill each `${NAME}` from the environment. Done at the moment of use, so no model holds a secret."""

    def look_up(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise ConfigError(f"The pipeline file uses ${{{match[1]}}}, which is not set in the environment.")
        return os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", look_up, text)
