"""What comparing a source with its table has found."""

from __future__ import annotations

from typing import Literal, get_args

from pydantic import BaseModel, Field

from etl_pipeline.model.results import RunResult
from etl_pipeline.model.text import counted

Kind = Literal["missing", "extra", "different"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Difference(BaseModel):
    #: The value of each key column. Empty in a table with no key.
    key: dict[str, str | None] = {}
    #: Where the source has the row, or for an extra one, where the table says that it came from.
    file: str | None
    line: int | None
    #: The columns in which the source and the table differ.
    columns: list[str] = []
    #: The hash of the source's row, or of the table's if the source has none.
    row_hash: str | None = Field(exclude=True)


class Verified(BaseModel):
    table: str
    status: Literal["equal", "differs", "repaired", "skipped", "failed"]
    read: int = 0
    missing: int = 0
    extra: int = 0
    different: int = 0
    #: The first few differences of each kind.
    rows: dict[Kind, list[Difference]] = {}
    #: For each known cause, the number of rows that differ because of it.
    explained: dict[str, int] = {}
    warnings: list[str] = []
    error: str | None = None
    #: The runs that it started, to load or to repair.
    runs: list[RunResult] = Field([], exclude=True)

    @property
    def tally(self) -> str:
        return ", ".join(f"{getattr(self, kind):,} {kind}" for kind in KINDS if getattr(self, kind))

    @property
    def headline(self) -> str:
        if self.status == "equal":
            return f"{self.table} equals its source: {counted(self.read, 'row')} read"
        if self.status == "differs":
            return f"{self.table} differs from its source: {self.tally}"
        return f"{self.table} was repaired: {self.tally}" if self.status == "repaired" else self.status

    def details(self, most: int = 10) -> list[str]:
        lines = []
        for kind, rows in self.rows.items():
            for each in rows[:most]:
                name = ", ".join(f"{column}={value}" for column, value in each.key.items())
                place = f"{each.file}, line {each.line}" if each.file else "a row that no run wrote"
                lines.append(
                    f"{kind}: {name or place}" + f", in {', '.join(each.columns)}" * bool(each.columns)
                )
            lines += [
                f"and {rest:,} more that are {kind}" for rest in [getattr(self, kind) - most] if rest > 0
            ]
        if self.explained:
            causes = (f"{rows:,} by {cause.replace('_', ' ')}" for cause, rows in self.explained.items())
            lines.append(f"Explained: {', '.join(causes)}")
        lines += [f"Run: {each.run_id}" for each in self.runs if each.status != "skipped"]
        return (
            lines
            + [f"Warning: {each}" for each in self.warnings]
            + [f"Error: {self.error}"] * bool(self.error)
        )
