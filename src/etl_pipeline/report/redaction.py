"""Replaces erased values in messages, HTML reports and JSON files."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Collection
from typing import Any

import polars as pl

ERASED = "[erased]"
#: A shorter value is replaced only where it stands in quotes, since it may be any count or word.
_SHORTEST = 5
#: Messages and samples cut a value at these lengths.
_CUTS = (80, 200, None)
#: In a validation result, the parts that hold neither a row's value nor a message.
_KEPT = ("meta", "expectation_config", "suite_name", "statistics")


class Redactor:
    """Values are found as whole words, in any letter case."""

    def __init__(self, values: Collection[str]) -> None:
        forms = {each[:cut] if len(each) >= _SHORTEST else f'"{each}"' for each in values for cut in _CUTS}
        forms |= {json.dumps(each, ensure_ascii=False)[1:-1] for each in forms if not each.startswith('"')}
        self._forms = sorted(forms, key=len, reverse=True)

    def text(self, text: str) -> str:
        return self._pattern(text).sub(ERASED, text)

    def page(self, content: bytes) -> bytes:
        head, body, rest = content.decode().partition("<body>")
        pattern = self._pattern(html.unescape(rest))

        def between_tags(found: re.Match[str]) -> str:
            text, count = pattern.subn(ERASED, html.unescape(found[0]))
            return html.escape(text) if count else found[0]

        return (head + body + re.sub(r"(?<=>)[^<]+", between_tags, rest)).encode()

    def json(self, content: bytes) -> bytes:
        given = json.loads(content)
        pattern = self._pattern("\n".join(_leaves(given)))

        def redacted(value: Any, is_data: bool = False) -> Any:
            if isinstance(value, dict):
                return {
                    name: each
                    if name in _KEPT
                    else redacted(each, is_data or name in ("observed_value", "value"))
                    for name, each in value.items()
                }
            if isinstance(value, list):
                return [redacted(each, is_data) for each in value]
            if isinstance(value, str):
                return pattern.sub(ERASED, value)
            return ERASED if is_data and pattern.fullmatch(str(value)) else value

        return content if (result := redacted(given)) == given else json.dumps(result, indent=2).encode()

    def is_in(self, content: bytes) -> bool:
        """Whether any part of this JSON has one of the values."""
        text = "\n".join(_leaves(json.loads(content)))
        return self.text(text) != text

    def _pattern(self, text: str) -> re.Pattern[str]:
        """A pattern for the values that occur in `text`. All of them may be far too many for one pattern."""
        forms = pl.Series([each.lower() for each in self._forms], dtype=pl.String).implode()
        present = set(pl.Series([text.lower()]).str.extract_many(forms, overlapping=True)[0])
        wanted = "|".join(re.escape(each) for each in self._forms if each.lower() in present) or "(?!)"
        return re.compile(rf"(?<![^\W_])(?:{wanted})(?![^\W_])", re.IGNORECASE)


def _leaves(value: Any) -> list[str]:
    if isinstance(value, dict):
        return _leaves([*value, *value.values()])
    return [leaf for each in value for leaf in _leaves(each)] if isinstance(value, list) else [str(value)]
