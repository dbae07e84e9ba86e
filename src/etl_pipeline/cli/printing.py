"""What several commands print."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable

from rich.console import Console

from etl_pipeline.model.rejects import Reject
from etl_pipeline.model.results import PipelineResult
from etl_pipeline.report.summary import printable, summarise

_COLOURS = {
    "succeeded": "green",
    "skipped": "blue",
    "failed": "red",
    "quarantined": "yellow",
    "condemned": "red",
}


def print_runs(result: PipelineResult, out: Console, *, as_json: bool) -> None:
    if as_json:
        out.out(json.dumps(result.summary(), indent=2))
        out = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def show(status: str, headline: str, *details: str) -> None:
        out.print(headline, style=f"bold {_COLOURS[status]}")
        for line in details:
            out.print(f"  {line}")

    for each in result.runs:
        is_table = each.source.partition(".")[0] in result.databases
        if not (is_table and each.status == "skipped" and not each.all_warnings):
            show(each.status, *summarise(each))
    for name, run in result.databases.items():
        states = Counter[str](each.status for each in result.tables_of(name))
        tally = "{succeeded:,} loaded, {skipped:,} with nothing new, {failed:,} failed".format_map(states)
        lines = [f"Tables{', in this dry run' * run.dry_run}: {tally}"] * bool(states)
        lines += [f"Warning: {each}" for each in run.warnings]
        lines += [f"Error: {each}" for each in (run.error or "").splitlines()]
        status = (
            "failed" if run.error or states["failed"] else "succeeded" if states["succeeded"] else "skipped"
        )
        show(status, f"{name}: {status.replace('skipped', 'nothing new')}", *map(printable, lines))


def print_rejects(found: Iterable[Reject], out: Console) -> int:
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
