"""What several commands print."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Iterable
from typing import TextIO

from rich.console import Console

from etl_pipeline.model.rejects import Reject
from etl_pipeline.model.results import PipelineResult
from etl_pipeline.report.summary import summarise
from etl_pipeline.report.text import printable

_COLOURS = {
    "succeeded": "green",
    "skipped": "blue",
    "failed": "red",
    "quarantined": "yellow",
    "condemned": "red",
}


def plain_console(file: TextIO) -> Console:
    """A console that prints text as it is, with no markup, emoji or wrapping."""
    return Console(file=file, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_section(out: Console, headline: str, details: Iterable[str], *, colour: str = "") -> None:
    """A bold headline, and its details indented below it. Control characters are escaped."""
    out.print(printable(headline), style=f"bold {colour}")
    out.file.writelines(f"  {printable(line)}\n" for line in details)


def print_runs(result: PipelineResult, out: Console, *, as_json: bool) -> None:
    """With `as_json`, `out` gets only the JSON, and the summary goes to standard error."""
    if as_json:
        out.out(json.dumps(result.summary(), indent=2))
        out = plain_console(sys.stderr)

    for each in result.runs:
        is_table = each.source.partition(".")[0] in result.databases
        if not (is_table and each.status == "skipped" and not each.all_warnings):
            headline, *details = summarise(each)
            print_section(out, headline, details, colour=_COLOURS[each.status])
    for name, run in result.databases.items():
        states = Counter[str](each.status for each in result.tables_of(name))
        tally = "{succeeded:,} loaded, {skipped:,} with nothing new, {failed:,} failed".format_map(states)
        lines = [f"Tables{', in this dry run' * run.dry_run}: {tally}"] * bool(states)
        lines += [f"Warning: {each}" for each in run.warnings]
        lines += [f"Error: {each}" for each in (run.error or "").splitlines()]
        status = (
            "failed" if run.error or states["failed"] else "succeeded" if states["succeeded"] else "skipped"
        )
        print_section(
            out, f"{name}: {status.replace('skipped', 'nothing new')}", lines, colour=_COLOURS[status]
        )


def print_rejects(found: Iterable[Reject], out: Console) -> int:
    """Returns how many were printed."""
    count = 0
    for count, reject in enumerate(found, 1):  # noqa: B007
        place = f"#{reject.id} {reject.status}: {reject.source}, {reject.file}, line {reject.line}"
        out.out(printable(place), style=f"bold {_COLOURS.get(reject.status, '')}")
        details = [reject.raw[:500] + "…" * (len(reject.raw) > 500)]
        details += [
            f"{each.code}{f' in {each.column}' if each.column else ''}: {each.message}"
            for each in reject.reasons
        ]
        out.file.writelines(f"    {printable(detail)}\n" for detail in details)
    return count


def print_rejects_as_json(found: Iterable[Reject], out: Console) -> None:
    opening = "["  # Written with the first reject, so that a database that cannot be read prints nothing.
    for reject in found:
        out.file.write(f"{opening}\n{reject.model_dump_json(include=set(Reject.model_fields))}")
        opening = ","
    out.file.write("[]\n" if opening == "[" else "\n]\n")
