"""Reads the pipeline files in a folder. A broken file does not affect the others."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache
from os import PathLike
from pathlib import Path

from etl_pipeline.config import Pipeline
from etl_pipeline.config.loading import parse_pipeline, read_bytes
from etl_pipeline.config.pipeline import project_root, var_folder
from etl_pipeline.model.errors import ConfigError, PipelineError
from etl_pipeline.storage import Store

PLACEHOLDER_PREFIX = "etl-config-error-"
_OWNERS = "dag_owners.json"

Found = dict[Path, Pipeline | Exception]
#: Gives the tags of the DAG that Airflow has under an id. Only a task or the API server can ask.
TagsOf = Callable[[str], Collection[str]]


def read_file(file: str | PathLike[str]) -> Pipeline:
    return _parse(Path(file), read_bytes(Path(file)))


def read_folder(folder: Path, tags_of: TagsOf | None = None) -> Found:
    """Each pipeline file under `folder`, with its pipeline or with the error that reading it gave.

    If several files give the same DAG id, the file that has it already keeps it, and the others get an error.
    """
    if not folder.is_dir():
        raise ConfigError(f"There is no folder {folder} to read pipeline files from.")
    found: Found = {}
    claims: dict[str, list[Pipeline]] = defaultdict(list)
    for file in sorted(folder.rglob("[!.]*")):
        if file.suffix.lower() not in (".yaml", ".yml") or "/." in f"/{file.relative_to(folder)}":
            continue
        try:
            found[file] = pipeline = read_file(file)
        except Exception as error:
            found[file] = error
            continue
        for dag_id in pipeline.dag_ids:
            claims[dag_id].append(pipeline)

    files = {each.file: file for file, each in found.items() if isinstance(each, Pipeline)}
    remembered = last_owners(folder)
    for dag_id, rivals in claims.items():
        owner = remembered.get(dag_id)
        if not (owner and isinstance(found.get(owner), Exception)):  # A broken file keeps its ids.
            tags = tags_of(dag_id) if tags_of and len(rivals) > 1 else ()
            owner = min(
                (
                    each.name[:100] not in tags,
                    files[each.file] != owner,
                    each.file.stat().st_mtime,
                    files[each.file],
                )
                for each in rivals
            )[-1]
        for each in (each for each in rivals if files[each.file] != owner):
            found[files[each.file]] = each.error(
                f'the DAG id "{dag_id}" is taken by {owner.name}. '
                "Rename the source or the pipeline, or set dag_id.",
                *(("sources", name) if (name := each.dag_ids[dag_id]) in each.sources else ()),
            )
    return found


def remember_owners(folder: Path, found: Found) -> None:
    """Store which file gave each DAG id, since the DAG processor may not ask Airflow's database.

    If this cannot be written, the older of two files that give the same id keeps it.
    """
    before = last_owners(folder)
    owners = {dag_id: file for dag_id, file in before.items() if isinstance(found.get(file), Exception)}
    owners |= {
        dag_id: file for file, each in found.items() if isinstance(each, Pipeline) for dag_id in each.dag_ids
    }
    if owners != before:
        names = {dag_id: str(file.relative_to(folder)) for dag_id, file in owners.items()}
        with suppress(PipelineError):
            _store(folder).put(f"{folder.name}.{_OWNERS}", json.dumps(names).encode())


def placeholder_id(folder: Path, file: Path) -> str:
    """The id of the DAG that stands for a file while that is broken."""
    return PLACEHOLDER_PREFIX + re.sub(r"[^\w.-]+", "-", str(file.relative_to(folder)))[:200]


def describe_failure(file: Path, error: Exception) -> str:
    return str(error) if isinstance(error, ConfigError) else f"{file}: {error!r}"


def last_owners(folder: Path) -> dict[str, Path]:
    """By DAG id, the file that gave it when the DAGs were last parsed, or before it broke."""
    try:
        names = json.loads(_store(folder).get(f"{folder.name}.{_OWNERS}") or "{}")
    except (PipelineError, ValueError):
        return {}
    return {dag_id: folder / name for dag_id, name in names.items()}


def _store(folder: Path) -> Store:
    return Store.on_disk(var_folder(project_root(folder.absolute() / _OWNERS)))


@lru_cache(1_000)
def _parse(file: Path, content: bytes) -> Pipeline:
    """Cached, because the console reads the whole folder on every request."""
    return parse_pipeline(content, file)
