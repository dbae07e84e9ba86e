"""Which header feeds which column."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import column_name, fold, snake_case

Key = TypeVar("Key")


def match_headers(headers: Sequence[str], wanted: Mapping[str, str], where: str) -> dict[int, str]:
    """The column that each header feeds, by position. `wanted` gives each known column's header.

    The closest likeness is tried first, so `cost $` and `cost %` keep their columns in any order.
    """
    matched: dict[int, str] = {}
    likenesses: list[Callable[[str], str]] = [str, _without_case_or_spacing, fold]
    for likeness in likenesses:
        columns = _group({name: likeness(header) for name, header in wanted.items()}, matched.values())
        positions = _group({index: likeness(header) for index, header in enumerate(headers)}, matched)
        for form, names in columns.items():
            found = positions.get(form, [])
            if likeness is fold and not form:
                continue
            if len({headers[index] for index in found}) > 1 or (
                found and len({wanted[n] for n in names}) > 1
            ):
                if likeness is fold:
                    alike = ", ".join(f'"{headers[index]}"' for index in found)
                    raise BatchError(
                        f"{where}: cannot tell which of {alike} feeds {' or '.join(names)}. "
                        f"Set columns.{names[0]}.from."
                    )
            else:
                matched.update(zip(found, names, strict=False))
    return matched


def name_header(header: str, position: int, taken: Collection[str]) -> str:
    """The name of a new column."""
    return column_name(snake_case(header) or f"column {position + 1}", taken)


def _without_case_or_spacing(header: str) -> str:
    return "".join(header.split()).casefold()


def _group(forms: Mapping[Key, str], done: Collection[Key]) -> dict[str, list[Key]]:
    groups: dict[str, list[Key]] = {}
    skip = set(done)
    for key, form in forms.items():
        if key not in skip:
            groups.setdefault(form, []).append(key)
    return groups
