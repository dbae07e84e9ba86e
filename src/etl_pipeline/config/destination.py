"""One entry under `destinations`: a place that gets a copy of the tables."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from etl_pipeline.config.fields import (
    REQUIRED,
    Folder,
    Identifier,
    Names,
    SettingError,
    Settings,
    only_for_types,
)
from etl_pipeline.model.names import column_name

_WAREHOUSES = ("snowflake", "bigquery", "redshift", "databricks")
_APPLIES_TO = {
    "path": ("delta", "duckdb"),
    "schema": ("iceberg", "duckdb", *_WAREHOUSES),
    "catalog": ("iceberg",),
    "partition_by": ("delta", "iceberg"),
    "conn_id": ("delta", "iceberg", *_WAREHOUSES),
}
_REQUIRED_BY_TYPE = {"delta": ["path"], "duckdb": ["path", "schema"], "iceberg": ["catalog", "schema"]}


@dataclass(frozen=True)
class Partition:
    column: str
    #: year, month or day. None: the value itself.
    period: str | None = None

    @classmethod
    def parse(cls, given: str) -> Partition:
        if not (found := re.fullmatch(r"(year|month|day)\(\s*([^()]+?)\s*\)|([^()]+)", given)):
            raise ValueError(
                f'"{given}" must be a column, or year, month or day of one, as in month(paid_at).'
            )
        return cls(column_name(found[2] or found[3]), found[1])

    @property
    def name(self) -> str:
        return f"{self.column}_{self.period}" if self.period else self.column


def _partitions(given: tuple[str, ...]) -> tuple[str, ...]:
    for each in given:
        Partition.parse(each)
    return given


class DestinationSettings(Settings):
    type: Literal["delta", "iceberg", "duckdb", "snowflake", "bigquery", "redshift", "databricks"]
    """The kind of destination: `delta`, `iceberg`, `duckdb`, `snowflake`, `bigquery`, `redshift` or
    `databricks`. The last four have never been run against the real service."""
    path: Folder | None = None
    """For `delta`, the folder of the tables, on disk or in a bucket. For `duckdb`, the database file."""
    db_schema: Identifier | None = Field(None, alias="schema")
    """The schema, dataset or namespace for the tables. Every type but `delta` needs it."""
    conn_id: str | None = None
    """The id of the Airflow connection to the warehouse, or to the bucket of `delta` or `iceberg`."""
    catalog: dict[str, SecretStr] = Field(default_factory=dict)
    """For `iceberg`, PyIceberg's catalog properties, such as `type`, `uri` and `warehouse`. They may hold
    `${NAME}`."""
    partition_by: dict[str, Annotated[Names, AfterValidator(_partitions)]] = Field(default_factory=dict)
    """For `delta` and `iceberg`, each table's partitions, as in `{orders: [month(paid_at)]}`. A partition is
    a column, or the `year`, `month` or `day` of one."""

    def partitions(self, table: str) -> tuple[Partition, ...]:
        return tuple(map(Partition.parse, self.partition_by.get(table, ())))

    @model_validator(mode="after")
    def _settings_fit_the_type(self) -> Self:
        given = {name for name, value in self.model_dump(by_alias=True).items() if value}
        for setting, types in _APPLIES_TO.items():
            if setting in given and self.type not in types:
                raise SettingError(only_for_types(types, self.type), setting)
        for setting in _REQUIRED_BY_TYPE.get(self.type, ["conn_id", "schema"]):
            if setting not in given:
                raise SettingError(REQUIRED, setting)
        if self.type == "duckdb" and "://" in str(self.path):
            raise SettingError("must be a file on disk.", "path")
        return self
