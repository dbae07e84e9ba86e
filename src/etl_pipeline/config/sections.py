"""Settings and checks that involve more than one section of a pipeline file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from graphlib import CycleError

from etl_pipeline.config.child import OF_ORIGIN, PARENT_KEY, POSITION
from etl_pipeline.config.column import ColumnSettings
from etl_pipeline.config.fields import SettingError
from etl_pipeline.config.pipeline import Pipeline
from etl_pipeline.config.source import Source
from etl_pipeline.config.source_checks import check_source
from etl_pipeline.config.tables import is_chosen, overridden_tables, table_source
from etl_pipeline.config.transforms import TRANSFORMS, Transform
from etl_pipeline.config.validated import Validated
from etl_pipeline.model.errors import did_you_mean
from etl_pipeline.model.names import column_name, cut
from etl_pipeline.model.tables import SourceTable

#: The settings of `load.tables` that apply only to transforms, and what a source uses instead.
_SOURCE_EQUIVALENTS = {"columns": "columns", "not_null": "required", "foreign_keys": "references"}


def complete_and_check(pipeline: Pipeline) -> None:
    """Merge `cleaning`, `deduplication` and `load` into each source, and check the result.

    Raises `SettingError` where two sections disagree.
    """
    _check_source_names(pipeline.deduplication, pipeline, "deduplication")
    _check_source_names(pipeline.quality.duplicate_check_keys, pipeline, "quality", "duplicate_check_keys")
    overridden: list[SourceTable] = []
    for name, source in pipeline.sources.items():
        if not re.fullmatch(r"\w[\w-]{0,99}", name):
            raise SettingError("a source's name is letters, digits, _ and -.", "sources", name)
        if name == TRANSFORMS:
            raise SettingError("is a reserved name.", "sources", name)
        pipeline.sources[name] = _with_section_settings(source, pipeline)
        with _errors_under("sources", name):
            if source.is_database:
                pipeline._databases[name] = pipeline.sources[name]
                overridden += overridden_tables(source)
            else:
                check_source(pipeline.sources[name])
            _check_suite_exists(source, pipeline)
        for child_name in source.children:
            with _errors_under("sources", name, "children", child_name):
                child = _with_section_settings(_child_source(pipeline.sources[name], child_name), pipeline)
                check_source(child)
                _check_suite_exists(child, pipeline)
            pipeline._children[child.name] = child
    _check_tables_and_dag_ids(pipeline)
    with_overridden = with_tables(pipeline, overridden)
    for source in with_overridden._tables.values():
        with _errors_under(*source.setting.split(".", 3)):
            _check_suite_exists(source, pipeline)
    _check_references(with_overridden)
    _check_destinations(with_overridden)
    for name, source in pipeline.sources.items():
        sharing = (
            each for each in pipeline.sources.values() if each.path == source.path and each is not source
        )
        for other in sharing if source.after_load else ():
            if other.conn_id == source.conn_id:
                raise SettingError(
                    f"would take away the files that {other.name} reads too.", "sources", name, "after_load"
                )


def with_tables(pipeline: Pipeline, tables: Iterable[SourceTable]) -> Pipeline:
    """A copy in which each of these tables of its databases is a source."""
    added = {}
    for table in tables:
        source = table_source(pipeline.databases[table.database_name], table)
        added[source.name] = source.model_copy(update={"cleaning": source.cleaning or pipeline.cleaning})
    copy = pipeline.model_copy()
    copy._tables = pipeline._tables | added
    return copy


def with_chosen_tables(pipeline: Pipeline, known: Iterable[SourceTable]) -> Pipeline:
    """A copy with the `known` tables that `tables` and `exclude` still choose."""
    chosen = (each for each in known if is_chosen(pipeline.databases[each.database_name], each))
    return with_tables(pipeline, chosen)


def _child_source(parent: Source, name: str) -> Source:
    """A child as a source of its own, whose key starts with its parent's."""
    child = parent.children[name]
    links = {cut(f"{parent.table}_{each}"): PARENT_KEY + each for each in parent.key}
    added = links | ({} if child.key else {"list_position": POSITION})
    for taken in added.keys() & map(column_name, child.columns):
        raise SettingError("is filled by the pipeline. Give this column another name.", "columns", taken)
    inherited = {"format", "decimal_mark", "truncate_times", "cleaning", "within_mostly", "destinations"}
    settings = {each: getattr(parent, each) for each in inherited}
    settings |= {each: getattr(child, each) for each in child.model_fields_set - OF_ORIGIN}
    if parent.lake:  # The parent's time is not among the child's columns.
        conn_id = parent.lake.conn_id or parent.conn_id_for(parent.lake.path)
        settings["lake"] = {"path": parent.lake.path, "conn_id": conn_id}
    columns = {each: {"from": header} for each, header in added.items()}
    source = Source.model_validate(
        settings
        | {
            "type": "api",
            "url": name,
            "table": child.table or cut(f"{parent.table}_{name}".lower()),
            "columns": columns | {each: _as_written(column) for each, column in child.columns.items()},
            "key": [*links, *(child.key or ["list_position"])],
            "allow_empty": True,
        }
    )
    source._name, source._root, source._parent = f"{parent.name}.{name}", parent.root, parent
    return source


def _as_written(column: ColumnSettings) -> dict[str, object]:
    return column.model_dump(by_alias=True, exclude_unset=True)


def _with_section_settings(source: Source, pipeline: Pipeline) -> Source:
    source = source.model_copy(update={"cleaning": source.cleaning or pipeline.cleaning})
    source._deduplication = rule = pipeline.deduplication.get(source.name)
    if rule and source.is_database:
        raise SettingError("is a database, whose tables have their own keys.", "deduplication", source.name)
    if rule and rule.method == "window":
        with _errors_under("deduplication", source.name):
            source = source.with_key(rule.partition_by, rule.order_by)
    for index, table in enumerate(pipeline.load.tables):
        if table.name == source.table:
            with _errors_under("load", "tables", index):
                source = source.with_key(table.primary_key) if table.primary_key else source
                for setting, own in _SOURCE_EQUIVALENTS.items():
                    if getattr(table, setting):
                        raise SettingError(f"is for transforms. In {source.setting}, use {own}.", setting)
    return source


def _check_tables_and_dag_ids(pipeline: Pipeline) -> None:
    tables: dict[str, str] = {}
    dags = {pipeline.transforms_dag_id: "the transforms"} if pipeline.transforms else {}
    for name, source in (pipeline.all_sources | pipeline.databases).items():
        with _errors_under(*source.setting.split(".")):
            if not source.is_database:
                _register_unique(tables, "table", source.table, f"the source {name}")
            if not source.parent:
                _register_unique(dags, "dag_id", pipeline.dag_id(source), f"the source {name}")
    for index, transform in enumerate(pipeline.transforms):
        with _errors_under("transforms", index):
            _register_unique(tables, "table", transform.name, "an earlier transform")
            _check_suite_exists(transform, pipeline)
            if transform.file and not pipeline.sql_file(transform).is_file():
                raise SettingError(f"there is no {pipeline.sql_file(transform)}.", "file")
    entries: dict[str, str] = {}
    for index, table in enumerate(pipeline.load.tables):
        with _errors_under("load", "tables", index, "name"):
            _register_unique(entries, "table", table.name, "an earlier entry")
            if table.name not in tables and not _may_be_a_copy(table.name, pipeline):
                advice = did_you_mean(table.name, tables)
                raise ValueError(f'no transform or source makes the table "{table.name}".{advice}')


def _check_references(pipeline: Pipeline) -> None:
    for source in pipeline.all_sources.values():
        for name, reference in source.references.items():
            with _errors_under(*source.setting.split("."), "columns", name, "references"):
                parent = pipeline.parent(reference)
                if parent.source and parent.source.masks.get(parent.column) != source.masks.get(name):
                    raise ValueError(f"this column and {reference} must have the same mask.")
    try:
        pipeline.parents_first()
    except CycleError as error:
        cycle = error.args[1]
        raise SettingError(f"references go in a circle: {', '.join(cycle)}.", "sources", cycle[0]) from None


def _check_destinations(pipeline: Pipeline) -> None:
    sources, tables = (pipeline.all_sources | pipeline.databases).values(), dict[str, str]()
    owners: list[tuple[Source | Transform, Sequence[str | int]]] = [
        (each, each.setting.split(".")) for each in sources
    ]
    owners += [(each, ("transforms", index)) for index, each in enumerate(pipeline.transforms)]
    for owner, path in owners:
        with _errors_under(*path):
            for name in set(owner.destinations or ()) - pipeline.destinations.keys():
                advice = did_you_mean(name, pipeline.destinations)
                raise SettingError(f'there is no destination "{name}".{advice}', "destinations")
            if isinstance(owner, Source):
                _check_keys_only(owner, pipeline.destinations_of(owner))
            if pipeline.destinations_of(owner):
                table = owner.destination_table if isinstance(owner, Source) else owner.name
                _register_unique(tables, "in the destinations, the table", table, owner.setting)
    for name, settings in pipeline.destinations.items():
        for table in settings.partition_by:
            if table not in tables and not _may_be_a_copy(table, pipeline):
                problem = f"no table of this name goes there.{did_you_mean(table, tables)}"
                raise SettingError(problem, "destinations", name, "partition_by", table)


def _may_be_a_copy(table: str, pipeline: Pipeline) -> bool:
    """Whether a `database` source might create this table. Its tables are not known until it runs."""
    return any(table.startswith(each.prefix) for each in pipeline.databases.values())


def _check_keys_only(source: Source, destinations: Sequence[str]) -> None:
    if not source.is_lake_only:
        return
    if not (source.lake or destinations):
        raise SettingError(
            "null means that the rows go elsewhere, so it needs lake or destinations.", "table"
        )
    if destinations and source.deletes and source.deletes.action == "soft":
        raise SettingError("table: null keeps no row to mark as deleted. Set action: hard.", "deletes")
    for name in source.key if destinations else ():
        if name in source.columns and source.columns[name].sql_type:
            raise SettingError(
                "with table: null and destinations, a key has no sql_type. Remove it.",
                "columns",
                name,
                "sql_type",
            )


def _check_source_names(names: Iterable[str], pipeline: Pipeline, *path: str) -> None:
    for name in names:
        if name not in pipeline.sources:
            raise SettingError(f"there is no such source.{did_you_mean(name, pipeline.sources)}", *path, name)


def _check_suite_exists(settings: Validated, pipeline: Pipeline) -> None:
    if settings.suite and not (file := pipeline.suite_file(settings.suite)).is_file():
        advice = did_you_mean(settings.suite, (known.stem for known in file.parent.glob("*.json")))
        raise SettingError(f"there is no {file}.{advice}", "suite")


def _register_unique(owners: dict[str, str], setting: str, value: str, owner: str) -> None:
    if value in owners:
        raise ValueError(f'{setting} "{value}" is taken by {owners[value]}.')
    owners[value] = owner


@contextmanager
def _errors_under(*path: str | int) -> Iterator[None]:
    """Prefix the path of any error raised inside with `path`, so that its message gets the right line."""
    try:
        yield
    except ValueError as error:
        raise SettingError(str(error), *path, *getattr(error, "path", ())) from None
