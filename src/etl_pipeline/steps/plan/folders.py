"""The part of `plan` that notices a folder whose new files do not simply add rows to its old ones."""

from __future__ import annotations

import glob
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from etl_pipeline.config import Source
from etl_pipeline.ledger.files import FileHistory, FileStatus
from etl_pipeline.model.batches import Delivery
from etl_pipeline.model.errors import BatchError, listed
from etl_pipeline.storage.filesystem import WILDCARD, FileSystem
from etl_pipeline.write.strategies import strategy_for

#: What each table format keeps in the table's folder.
_LOGS = {
    "a Delta": "_delta_log/*.json",
    "an Iceberg": "metadata/*.metadata.json",
    "a Hudi": ".hoodie/hoodie.properties",
}
#: As Spark, Hive, Trino, DuckDB and pyarrow name the files of one write.
_PART = r"(^|/)(part[-_.][^/]*|([^/]*[0-9a-f]{8}(-?[0-9a-f]{4}){3}[^/]*|data_[0-9]+)\.parquet)$"


def table_format_faults(source: Source, place: FileSystem, names: Sequence[str]) -> dict[str, str]:
    """By file. Such a table's folder also holds the files of its earlier versions, and deleted rows."""
    if source.type != "parquet" or (
        not source.dated and list(names) == [place.name(place.locate(source.path))]
    ):
        return {}

    @cache
    def format_of(folder: str) -> str | None:
        with suppress(BatchError):  # The login may have no right to list a folder above its own.
            found = (
                kind for kind, log in _LOGS.items() if place.list(glob.escape(folder) + log, folders=False)
            )
            return next(found, None)
        return None

    faults = {}
    named = re.split(rf"{WILDCARD}|\{{", place.name(place.locate(source.path)) + "/")[0]
    for name in names:
        above_partitions = re.sub(r"([^/]*=[^/]*/)*[^/]*$", "", name, count=1)
        roots = [_folder(named), above_partitions, re.sub(r"(?<![^/])data/(.*/)?$", "", _folder(name))]
        if kind := next(filter(None, map(format_of, roots)), None):
            faults[name] = (
                f"{name}: it is part of {kind} table, whose folder also holds rows that were replaced or "
                "deleted. Export the table's current rows as plain Parquet, and read that."
            )
    return faults


def rewrite_faults(
    source: Source, place: FileSystem, names: Sequence[str], history: FileHistory
) -> dict[str, str]:
    """By new file. A job that writes a folder again gives its files new names, which doubles their rows."""
    parts = [name for name in names if re.search(_PART, name)]
    if not parts or source.mode != "append" or source.incremental or source.on_changed_file == "append":
        return {}
    loaded = defaultdict(list)
    for known in history.known:
        if known.status is FileStatus.LOADED and re.search(_PART, known.name):
            loaded[_folder(known.name)].append(known.name)
    is_rewritten = cache(lambda folder: not any(place.find(name).stamp for name in loaded[folder]))
    return {
        name: f"{name}: its folder was written anew, and the parts that loaded from it are gone: "
        f"{listed(loaded[folder], 3)}. To load the table from the files that are there now, run a full "
        "refresh with --force, or set mode: replace. To keep the old rows beside the new, set "
        "on_changed_file: append."
        for name in parts
        if loaded[folder := _folder(name)] and is_rewritten(folder)
    }


def repacking_faults(source: Source, deliveries: Sequence[Delivery], history: FileHistory) -> dict[str, str]:
    """By new member, where an archive now lacks a file that loaded from it, whose rows nothing replaces."""
    archives = defaultdict[str, list[Delivery]](list)
    for each in deliveries if strategy_for(source).withdraws_files(source) and not source.is_snapshot else ():
        if each.is_member and not each.is_moved:
            archives[each.origin].append(each)
    loaded = [each for each in history.known if each.status is FileStatus.LOADED]
    faults: dict[str, str] = {}
    for archive, members in archives.items():
        if not (new := [each.file for each in members if not history.has_loaded(each)]):
            continue
        held = {*(each.file for each in members), *(each.fingerprint for each in members)}
        own = (each for each in loaded if f"{each.name}/".startswith(f"{archive}/"))
        if gone := [each.name for each in own if held.isdisjoint([each.name, each.fingerprint])]:
            message = (
                f"{archive} has changed, and no longer holds what loaded as {listed(gone, 3)}. To drop "
                "those rows, run a full refresh with --force. To keep them beside the new, set "
                "on_changed_file: append."
            )
            faults |= dict.fromkeys(new, message)
    return faults


def _folder(name: str) -> str:
    """With its last slash."""
    return name[: name.rfind("/") + 1]
