"""From a path to a `Pipeline`, or to errors that give the file, the line and the fix."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from etl_pipeline.config.defaults import with_deployment_defaults, with_source_defaults
from etl_pipeline.config.fields import SettingError, describe_error
from etl_pipeline.config.pipeline import Pipeline
from etl_pipeline.config.sections import complete_and_check
from etl_pipeline.config.variables import expand_settings
from etl_pipeline.config.yaml_file import YamlFile
from etl_pipeline.model.errors import ConfigError

_Path = tuple[str | int, ...]

# An environment variable. Error messages show it where a file's name goes.
_DEFAULTS = Path("ETL_PIPELINE_DEFAULTS")


def load_pipeline(path: str | os.PathLike[str]) -> Pipeline:
    """Read a pipeline file. Raises `ConfigError`, with one line for each fault."""
    return parse_pipeline(read_bytes(Path(path)), Path(path))


def read_bytes(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}.") from None


def parse_pipeline(content: str | bytes, file: Path) -> Pipeline:
    """The pipeline that `file` would give if it held `content`."""
    documents = {file: YamlFile.parse(content, file), _DEFAULTS: _deployment_defaults()}
    own, defaults = (each.data or {} for each in documents.values())
    locate = partial(_located, documents)
    try:
        if isinstance(own, dict):
            own = with_source_defaults(expand_settings(with_deployment_defaults(own, defaults)))
        context = {"file": Path(os.path.normpath(file.absolute())), "locate": locate}
        pipeline = Pipeline.model_validate(own, context=context)
        complete_and_check(pipeline)
    except ValidationError as error:
        messages = (locate(*describe_error(each)) for each in error.errors())
        raise ConfigError("\n".join(dict.fromkeys(messages))) from None
    except SettingError as error:
        raise ConfigError(locate(str(error), error.path)) from None
    return pipeline


def _deployment_defaults() -> YamlFile:
    """The sections that a deployment gives to every pipeline file."""
    defaults = YamlFile.parse(os.environ.get(str(_DEFAULTS), ""), _DEFAULTS)
    if not isinstance(defaults.data or {}, dict):
        raise ConfigError(f"{_DEFAULTS} must hold sections, such as {{target: {{conn_id: warehouse}}}}.")
    return defaults


def _located(documents: dict[Path, YamlFile], message: str, path: _Path) -> str:
    """The message, after the file and line of the setting. That may be in `defaults` or the deployment's."""
    paths = [path, ("defaults", *path[2:])] if path[:1] == ("sources",) and len(path) > 2 else [path]
    file, path = min(
        ((file, each) for each in paths for file in documents),
        key=lambda place: len(place[1]) - documents[place[0]].depth_of(place[1]),
    )
    setting = ".".join(map(str, path))
    return f"{file}, line {documents[file].line_of(path)}: {setting + ': ' if setting else ''}{message}"
