"""`etl-pipeline add`."""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import click
import jinja2

from etl_pipeline.cli.options import environment_of
from etl_pipeline.config import Pipeline, load_pipeline
from etl_pipeline.config.loading import parse_pipeline
from etl_pipeline.config.pipeline import project_root
from etl_pipeline.model.errors import BatchError, ConfigError
from etl_pipeline.model.names import cut, fold, snake_case
from etl_pipeline.model.text import counted
from etl_pipeline.report.text import printable
from etl_pipeline.steps.job import Job

_SETTINGS = ["type", "encoding", "delimiter", "header_row", "sheet", "root_key", "format", "decimal_mark"]
_TYPES = {
    "json": r"\.(json|jsonl|ndjson|geojson)",
    "excel": r"\.(xls[xmb]?|ods)",
    "parquet": r"\.(parquet|pq)",
}


@click.command()
@click.argument("given", metavar="FILE|URL")
@click.option(
    "-c",
    "--config",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The pipeline file to create, or to append to.",
)
@click.option(
    "--source",
    "name",
    metavar="NAME",
    help="The name for the new source. By default it comes from the file or the database.",
)
@click.option(
    "--set",
    "pairs",
    multiple=True,
    metavar="KEY=VALUE",
    help="Give a setting that the sample cannot settle, as in `encoding=cp1252`. Can be repeated. "
    f"KEY is one of: {', '.join(_SETTINGS)}.",
)
def add(given: str, config: Path, name: str | None, pairs: tuple[str, ...]) -> None:
    """Draft a source from a sample file or a database's URL.

    \b
      etl-pipeline add landing/orders.csv -c shop.yaml
      etl-pipeline add postgresql://reader@localhost/app -c app.yaml

    The source is written to the pipeline file, or appended if that file exists. Nothing is overwritten.

    From a FILE, about the first 64 MiB are read. The draft has bolder guesses than a run would make, so read
    it before you use it. A column becomes a date or a decimal, with its format, if nine values in ten fit.
    Codes become text, and a unique id becomes the key. The command also writes a suite with the source's
    name, whose rules only warn.

    From a URL, the draft copies the whole database and lists its tables. The password is left out of the
    file.
    """
    if "://" not in given:
        if not Path(given).exists():
            raise click.BadParameter(f"{given} does not exist.", param_hint="FILE")
        _add_file(Path(given), config, name, pairs)
    elif pairs:
        raise click.BadParameter(
            "it applies to a sample file, and not to a database's URL.", param_hint="--set"
        )
    else:
        _add_database(given, config, name)
    click.echo(f"Read that over, then: etl-pipeline run -c {shlex.quote(str(config))}")


def _add_database(url: str, config: Path, name: str | None) -> None:
    from etl_pipeline.operations.database import catalog_of  # Late, so that --help loads no Polars.

    name = name or _name_for(Path(urlsplit(url).path or "database"))
    settings = {"type": "database", "url": url}
    if url.startswith("sqlite:///") and not (file := Path(url.removeprefix("sqlite:///"))).is_absolute():
        # The user's path starts at the current folder, but a pipeline file's starts at the project's root.
        settings["url"] = url = f"sqlite:///{os.path.relpath(file, project_root(config.absolute()))}"
    with TemporaryDirectory() as folder:  # A scratch target, so that the real one is not contacted.
        minimal = _pipeline_with(name, settings, config)
        minimal = minimal.with_target(sqlite_file=Path(folder, "none.db"))
        tables = catalog_of(Job(environment_of(minimal), minimal.source(name))).tables
    variable = re.sub(r"\W", "_", f"{name}_password".upper(), flags=re.ASCII)
    hidden = re.sub(
        r"(://[^:/@]*:|[?&]password=)(?!\$\{)(?:[^/]*(?=@)|(?<==)[^&]*)", rf"\1${{{variable}}}", url
    )
    text = _existing_text(config, name) + _templates().get_template("database.yaml").render(
        name=name, url=hidden, tables=tables
    )
    try:
        parse_pipeline(text, config).source(name)
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(text, encoding="utf-8")
    except (OSError, ConfigError) as error:
        raise ConfigError(f"Cannot add the source at the end of {config}: {error}") from None
    click.echo(f"Wrote the source {name}, which has {counted(len(tables), 'table')} now, to {config}.")
    if hidden != url:
        click.echo(f"The password is not in the file. Set {variable} to it, as it is written in the URL.")


def _add_file(sample: Path, config: Path, name: str | None, pairs: tuple[str, ...]) -> None:
    from etl_pipeline.operations.draft import draft  # Late, so that --help loads no Polars.

    name = name or _name_for(sample)
    file, root = (
        Path(os.path.normpath(sample.absolute())),
        project_root(Path(os.path.normpath(config.absolute()))),
    )
    settings = {
        "type": _type_of(file),
        "path": os.path.relpath(file, root) if file.is_relative_to(root) else str(file),
    }
    for key, _, value in (pair.partition("=") for pair in pairs):
        if key not in _SETTINGS or not value:
            raise click.BadParameter(
                f"write KEY=VALUE, with one of: {', '.join(_SETTINGS)}.", param_hint="--set"
            )
        settings[key] = value

    minimal = _pipeline_with(name, settings, config)
    try:
        found = draft(Job(environment_of(minimal), minimal.source(name)))
    except BatchError as error:
        advice = re.sub(r"Set columns\.\w+\.", "Set ", str(error))
        setting = re.search(rf"[Ss]et ({'|'.join(_SETTINGS)})\b", advice)
        raise ConfigError(
            printable(advice) + (f" Here, that is --set {setting[1]}=…" if setting else "")
        ) from None
    suite = minimal.suite_file(name)
    if suite.exists():
        raise ConfigError(f"{suite} exists already. Give this source another name with --source.")

    before = _existing_text(config, name)
    text = before + _templates().get_template("source.yaml").render(name=name, settings=settings, draft=found)
    try:
        for folder in (suite.parent, config.parent):
            folder.mkdir(parents=True, exist_ok=True)
        suite.write_text(
            json.dumps({"name": name, "expectations": found.expectations, "meta": {}}, indent=2) + "\n"
        )
        parse_pipeline(text, config).source(name)
        config.write_text(text, encoding="utf-8")
    except (OSError, ConfigError) as error:
        if suite.is_file():
            suite.unlink()
        raise ConfigError(f"Cannot add the source at the end of {config}: {error}") from None
    click.echo(f"Wrote the source {name} to {config}, and its suite to {os.path.relpath(suite)}.")


def _pipeline_with(name: str, settings: dict[str, str], config: Path) -> Pipeline:
    """A pipeline that has only this source, as if `config` held it."""
    return parse_pipeline(json.dumps({"sources": {name: settings}}, ensure_ascii=False), config)


def _name_for(sample: Path) -> str:
    stem = re.sub(r"(\.(gz|zip))?$", "", sample.absolute().name).rpartition(".")[0] or sample.absolute().name
    return cut(snake_case(stem)) or "source"


def _type_of(file: Path) -> str:
    names = [file.name, *(inner.name for inner in file.rglob("*") if file.is_dir())]
    found = (
        kind
        for name in names
        for kind, suffix in _TYPES.items()
        if re.search(rf"{suffix}(\.gz|\.zip)?$", name.lower())
    )
    return next(found, "csv")


def _existing_text(config: Path, name: str) -> str:
    if not config.exists():
        return "sources:\n"
    if name in load_pipeline(config).sources:
        raise ConfigError(f"{config} has a source {name} already. Choose another name with --source.")
    return config.read_text(encoding="utf-8").rstrip() + "\n\n"


def _scalar(value: Any) -> str:
    """A value as YAML, in quotes unless it is a plain word or path."""
    text = str(value)
    is_plain = re.fullmatch(r"[^\W\d][\w./-]*|/[\w./-]+|[1-9]\d*", text) and text.lower() not in (
        "null",
        "true",
        "false",
    )
    return (
        text
        if is_plain
        else "".join(
            char if char.isprintable() else f"\\U{ord(char):08x}"
            for char in json.dumps(text, ensure_ascii=False)
        )
    )


def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("etl_pipeline.cli")
    environment = jinja2.Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"yaml": _scalar, "fold": fold}
    return environment
