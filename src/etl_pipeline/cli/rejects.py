"""`etl-pipeline rejects`."""

from __future__ import annotations

from collections.abc import Iterable

import click
from rich.console import Console

from etl_pipeline import warehouse
from etl_pipeline.airflow.connections import AirflowConnections
from etl_pipeline.cli.options import json_option, on_a_pipeline
from etl_pipeline.config import Pipeline
from etl_pipeline.report.summary import printable
from etl_pipeline.results import Reject

_STATUSES = ["quarantined", "resolved", "dismissed", "condemned"]
_COLOURS = {"quarantined": "bold yellow", "condemned": "bold red"}


@click.group()
def rejects() -> None:
    """Work the quarantine."""


@rejects.command("list")
@on_a_pipeline
@click.option("--source", metavar="NAME", help="Only this source's rejects.")
@click.option(
    "--status", type=click.Choice(_STATUSES, case_sensitive=False), help="Only rejects in this state."
)
@json_option
def list_(pipeline: Pipeline, out: Console, source: str | None, status: str | None, as_json: bool) -> None:
    """Show each rejected row, with its file, line and reasons."""
    from etl_pipeline.warehouse.quarantine import list_rejects  # Imports Polars, which --help is spared.

    name = pipeline.source(source).name if source else None
    with warehouse.connect(pipeline, AirflowConnections()) as database:
        found = list_rejects(database, pipeline.name, source=name, status=status)
        (_print_json if as_json else _print_text)(found, out)


def _print_json(found: Iterable[Reject], out: Console) -> None:
    opening = "["  # Written with the first reject, so that a database that cannot be read prints nothing.
    for reject in found:
        out.file.write(f"{opening}\n{reject.model_dump_json()}")
        opening = ","
    out.file.write("[]\n" if opening == "[" else "\n]\n")


def _print_text(found: Iterable[Reject], out: Console) -> None:
    count = 0
    for reject in found:
        count += 1
        place = f"#{reject.id} {reject.status}: {reject.source}, {reject.file}, line {reject.line}"
        out.out(printable(place), style=_COLOURS.get(reject.status, "bold"))
        details = [reject.raw[:500] + "…" * (len(reject.raw) > 500)]
        details += [
            f"{each.code}{f' in {each.column}' if each.column else ''}: {each.message}"
            for each in reject.reasons
        ]
        out.file.writelines(f"    {printable(detail)}\n" for detail in details)
    out.out(f"{count:,} reject{'s' * (count != 1)}.")
