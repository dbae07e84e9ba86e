"""The part of `validate` that warns of what shows only in a file as a whole."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel

from etl_pipeline.model.results import Findings, Spellings


class FileNotes(BaseModel):
    """Of all of a file's chunks, or of some."""

    spellings: Spellings
    warnings: list[str]
    #: For each text key column with values: whether all of them look like 7.0.
    float_keys: dict[str, bool]
    trimmed_keys: set[str]
    #: The first line that reads like a row of totals.
    first_totals: int | None


def conclude(file: str, notes: Sequence[FileNotes], findings: Findings) -> None:
    """`notes` together cover the file."""
    findings.spellings[file] = {name: how for each in notes for name, how in each.spellings.items()}
    warnings = {warning for each in notes for warning in each.warnings}
    warnings |= {
        f"{file}: every value of the key {name} ends in .0, and as text 7.0 is another key than 7. "
        f"If they are whole numbers, declare columns.{name} as integer."
        for name in {name for each in notes for name in each.float_keys}
        if all(each.float_keys.get(name, True) for each in notes)
    }
    findings.warnings += sorted(warnings)
    findings.warnings += [
        f"{file}: white space was trimmed off values of the key {name}, so keys that differ "
        "only in that are one. Set cleaning.trim to true if that is right, or to false."
        for name in sorted({name for each in notes for name in each.trimmed_keys})
        if findings.types[name] == "text"
    ]
    if line := min((each.first_totals for each in notes if each.first_totals), default=None):
        findings.warnings.append(
            f"{file}, line {line}: this reads like a row of totals, and is taken for "
            "data. Set totals: skip to pass over such rows, or totals: load if they are data."
        )
