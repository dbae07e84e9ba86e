"""What to do about values that do not fit their column's type."""

from __future__ import annotations

import re

from etl_pipeline.model.results import ReasonTally

#: The kinds of column, the shape of a value, and the advice. The first that fits is given.
_ADVICE = [
    (
        ".*",
        r"n/?a|#n/a|null|none|nil|nan|unknown|tbd|[-?.]+",
        "List {value} in cleaning.null_synonyms, if it means no value.",
    ),
    ("integer", r"-?[\d,]*\.\d+", "Declare {column} as a decimal, such as decimal(18,2)."),
    ("decimal.*", r"-?[\d,]*\.\d+", "Give {column} more digits, or declare it as float."),
    ("integer|decimal.*|float|minor_units", r"-?[\d.]*,\d+", "Check columns.{column}.decimal_mark."),
    ("date", r".*\d:\d\d.*", "Declare {column} as timestamp."),
    ("date|timestamp", r".*\d.*", "Check columns.{column}.format, if this is a real time."),
]
_OTHERWISE = "Fix the rejects, or declare {column} as text if such values are right."


def suggest(tally: ReasonTally, column_type: str) -> list[str]:
    found = []
    for value in (
        match[1] for each in tally.examples if (match := re.match(r'"(.*?)" ', each.message, re.S))
    ):
        fitting = (
            advice
            for kinds, shape, advice in _ADVICE
            if re.fullmatch(kinds, column_type) and re.fullmatch(shape, value.strip(), re.IGNORECASE)
        )
        found.append(next(fitting, _OTHERWISE).format(value=f'"{value}"', column=tally.column))
    return list(dict.fromkeys(found))
