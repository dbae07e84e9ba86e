"""What a pipeline file's sections say about each other."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from graphlib import CycleError

from etl_pipeline.config.fields import SettingError
from etl_pipeline.config.pipeline import Pipeline
from etl_pipeline.config.source import Source
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.config.validated import Validated
from etl_pipeline.model.errors import did_you_mean

#: What a source has in the place of each setting under `load` that is for transforms.
_IN_A_SOURCE = {"columns": "columns", "not_null": "required", "foreign_keys": "references"}


def complete_and_check(pipeline: Pipeline) -> None:
    """Give each source what other sections say of it. Raises `SettingError` where they disagree."""
    _names_exist(pipeline.deduplication, pipeline, "deduplication")
    _names_exist(pipeline.quality.duplicate_check_keys, pipeline, "quality", "duplicate_check_keys")
    for name, source in pipeline.sources.items():
        if not re.fullmatch(r"\w[\w-]{0,99}", name):
            raise SettingError("a source's name is letters, digits, _ and -.", "sources", name)
        if name == TRANSFORMS:
            raise SettingError("is a reserved name.", "sources", name)
        pipeline.sources[name] = _completed(source, pipeline)
        with _at("sources", name):
            pipeline.sources[name].check()
            _suite_exists(source, pipeline)
    _tables_stand_apart(pipeline)
    _references_hold(pipeline)


def _completed(source: Source, pipeline: Pipeline) -> Source:
    source = source.model_copy(update={"cleaning": source.cleaning or pipeline.cleaning})
    source._deduplication = rule = pipeline.deduplication.get(source.name)
    if rule and rule.method == "window":
        with _at("deduplication", source.name):
            source = source.with_key(rule.partition_by, rule.order_by)
    for index, table in enumerate(pipeline.load.tables):
        if table.name == source.table:
            with _at("load", "tables", index):
                source = source.with_key(table.primary_key) if table.primary_key else source
                for setting, own in _IN_A_SOURCE.items():
                    if getattr(table, setting):
                        raise SettingError(f"is for transforms. In {source.setting}, use {own}.", setting)
    return source


def _tables_stand_apart(pipeline: Pipeline) -> None:
    tables: dict[str, str] = {}
    dags = {pipeline.transforms_dag_id: "the transforms"} if pipeline.transforms else {}
    for name, source in pipeline.sources.items():
        with _at("sources", name):
            _claim(tables, "table", source.table, f"the source {name}")
            _claim(dags, "dag_id", pipeline.dag_id(source), f"the source {name}")
    for index, transform in enumerate(pipeline.transforms):
        with _at("transforms", index):
            _claim(tables, "table", transform.name, "an earlier transform")
            _suite_exists(transform, pipeline)
            if transform.file and not pipeline.sql_file(transform).is_file():
                raise SettingError(f"there is no {pipeline.sql_file(transform)}.", "file")
    entries: dict[str, str] = {}
    for index, table in enumerate(pipeline.load.tables):
        with _at("load", "tables", index, "name"):
            _claim(entries, "table", table.name, "an earlier entry")
            if table.name not in tables:
                advice = did_you_mean(table.name, tables)
                raise ValueError(f'no transform or source makes the table "{table.name}".{advice}')


def _references_hold(pipeline: Pipeline) -> None:
    for source in pipeline.sources.values():
        for name, reference in source.references.items():
            with _at("sources", source.name, "columns", name, "references"):
                parent = pipeline.parent(reference)
                if parent.source and parent.source.masks.get(parent.column) != source.masks.get(name):
                    raise ValueError(f"this column and {reference} must have the same mask.")
    try:
        pipeline.parents_first()
    except CycleError as error:
        circle = error.args[1]
        raise SettingError(f"references go in a circle: {', '.join(circle)}.", "sources", circle[0]) from None


def _names_exist(names: Iterable[str], pipeline: Pipeline, *path: str) -> None:
    for name in names:
        if name not in pipeline.sources:
            raise SettingError(f"there is no such source.{did_you_mean(name, pipeline.sources)}", *path, name)


def _suite_exists(judged: Validated, pipeline: Pipeline) -> None:
    if judged.suite and not (file := pipeline.suite_file(judged.suite)).is_file():
        advice = did_you_mean(judged.suite, (known.stem for known in file.parent.glob("*.json")))
        raise SettingError(f"there is no {file}.{advice}", "suite")


def _claim(owners: dict[str, str], setting: str, value: str, owner: str) -> None:
    if value in owners:
        raise ValueError(f'{setting} "{value}" is taken by {owners[value]}.')
    owners[value] = owner


@contextmanager
def _at(*path: str | int) -> Iterator[None]:
    """Places a fault under this part of the file."""
    try:
        yield
    except ValueError as error:
        raise SettingError(str(error), *path, *getattr(error, "path", ())) from None
