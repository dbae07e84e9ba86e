"""Paths with a date in them, such as `landing/{{ ds }}/*.csv`.

The placeholders are Airflow's, and `run_date`. A file's date is parsed from its name, so only placeholders
that can be parsed back into a date are supported.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

_PLACEHOLDER = r"\{\{\s*(.*?)\s*\}\}"
_SHORTHANDS = {"ds": "%Y-%m-%d", "ds_nodash": "%Y%m%d", "run_date": "%Y-%m-%d", "run_date_nodash": "%Y%m%d"}
_FORMATTED = r"""(?:data_interval_start|logical_date|run_date)\.strftime\(\s*["']([^"']*)["']\s*\)"""
#: For each strftime code, its datetime field and a regex for its digits. Coarsest first.
_CODES = {
    "%Y": ("year", "[12][0-9]{3}"),
    "%m": ("month", "0[1-9]|1[0-2]"),
    "%d": ("day", "[0-3][0-9]"),
    "%H": ("hour", "[01][0-9]|2[0-3]"),
    "%M": ("minute", "[0-5][0-9]"),
}
_FIRST_VALUES = {"month": 1, "day": 1, "hour": 0, "minute": 0}
_MAX_MINUTES = {"%Y": 366 * 1440, "%m": 31 * 1440, "%d": 1440, "%H": 60, "%M": 1}
_TOKEN = r"%.|\*\*/|\[[^]]+\]|."
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*?", "?": "[^/]", "%%": "%"}


@dataclass(frozen=True)
class DatedPath:
    #: The path with strftime's codes in the place of its placeholders.
    pattern: str
    #: Whether a run reads the date on which it is due, and not those of its data interval.
    is_of_run_date: bool = False

    @classmethod
    def parse(cls, path: str) -> DatedPath | None:
        """None for a path with no placeholder. Raises `ValueError` for one that is not understood."""
        if "{{" not in path:
            return None
        pieces = re.split(_PLACEHOLDER, path)
        kinds = {each.startswith("run_date") for each in pieces[1::2]}
        if len(kinds) > 1:
            raise ValueError("it can hold run_date or the data interval's date, but not both.")
        coded = (_codes(each) if at % 2 else each.replace("%", "%%") for at, each in enumerate(pieces))
        dated = cls("".join(coded), any(kinds))
        if "{{" in dated.pattern or dated._codes != list(_CODES)[: max(len(dated._codes), 1)]:
            raise ValueError(
                "its date must have %Y, and may go on with %m, %d, %H and %M, but not skip one of them."
            )
        return dated

    def floor(self, moment: datetime) -> datetime:
        """The date of the files that cover this moment."""
        finer = {part: _FIRST_VALUES[part] for code, (part, _) in _CODES.items() if code not in self._codes}
        return moment.astimezone(UTC).replace(second=0, microsecond=0, **finer)  # type: ignore[arg-type]

    def dates(self, start: datetime, end: datetime) -> list[datetime]:
        """The date that covers `start`, and those after it that begin before `end`."""
        dates = [self.floor(start)]
        while (following := self.after(dates[-1])) < end:
            dates.append(following)
        return dates

    def after(self, date: datetime) -> datetime:
        return self.floor(date + timedelta(minutes=_MAX_MINUTES[self._codes[-1]]))

    def glob(self, first: datetime | None = None, last: datetime | None = None) -> str:
        """A glob for these two dates and all between them, or for every date."""
        fills = {"%%": "%"} | {code: "[0-9]" * (4 if code == "%Y" else 2) for code in _CODES}
        for code in _CODES:
            if not (first and last) or f"{first:{code}}" != f"{last:{code}}":
                break
            fills[code] = f"{first:{code}}"
        return re.sub("%.", lambda code: fills[code[0]], self.pattern)

    def date_of(self, name: str) -> datetime | None:
        """The date in a file's name, or None if it holds no real one."""
        expression = ""
        for token in re.findall(_TOKEN, self.pattern.rstrip("/")):
            if token in _CODES:
                part, digits = _CODES[token]
                expression += f"(?P={part})" if f"(?P<{part}>" in expression else f"(?P<{part}>{digits})"
            else:
                expression += _WILDCARDS.get(token) or (re.escape(token) if len(token) == 1 else "[^/]")
        name = re.sub(r"(?<=[^:/])//+", "/", name)  # A key in S3 may double a slash.
        if not (match := re.fullmatch(f"{expression}(?:/.*)?", name)):
            return None
        parts = _FIRST_VALUES | {part: int(digits) for part, digits in match.groupdict().items()}
        try:
            return datetime(**parts, tzinfo=UTC)
        except ValueError:
            return None

    @property
    def _codes(self) -> list[str]:
        used = re.findall("%.", self.pattern)
        return [code for code in _CODES if code in used]


def _codes(placeholder: str) -> str:
    formatted = re.fullmatch(_FORMATTED, placeholder)
    codes = formatted[1] if formatted else _SHORTHANDS.get(placeholder)
    if not codes or set(re.findall("%.?", codes)) - set(_CODES):
        raise ValueError(
            f"{{{{ {placeholder} }}}} is not understood. Use {{{{ ds }}}}, {{{{ ds_nodash }}}}, "
            "{{ run_date }} or {{ data_interval_start.strftime('%Y/%m/%d') }}, with %Y, %m, %d, %H and %M."
        )
    return codes
