"""What a law is tried on: a source's settings, and a sequence of things that happen to it.

Each value prints as the Python that makes it, so a failing case can be pasted into a test.
"""

from dataclasses import dataclass, field, fields
from typing import NamedTuple

BAD = "x"  # No integer.

# Times are numbered: 1 to 4 are the first days of 2024, and a timestamp is at noon, so 1.5 to 4.5.
NOW = 50  # Any time of delivery.
FUTURE = 99  # A day in 2062.


class Row(NamedTuple):
    id: int | None
    n: int | str | None
    v: int | None = None  # The order_by or the cursor.
    p: int | None = None  # The parent.
    op: str | None = None  # "d" marks a delete.

    def __repr__(self):
        rest = [f"{name}={value!r}" for name, value in self._asdict().items() if value is not None]
        rest = [each for each in rest if not each.startswith(("id=", "n="))]
        return f"Row({', '.join([repr(self.id), repr(self.n), *rest])})"


class Printable:
    """Prints only the fields that differ from their defaults."""

    def __repr__(self):
        given = [each.name for each in fields(self) if getattr(self, each.name) != each.default]
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in given)})"


value = dataclass(frozen=True, repr=False)


@value
class Settings(Printable):
    mode: str
    key: bool = False
    sql: bool = (
        False  # The source is a table that holds the rows of all the files, in the order of their names.
    )
    dated: bool = False
    order_by: bool = False
    cursor: bool = False
    lookback: int = 0
    v_type: str = "integer"
    on_changed_file: str | None = None
    deletes: str | None = None  # "marker" or "absent".
    hard: bool = False
    references: bool = False
    unique: bool = False  # A rule across rows, on n.
    max_reject_rate: int | None = None
    mask: str | None = None  # The column that is hashed.
    lake: bool = False
    allow_empty: bool = False
    no_header: bool = False  # A blank line takes its place, so that the rows keep their lines.

    @property
    def is_snapshot(self):
        return self.mode == "replace" or self.deletes == "absent"

    @property
    def has_version(self):
        return self.order_by or self.cursor

    @property
    def has_times(self):
        return self.has_version and self.v_type != "integer"


def date_of(name):
    """A file is named "a", or with a dated path, "2a" for the second day's."""
    return int(name[0]) if name[0].isdigit() else None


@value
class Put(Printable):
    name: str
    rows: tuple[Row, ...]


@value
class Rename(Printable):
    old: str
    new: str


@value
class Remove(Printable):
    name: str


@value
class Run(Printable):
    path: str | None = None
    backfill: tuple[int, int] | None = None  # Its first and last day.
    full_refresh: bool = False
    force: bool = False
    ignore_gates: bool = False
    lost_commit: int | None = None  # The connection is lost at this commit of the run, counted from 1.


@value
class AddParent(Printable):
    """The parent source gains a key, and runs. It starts with the key 1."""

    key: int


@value
class Fix(Printable):
    """`nth` counts round and round the rejects that can be fixed, by file and line."""

    nth: int
    changes: dict


@value
class Dismiss(Printable):
    nth: int


@value
class Replay(Printable):
    """Replays all open rejects."""


@value
class Undo(Printable):
    """Undoes the latest run that committed something and has not been undone."""


@value
class Case:
    settings: Settings
    steps: tuple
    #: What else the law needs, such as a chunk size.
    options: dict = field(default_factory=dict)

    def __repr__(self):
        steps = "".join(f"        {step!r},\n" for step in self.steps)
        options = f"    {self.options!r},\n" if self.options else ""
        return f"Case(\n    {self.settings!r},\n    (\n{steps}    ),\n{options})"


def change_files(files, step):
    """Apply a Put, Rename or Remove to the rows by name. A file that is not there is left alone."""
    match step:
        case Put():
            files[step.name] = step.rows
        case Rename() if step.old in files:
            files[step.new] = files.pop(step.old)
        case Remove():
            files.pop(step.name, None)


class Outcome(NamedTuple):
    """What a step reported. The counts leave out zeros."""

    status: str
    counts: dict
    orphans_replayed: dict


class Reject(NamedTuple):
    file: str
    line: int
    status: str
    attempts: int
    codes: tuple[str, ...]


class State(NamedTuple):
    """What a user can see after a step. The lists are sorted by `in_order`."""

    live: list[Row]
    #: Each row with what its mode adds: whether it is softly deleted, its interval, or its file and line.
    table: list[tuple]
    mark: int | None
    rejects: list[Reject]


def in_order(items):
    return sorted(items, key=repr)
