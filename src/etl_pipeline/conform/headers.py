"""Which header feeds which column."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import column_name, fold, snake_case

Key = TypeVar("Key")


def match_headers(headers: Sequence[str], wanted: Mapping[str, str], where: str) -> dict[int, str]:
    """Map each header's position to the column that it feeds. `wanted` gives each known column's header.

    Exact matches come first, then looser ones, so `cost $` and `cost %` keep their columns in any order.
    """
    matched: dict[int, str] = {}
    normalizers: list[Callable[[str], str]] = [str, _without_case_or_spacing, fold]
    for normalize in normalizers:
        columns = _group({name: normalize(header) for name, header in wanted.items()}, matched.values())
        positions = _group({index: normalize(header) for index, header in enumerate(headers)}, matched)
        for form, names in columns.items():
            found = positions.get(form, [])
            if normalize is fold and not form:
                continue
            if len({headers[index] for index in found}) > 1 or (
                found and len({wanted[n] for n in names}) > 1
            ):
                if normalize is fold:
                    alike = ", ".join(f'"{headers[index]}"' for index in found)
                    raise BatchError(
                        f"{where}: cannot tell which of {alike} feeds {' or '.join(names)}. "
                        f"Set columns.{names[0]}.from."
                    )
            else:
                matched.update(zip(found, names, strict=False))
    return matched


def match_aliases(
    headers: Sequence[str], aliases: Mapping[str, Sequence[str]], matched: Mapping[int, str], where: str
) -> dict[int, str]:
    """Like `match_headers`, among the headers and the columns that it has left. An earlier alias wins."""
    found = dict(matched)
    for name, own in aliases.items():
        for alias in filter(None, own):
            if name not in found.values():
                free = ["" if position in found else header for position, header in enumerate(headers)]
                found |= match_headers(free, {name: alias}, where)
    return found


def name_header(header: str, position: int, taken: Collection[str]) -> str:
    """The name of a new column."""
    return column_name(snake_case(header) or f"column {position + 1}", taken)


def symbols(header: str, *, is_nested: bool) -> list[str]:
    """The characters in a header that matching ignores although they have a meaning.

    Those are units, such as % and $, and the dot of a nested key.
    """
    return [char for char in header if char in "%°" + "." * is_nested or unicodedata.category(char) == "Sc"]


def _without_case_or_spacing(header: str) -> str:
    return "".join(header.split()).casefold()


def _group(forms: Mapping[Key, str], done: Collection[Key]) -> dict[str, list[Key]]:
    groups: dict[str, list[Key]] = {}
    skip = set(done)
    for key, form in forms.items():
        if key not in skip:
            groups.setdefault(form, []).append(key)
    return groups
