"""Choosing among a database's tables, and giving each its name as a source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from etl_pipeline.config import Pipeline, Source
from etl_pipeline.config.tables import is_chosen, matches, name_for, overrides_for
from etl_pipeline.model.errors import BatchError, did_you_mean, listed
from etl_pipeline.model.names import is_reserved
from etl_pipeline.model.tables import SourceTable
from etl_pipeline.sources.sql.session import FoundTable, Session


@dataclass(frozen=True)
class Catalog:
    #: The tables that the settings choose, including those that an earlier run found and that are now gone.
    tables: list[SourceTable]
    warnings: list[str]


def read_catalog(
    session: Session, pipeline: Pipeline, source: Source, known: Sequence[SourceTable]
) -> Catalog:
    found = _without_our_own(session.tables(), pipeline, source)
    names = {(each.schema_name, each.table_name): each.source for each in known}
    tables, earlier = [], set(names.values())
    for each in (each for each in found if is_chosen(source, each)):
        place = each.schema_name, each.table_name
        words = " ".join(place) if session.has_schemas and each.schema_name != "public" else each.table_name
        names[place] = names.get(place) or name_for(source, words, set(names.values()))
        tables.append(
            SourceTable(source=names[place], schema_name=place[0], table_name=place[1], key=each.key)
        )
    present = {each.source for each in tables}
    dropped = [each for each in known if each.source not in present and is_chosen(source, each)]
    tables += [each.model_copy(update={"is_dropped": True}) for each in dropped]
    if not tables:
        advice = (
            f"It has {listed([each.table_name for each in found])}."
            if found
            else "This login sees no tables in it. Check its grants."
        )
        raise BatchError(f"{source.setting}.tables: no table of the database is chosen. {advice}")

    warnings = [
        f"{each.label} has been dropped, or the login no longer sees it. Its copy stays. To stop this "
        "warning, add it to exclude."
        for each in dropped
    ]
    warnings += [
        f'tables: no table matches "{pattern}".{did_you_mean(pattern, (each.table_name for each in found))}'
        for pattern in source.tables
        if not any(matches(pattern, each) for each in chain(found, dropped))
    ]
    used = {overrides_for(source, each) for each in [*tables, *known]}
    for stated in (each for each in source.overrides if each not in used):
        advice = did_you_mean(stated, (each.source.partition(".")[2] for each in tables))
        problem = f"{source.setting}.overrides.{stated}: no table of this name is copied.{advice}"
        if _has_masks(source, stated):
            raise BatchError(
                f"{problem} Nothing was read, since its masks may be meant for another table. "
                "Correct the name, or remove the override."
            )
        warnings.append(problem)
    _refuse_unmasked_rename(source, dropped, [each for each in tables if each.source not in earlier])
    return Catalog(tables, warnings)


def _has_masks(source: Source, stated: str | None) -> bool:
    columns = (source.overrides[stated].get("columns") if stated else None) or {}
    return any(isinstance(each, dict) and each.get("mask") for each in columns.values())


def _refuse_unmasked_rename(
    source: Source, dropped: Sequence[SourceTable], new: Sequence[SourceTable]
) -> None:
    """A table that was renamed looks like one that was dropped and one that is new."""
    masked = [each for each in dropped if _has_masks(source, overrides_for(source, each))]
    if masked and (unset := [each.label for each in new if not overrides_for(source, each)]):
        raise BatchError(
            f"{masked[0].label} has masks and is gone, and {listed(unset)} is new. Nothing was read, since "
            f"it may have been renamed. If so, give the new name its masks under {source.setting}.overrides. "
            f"If not, add {masked[0].label} to exclude."
        )


def _without_our_own(found: list[FoundTable], pipeline: Pipeline, source: Source) -> list[FoundTable]:
    """Leave out the ledger and our own copies. With the target in this database, runs would copy them."""
    ledgers = {each.schema_name for each in found if each.table_name == "pipeline_format"}
    stated = {str(each.get("table")).lower() for each in source.overrides.values()}
    schema = (pipeline.target.db_schema or "").lower()

    def is_ours(table: FoundTable) -> bool:
        is_named = table.table_name.startswith(source.prefix) or table.table_name in stated
        is_copy = table.is_a_copy and is_named and schema in ("", table.schema_name)
        return bool(ledgers) and (is_copy or (table.schema_name in ledgers and is_reserved(table.table_name)))

    return [each for each in found if not is_ours(each)]
