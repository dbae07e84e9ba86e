"""Write the parts of docs/ that come from the code: the settings, their JSON Schema, and the commands.

A setting's text is the docstring under its field in `etl_pipeline.config`, and its links are relative to
docs/reference/. A command's text is its --help.
"""

from __future__ import annotations

import ast
import inspect
import json
import posixpath
import re
import textwrap
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args, get_origin

import click
import jinja2
from pydantic import ByteSize
from pydantic.fields import FieldInfo

from etl_pipeline.cli import main
from etl_pipeline.config import Pipeline, Source
from etl_pipeline.config.fields import Percentage, Settings, spell_duration
from etl_pipeline.config.kinds import KINDS, AllKinds, applies_to
from etl_pipeline.config.pipeline import Defaults

DOCS = Path(__file__).parents[1] / "docs"
_SOURCE_TYPES = tuple(KINDS)
_FILE_TYPES = tuple(each for each in _SOURCE_TYPES if applies_to("path", each))
#: A source's setting is listed in the first group that has all the types it applies to.
_SOURCE_GROUPS: dict[str, tuple[str, ...]] = {
    "For files": _FILE_TYPES,
    "For an API": ("api",),
    "For a whole database": ("database",),
    "For other types": _SOURCE_TYPES,
}
_EVERY_SOURCE = "For any source"
#: The options of every command that reads a pipeline file, which the page lists once.
_COMMON_OPTIONS = ("config", "output", "target")


@dataclass(frozen=True)
class Setting:
    key: str
    default: str
    description: str


@dataclass(frozen=True)
class Section:
    """The settings under one key of a pipeline file, such as `sources.NAME.gates`."""

    path: str
    model: type[Settings]
    description: str

    @property
    def anchor(self) -> str:
        return re.sub(r"\W", "", self.path).lower()

    @property
    def fields(self) -> dict[str, FieldInfo]:
        """By key. The required ones come first, and the settings of a source's kind last."""
        last = AllKinds.model_fields if self.model is Source else {}
        fields = sorted(
            self.model.model_fields.items(), key=lambda each: (not each[1].is_required(), each[0] in last)
        )
        return {field.alias or name: _described(self.model, name) for name, field in fields}


@dataclass(frozen=True)
class Command:
    name: str
    usage: str
    text: str
    options: list[tuple[str, str]]


def sections() -> dict[type[Settings], Section]:
    """Each model once, under the shortest path to it, in the order of a pipeline file."""
    queue = [Section("", Pipeline, "")]
    found: dict[type[Settings], Section] = {Pipeline: queue[0]}
    position: dict[str, tuple[int, ...]] = {"": ()}
    for section in queue:
        for index, (key, field) in enumerate(section.fields.items()):
            for model, suffix in _models_in(field.annotation):
                if model not in found and model is not Defaults:
                    path = f"{section.path}.{key}{suffix}".lstrip(".")
                    found[model] = Section(path, model, _description(field))
                    position[path] = (*position[section.path], index)
                    queue.append(found[model])
    return dict(sorted(found.items(), key=lambda each: position[each[1].path]))


def _models_in(annotation: Any) -> Iterator[tuple[type[Settings], str]]:
    """Each with what its path ends in: `.NAME` in a mapping, and `[]` in a list."""
    if inspect.isclass(annotation) and issubclass(annotation, Settings):
        yield annotation, ""
    suffix = {dict: ".NAME", tuple: "[]"}.get(get_origin(annotation), "")
    for inner in get_args(annotation):
        yield from ((model, suffix + rest) for model, rest in _models_in(inner))


def _described(model: type[Settings], name: str) -> FieldInfo:
    """A copy of the field, with its docstring as its description."""
    field = copy(model.model_fields[name])
    owner = next(each for each in model.__mro__ if name in inspect.get_annotations(each))
    field.description = _docstrings(owner).get(name)
    return field


@cache
def _docstrings(model: type) -> dict[str, str]:
    """The string under each field that the class itself declares."""
    [definition] = ast.parse(inspect.getsource(model)).body
    return {
        field.target.id: below.value.value
        for field, below in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def _description(field: FieldInfo) -> str:
    return " ".join((field.description or "").split())


def _written_default(field: FieldInfo) -> Any:
    """As a pipeline file spells it. None where there is none, or it is empty."""
    default = field.default
    if field.is_required() or field.default_factory or isinstance(default, Settings) or default in ((), ""):
        return None
    if isinstance(default, timedelta):
        return spell_duration(default)
    if isinstance(default, ByteSize):
        return default.human_readable(decimal=True)
    return f"{default}%" if get_args(Percentage)[1] in field.metadata else default


def _setting(key: str, field: FieldInfo, known: dict[type[Settings], Section]) -> Setting:
    written = _written_default(field)
    spelled = written if isinstance(written, str) else json.dumps(written)
    default = "required" if field.is_required() else "" if written is None else f"`{spelled}`"
    inner = next((known[model] for model, _ in _models_in(field.annotation) if model in known), None)
    if not inner:
        return Setting(f"`{key}`", default, _description(field))
    return Setting(f"[`{key}`](#{inner.anchor})", default, _description(field))


def _tables(section: Section, known: dict[type[Settings], Section]) -> dict[str, list[Setting]]:
    """By their headings. Only a source has more than one."""
    fields = section.fields.items()
    if section.model is not Source:
        return {"": [_setting(key, field, known) for key, field in fields]}
    tables: dict[str, list[Setting]] = {title: [] for title in [_EVERY_SOURCE, *_SOURCE_GROUPS]}
    for key, field in fields:
        types = [each for each in _SOURCE_TYPES if applies_to(key, each)]
        if len(types) > len(_FILE_TYPES):
            title, usual = _EVERY_SOURCE, _SOURCE_TYPES
        else:
            title, usual = next(each for each in _SOURCE_GROUPS.items() if set(types) <= set(each[1]))
        note = ""
        if others := [each for each in usual if each not in types]:
            words, named = ("Not for", others) if title == _EVERY_SOURCE else ("Only for", types)
            note = f" *{words} {', '.join(f'`{each}`' for each in named)}.*"
        own = _setting(key, field, known)
        tables[title].append(Setting(own.key, own.default, own.description + note))
    return tables


def settings_page() -> str:
    known = sections()
    return _render("settings.md", sections=[(each, _tables(each, known)) for each in known.values()])


def json_schema() -> str:
    schema = Pipeline.model_json_schema()
    for model, section in sections().items():
        properties = (schema if model is Pipeline else schema["$defs"][model.__name__])["properties"]
        for key, field in section.fields.items():
            description = re.sub(r"\[([^]]+)\]\(([^)]+)\)", _as_text, _description(field))
            properties[key] = dict(sorted((properties[key] | {"description": description}).items()))
            # An editor inserts the default, and pydantic's own spelling, such as PT30S, would be refused.
            properties[key].pop("default", None)
            if (default := _written_default(field)) is not None:
                properties[key]["default"] = default
    # `defaults` takes any setting of a source, and may give the one that is required.
    del schema["$defs"]["Source"]["required"], schema["$defs"]["Defaults"]
    schema["properties"]["defaults"]["$ref"] = "#/$defs/Source"
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema, indent=2) + "\n"


def _as_text(link: re.Match[str]) -> str:
    return f"{link[1]} ({posixpath.normpath(f'docs/reference/{link[2]}')})"


def commands_page() -> str:
    context = click.Context(main)
    common = [_option(each, context) for each in main.commands["run"].params if each.name in _COMMON_OPTIONS]
    program, *commands = _commands(main, "etl-pipeline", common)
    return _render("commands.md", program=program, commands=commands, common=common)


def _commands(command: click.Command, path: str, common: list[tuple[str, str]]) -> Iterator[Command]:
    context = click.Context(command)
    options = [each for each in command.params if isinstance(each, click.Option)]
    required = [f"{each.opts[0]} {each.make_metavar(context)}" for each in options if each.required]
    rows = [_option(each, context) for each in options]
    yield Command(
        name=path.partition(" ")[2],
        usage=" ".join([path, *required, *command.collect_usage_pieces(context)]),
        text=_markdown(command.help or ""),
        options=[each for each in rows if each not in common],
    )
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{path} {name}", common)


def _option(option: Any, context: click.Context) -> tuple[str, str]:
    flags, text = ", ".join(option.opts), _markdown(option.help or "")
    if isinstance(option.type, click.Choice):
        choices = option.make_metavar(context).strip("[]").split("|")
        return f"{flags} CHOICE", f"{text} The choices are {', '.join(f'`{each}`' for each in choices)}."
    return flags if option.is_flag else f"{flags} {option.make_metavar(context)}".replace("|", " or "), text


def _markdown(help_text: str) -> str:
    """A paragraph that click does not wrap is an example."""
    return "\n\n".join(
        f"```sh\n{textwrap.dedent(paragraph[2:])}\n```"
        if paragraph.startswith("\b\n")
        else re.sub(r"`[^`]*`|--[a-z-]+", lambda code: f"`{code[0].strip('`')}`", " ".join(paragraph.split()))
        for paragraph in inspect.cleandoc(help_text).split("\n\n")
    )


def _render(template: str, **values: Any) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(loader=loader, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return environment.get_template(template).render(values)


GENERATED = {
    "pipeline.schema.json": json_schema,
    "reference/settings.md": settings_page,
    "reference/commands.md": commands_page,
}

if __name__ == "__main__":
    for name, generate in GENERATED.items():
        (DOCS / name).write_text(generate(), encoding="utf-8")
