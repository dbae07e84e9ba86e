"""Reads the pipeline files in a folder. A broken file does not affect the others."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from etl_pipeline.config import Pipeline
from etl_pipeline.config.loading import parse_pipeline
from etl_pipeline.model.errors import ConfigError


def read_folder(folder: Path) -> Iterator[tuple[Path, Pipeline | Exception]]:
    if not folder.is_dir():
        raise ConfigError(f"There is no folder {folder} to read pipeline files from.")
    dag_files: dict[str, Path] = {}
    for file in sorted(folder.rglob("[!.]*")):
        if file.suffix.lower() not in (".yaml", ".yml") or "/." in f"/{file.relative_to(folder)}":
            continue
        found: Pipeline | Exception
        try:
            found = _load(file, file.read_bytes())
            _register_dag_ids(found, dag_files)
        except Exception as error:
            found = error
        yield file, found


@lru_cache(1_000)
def _load(file: Path, content: bytes) -> Pipeline:
    """Cached, because the console reads the whole folder on every request."""
    return parse_pipeline(content, file)


def _register_dag_ids(pipeline: Pipeline, dag_files: dict[str, Path]) -> None:
    """Add the pipeline's DAG ids to `dag_files`. Raises `ConfigError` if an earlier file uses one of them."""
    for dag_id in pipeline.dag_ids:
        if dag_id in dag_files:
            raise ConfigError(
                f'{pipeline.file}: the DAG id "{dag_id}" is taken by {dag_files[dag_id].name}. '
                "Rename the source or the pipeline, or set dag_id."
            )
    dag_files |= dict.fromkeys(pipeline.dag_ids, pipeline.file)
