"""Parses YAML without its surprising implicit types, and remembers the line of every key."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import yaml

from etl_pipeline.model.errors import ConfigError

_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    """Keys are always text, and so is any value that JSON would not type: `NO`, `0042`, `12:30`."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be plain text", problem_mark=key.start_mark)
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f'"{key.value}" is given twice', problem_mark=key.start_mark
                )
            seen.add(key.value)
        merged = yaml.MappingNode(node.tag, list(node.value))
        self.flatten_mapping(merged)
        return {key.value: self.construct_object(value, deep=deep) for key, value in merged.value}


for _kind, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]*)",
    "decimal": r"-?(0|[1-9][0-9]*)?\.[0-9]+([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"(?:{_pattern})$"), None)
# A float would lose the zeros that a text setting needs: `sheet: 2025.10` is not the sheet 2025.1.
_Loader.add_constructor(_TAG + "decimal", lambda _, node: Decimal(node.value))


@dataclass(frozen=True)
class YamlFile:
    data: Any
    _node: yaml.Node | None

    @classmethod
    def parse(cls, content: str | bytes, path: Path) -> YamlFile:
        try:
            loader = _Loader(content)
            node = loader.get_single_node()
            return cls(loader.construct_document(node) if node else None, node)
        except yaml.MarkedYAMLError as error:
            # The error's own text quotes the line, which may hold a password.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            start = f" ({error.context}, line {error.context_mark.line + 1})" if error.context_mark else ""
            raise ConfigError(f"{path}, line {line}: not valid YAML: {error.problem}{start}.") from None
        except (ValueError, KeyError, AttributeError, TypeError, InvalidOperation, RecursionError):
            raise ConfigError(
                f"{path}: not valid YAML: a value does not fit its !!tag, or is nested too deep."
            ) from None
        except yaml.reader.ReaderError:
            raise ConfigError(f"{path}: not valid YAML. Save it as plain text in UTF-8.") from None

    def line_of(self, path: Sequence[str | int]) -> int:
        """The line of the deepest key or item on `path` that the file has."""
        return [1, *self._lines(path)][-1]

    def depth_of(self, path: Sequence[str | int]) -> int:
        """How many steps of `path` the file has."""
        return len(self._lines(path))

    def _lines(self, path: Sequence[str | int]) -> list[int]:
        node, lines = self._node, []
        for step in path:
            children: dict[str | int, tuple[yaml.Node, yaml.Node]] = {}
            if isinstance(node, yaml.MappingNode):
                children = {key.value: (key, value) for key, value in node.value}
            elif isinstance(node, yaml.SequenceNode):
                children = {index: (item, item) for index, item in enumerate(node.value)}
            if step not in children:
                break
            marker, node = children[step]
            lines.append(marker.start_mark.line + 1)
        return lines
