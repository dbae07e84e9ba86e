"""`etl-pipeline preview`."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from datetime import datetime

import click
from rich.console import Console

from etl_pipeline.api import utc_window
from etl_pipeline.cli.options import (
    environment_of,
    json_option,
    on_loaded_tables,
    parse_time,
    suite_parameter_option,
)
from etl_pipeline.cli.printing import print_section
from etl_pipeline.config import Pipeline
from etl_pipeline.model.errors import BatchError, ConfigError
from etl_pipeline.model.preview import SourcePreview
from etl_pipeline.model.text import counted
from etl_pipeline.report.text import short_path
from etl_pipeline.steps.job import Job


def _limit(text: str) -> str:
    if not re.fullmatch(r"[0-9]+|[0-9]+(\.[0-9]+)?%", text):
        raise ValueError(f'"{text}" is not a number of rows, such as 0, or a share, such as 0.5%.')
    return text


@click.command()
@on_loaded_tables
@click.option(
    "--source", "names", metavar="NAME", multiple=True, help="Preview only this source. Can be repeated."
)
@click.option(
    "--from", "start", type=parse_time, metavar="TIME", help="Judge only the rows from this date or time on."
)
@click.option(
    "--to", "end", type=parse_time, metavar="TIME", help="Judge only the rows before this date or time."
)
@click.option(
    "--fail-above",
    "limit",
    type=_limit,
    metavar="N|P%",
    help="Exit with 1 if more than this number or share of a source's loaded rows would be quarantined.",
)
@suite_parameter_option
@json_option
def preview(
    pipeline: Pipeline,
    out: Console,
    names: tuple[str, ...],
    start: datetime | None,
    end: datetime | None,
    limit: str | None,
    as_json: bool,
) -> None:
    """Show what changed rules would do to the rows you have.

    \b
      etl-pipeline preview -c shop.yaml --fail-above 0.5%

    The current rules are run over the loaded rows and the open rejects. The command counts the rows that
    would now be quarantined, and the rejects that would now load. It changes nothing.
    """
    from etl_pipeline.operations import preview as step  # Late, so that --help loads no Polars.

    start, end = utc_window(start, end)
    results = {}
    for source in pipeline.selected(names):
        try:
            results[source.name] = step.preview(Job(environment_of(pipeline), source), start, end)
        except BatchError as error:
            raise ConfigError(f"{source.name}: {error}") from None
    over = [
        name for name, each in results.items() if limit and each.newly_failing > _allowed_rows(limit, each)
    ]

    if as_json:
        sources = {name: each.model_dump(mode="json") for name, each in results.items()}
        out.out(json.dumps({"status": "failed" if over else "succeeded", "sources": sources}, indent=2))
    for name, each in () if as_json else results.items():
        headline = (
            f"{name}: {each.newly_failing:,} of {counted(each.loaded, 'loaded row')} would be quarantined, "
            f"and {each.newly_passing:,} of {counted(each.rejects, 'open reject')} would load"
        )
        colour = "red" if name in over else "yellow" if each.newly_failing else "green"
        print_section(out, headline, _details(each), colour=colour)
    for name in over:
        click.echo(f"Error: {name} has more newly failing rows than --fail-above {limit} allows.", err=True)
    sys.exit(1 if over else 0)


def _allowed_rows(limit: str, result: SourcePreview) -> float:
    return float(limit[:-1]) * result.loaded / 100 if limit.endswith("%") else int(limit)


def _details(result: SourcePreview) -> Iterator[str]:
    for rule in result.rules:
        title = rule.rule + f" [{rule.severity}]" * (rule.severity != "critical")
        if rule.not_judged:
            yield f"{title}: not judged, since {rule.not_judged}"
        elif rule.newly_failing or rule.newly_passing:
            yield f"{title}: {rule.newly_failing:,} newly failing, {rule.newly_passing:,} newly passing"
        for word, samples in (("would fail", rule.failing_samples), ("would pass", rule.passing_samples)):
            for each in samples[:3]:
                value = each.message.partition(" fails ")[0]
                yield f"  {word}: {f'{each.file}, line {each.line}: ' if each.file else ''}{value}"
    yield from (f"Warning: {warning}" for warning in result.warnings)
    if result.report:
        yield f"Report: {short_path(result.report)}"
