"""`etl-pipeline rejects`. The operations are imported late, so that --help loads no Polars."""

from __future__ import annotations

import functools
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
from rich.console import Console

from etl_pipeline.cli.options import environment_of, json_option, on_loaded_tables, whoever
from etl_pipeline.cli.printing import print_rejects, print_rejects_as_json, print_runs
from etl_pipeline.config import Pipeline
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.errors import ConfigError, PipelineError, listed
from etl_pipeline.model.rejects import STATES, Code, OnConflict, Selection, State
from etl_pipeline.model.results import PipelineResult, RunResult
from etl_pipeline.model.text import counted
from etl_pipeline.steps.job import Job

if TYPE_CHECKING:
    from etl_pipeline.ledger.search import RejectSearch

_ID = click.IntRange(1, 2**63 - 1)
_ids_argument = click.argument("ids", metavar="[ID]...", nargs=-1, type=_ID)
_on_conflict_option = click.option(
    "--on-conflict",
    type=click.Choice(get_args(OnConflict)),
    help="What to do if a fixed row has the key of a loaded row. `keep` keeps the loaded row and dismisses"
    " the reject. `newer` lets the newer of the two win.",
)


def _selecting(command: Callable[..., None]) -> Callable[..., None]:
    """Add the filter options to a command, which receives them and any ids as one `selection`."""

    @click.option("--source", metavar="NAME", help="Only the rejects of this source.")
    @click.option(
        "--reason",
        "code",
        type=click.Choice(Code, case_sensitive=False),
        help="Only the rejects with this reason code.",
    )
    @click.option("--column", metavar="NAME", help="Only the rejects with a fault in this column.")
    @click.option(
        "--rule", metavar="TEXT", help="Only the rejects that break a rule whose title has this text."
    )
    @click.option(
        "--file", "file_glob", metavar="GLOB", help="Only the rejects from files whose name or path matches."
    )
    @click.option("--run", "run_id", metavar="RUN_ID", help="Only the rejects that this run quarantined.")
    @functools.wraps(command)
    def with_selection(pipeline: Pipeline, source: str | None, **options: Any) -> None:
        names = ("ids", "status", "code", "column", "rule", "run_id", "closed_at")
        given = {name: options.pop(name, None) or None for name in names}
        given["file"] = options.pop("file_glob") or None
        name = source and pipeline.source(source).name + ".*" * (source in pipeline.databases)
        selection = Selection(source=name, **given)
        command(pipeline=pipeline, selection=selection, **options)

    return with_selection


@click.group()
def rejects() -> None:
    """List, fix, replay or dismiss the quarantined rows.

    \b
      etl-pipeline rejects list -c shop.yaml
      etl-pipeline rejects fix -c shop.yaml 17 total=12.50

    A reject is a row that did not load. It is kept with its file, line and reasons, and is open until it
    loads or is closed. None of these commands asks for confirmation. When one of them changes a table, the
    transforms are built again.
    """


@rejects.command("list")
@on_loaded_tables
@click.option(
    "--status",
    type=click.Choice(STATES, case_sensitive=False),
    help="Only the rejects with this status. The open ones are `quarantined`.",
)
@_selecting
@json_option
def list_(pipeline: Pipeline, out: Console, selection: Selection, as_json: bool) -> None:
    """Show each reject with its id, file, line and reasons.

    \b
      etl-pipeline rejects list -c shop.yaml --status quarantined

    Without --status, closed rejects are shown too.
    """
    with _searching(pipeline) as search:
        if as_json:
            print_rejects_as_json(search.each(selection), out)
        else:
            count = print_rejects(search.each(selection), out)
            out.out(f"{counted(count, 'reject')}.")


@rejects.command()
@on_loaded_tables
@click.argument("reject_id", metavar="ID", type=_ID)
@click.argument("pairs", metavar="[COLUMN=VALUE]...", nargs=-1)
@click.option(
    "--raw",
    metavar="TEXT",
    help="The whole corrected text of a malformed record, in place of `COLUMN=VALUE`.",
)
@_on_conflict_option
@json_option
def fix(
    pipeline: Pipeline,
    out: Console,
    reject_id: int,
    pairs: tuple[str, ...],
    raw: str | None,
    on_conflict: OnConflict | None,
    as_json: bool,
) -> None:
    """Correct one reject's values, and try to load it.

    \b
      etl-pipeline rejects fix -c shop.yaml 17 total=12.50 note=
      etl-pipeline rejects fix -c shop.yaml 18 --raw '4,C7,8.00'

    ID is the number that `rejects list` shows. `COLUMN=` with no value sets the column to null. The exit code
    is 1 if the row fails again.
    """
    from etl_pipeline.operations import quarantine

    if bool(pairs) == bool(raw):
        raise click.UsageError("Give either COLUMN=VALUE or --raw.")
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write COLUMN=VALUE, or COLUMN= for no value.")
    changes = raw or dict(pair.split("=", 1) for pair in pairs)
    [(job, selection)] = _by_source(pipeline, Selection(ids=(reject_id,)))
    run = quarantine.fix(job, {reject_id: changes}, whoever(), on_conflict=on_conflict)
    result = _build_and_print(pipeline, {job.source.name: run}, out, as_json)
    with _searching(pipeline) as search:
        [reject] = search.each(selection)
    if not as_json:
        out.out(f"#{reject.id} is {reject.status}.")
    sys.exit(1 if result.status == "failed" or reject.status not in ("resolved", "dismissed") else 0)


@rejects.command()
@on_loaded_tables
@_ids_argument
@_selecting
@json_option
def replay(pipeline: Pipeline, out: Console, selection: Selection, as_json: bool) -> None:
    """Try open rejects again, under the current rules.

    \b
      etl-pipeline rejects replay -c shop.yaml --source orders

    Use it after you have changed a rule or a type. Without ids or a filter, every open reject is replayed.
    """
    from etl_pipeline.operations.quarantine import replay_rejects

    runs = {
        job.source.name: replay_rejects(job, own, whoever()) for job, own in _by_source(pipeline, selection)
    }
    sys.exit(1 if _build_and_print(pipeline, runs, out, as_json).status == "failed" else 0)


@rejects.command()
@on_loaded_tables
@_ids_argument
@_selecting
@click.option("--note", help="The reason for the dismissal, which is kept in each reject's history.")
@json_option
def dismiss(pipeline: Pipeline, out: Console, selection: Selection, note: str | None, as_json: bool) -> None:
    """Close open rejects without loading them.

    \b
      etl-pipeline rejects dismiss -c shop.yaml 17 18 --note 'Test orders'

    Choose the rejects by their ids or with a filter. The command prints the options with which
    `rejects reopen` takes the dismissal back.
    """
    from etl_pipeline.operations import quarantine

    _require_filter(selection)
    done = {
        job.source.name: quarantine.dismiss(job, own, whoever(), note)
        for job, own in _by_source(pipeline, selection)
    }
    count = sum(each.rejects for each in done.values())
    if as_json:
        out.out(json.dumps({"dismissed": count}))
        return
    out.out(f"Dismissed {counted(count, 'open reject')}.")
    for name, each in done.items():
        if each.closed_at:
            flags = f"--source {name} --dismissed-at {each.closed_at.isoformat()}"
            out.out(f"To take that back, use rejects reopen with: {flags}")


@rejects.command()
@on_loaded_tables
@_ids_argument
@click.option(
    "--dismissed-at",
    "closed_at",
    metavar="TIME",
    type=click.DateTime(["%Y-%m-%dT%H:%M:%S.%f%z", "%Y-%m-%dT%H:%M:%S%z"]),
    help="Only the rejects that were dismissed at this time, as `rejects dismiss` printed it.",
)
@_selecting
@json_option
def reopen(pipeline: Pipeline, out: Console, selection: Selection, as_json: bool) -> None:
    """Open dismissed rejects again.

    \b
      etl-pipeline rejects reopen -c shop.yaml 17 18

    Choose the rejects by their ids or with a filter. A reject stays dismissed if a later delivery has
    replaced its file or its table.
    """
    from etl_pipeline.operations import quarantine

    _require_filter(selection)
    done = [
        quarantine.reopen(job, own, whoever()) for job, own in _by_source(pipeline, selection, "dismissed")
    ]
    total = sum(done, quarantine.Reopened(0, 0))
    out.out(json.dumps(asdict(total)) if as_json else total.summary())


@rejects.command()
@on_loaded_tables
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_selecting
def export(pipeline: Pipeline, out: Console, file: Path, selection: Selection) -> None:
    """Write a source's open rejects to a spreadsheet.

    \b
      etl-pipeline rejects export -c shop.yaml --source orders fixes.xlsx

    FILE ends in `.xlsx` or `.csv`, and takes up to a million rejects. Correct the values in it, then load
    them with `rejects import`. If FILE exists, it is overwritten only if it is an earlier export.
    """
    from etl_pipeline.ledger import Ledger
    from etl_pipeline.operations import sheet
    from etl_pipeline.operations.quarantine.edits import editable_columns

    found = _by_source(pipeline, selection)
    if len(found) > 1:
        raise ConfigError(
            "A sheet holds the rejects of one source. "
            f"Choose one with --source: {listed([job.source.name for job, _ in found])}."
        )
    if not found:
        out.out("There are no open rejects, so nothing was written.")
    for job, own in found:
        with _searching(pipeline) as search:
            columns = editable_columns(job, Ledger(search.database, pipeline.name, job.source.name))
            try:
                count = sheet.write(file, columns, search.each(own.narrowed(status="quarantined")))
            except OSError as error:
                raise PipelineError(f"Cannot write {file}: {error.strerror}.") from None
        out.out(f"Wrote {counted(count, 'reject')} to {file}. Edit them, then import it.")


@rejects.command("import")
@on_loaded_tables
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--encoding", default="utf-8", help="The encoding of a `.csv` file that was not saved as UTF-8."
)
@_on_conflict_option
@json_option
def import_(
    pipeline: Pipeline, out: Console, file: Path, encoding: str, on_conflict: OnConflict | None, as_json: bool
) -> None:
    """Load the corrections from an exported spreadsheet.

    \b
      etl-pipeline rejects import -c shop.yaml fixes.xlsx

    Each reject whose values you edited in FILE is fixed and replayed. A reject that has been closed or edited
    since the export is left alone, with a warning.
    """
    from etl_pipeline.operations import quarantine, sheet

    rows, runs = sheet.read(file, encoding), {}
    for job, own in _by_source(pipeline, Selection(ids=tuple(rows))):
        with _searching(pipeline) as search:
            found = [(each, sheet.edits(job.source, each, rows[each.id])) for each in search.each(own)]
        changes = {
            each.id: edits
            for each, edits in found
            if edits and each.can_be_replayed and sheet.is_current(each, rows[each.id])
        }
        if left := [str(each.id) for each, edits in found if edits and each.id not in changes]:
            why = "they have been closed or edited since the export"
            click.echo(f"Warning: left alone, since {why}: {listed(left)}. Export again.", err=True)
        if changes:
            seen = {each.id: each.revision for each, _ in found}
            runs[job.source.name] = quarantine.fix(
                job, changes, whoever(), revisions=seen, on_conflict=on_conflict
            )
    sys.exit(1 if _build_and_print(pipeline, runs, out, as_json).status == "failed" else 0)


@contextmanager
def _searching(pipeline: Pipeline) -> Iterator[RejectSearch]:
    from etl_pipeline.ledger.search import RejectSearch

    with environment_of(pipeline).connect() as database:
        yield RejectSearch(database, pipeline.name)


def _require_filter(selection: Selection) -> None:
    if selection == Selection():
        raise click.UsageError("Say which rejects: give their ids, or a filter such as --source or --reason.")


def _by_source(
    pipeline: Pipeline, selection: Selection, status: State = "quarantined"
) -> list[tuple[Job, Selection]]:
    """Split a selection into one for each source, parents first.

    Without ids, a source is left out if none of its selected rejects has this `status`.
    """
    with _searching(pipeline) as search:
        if selection.ids is None:
            parts = [
                selection.narrowed(source=name)
                for name in pipeline.all_sources
                if fnmatchcase(name, selection.source or "*")
            ]
            parts = [part for part in parts if search.page(part.narrowed(status=status), 1)]
        else:
            owners = {each.id: each.source for each in search.each(selection)}
            if unknown := [str(each) for each in selection.ids if each not in owners]:
                raise ConfigError(
                    f"These ids match no reject, or none that fits the filters: {listed(unknown)}."
                )
            parts = [
                Selection(source=name, ids=tuple(each for each in owners if owners[each] == name))
                for name in dict.fromkeys(owners.values())
            ]
    order = [source.name for source in pipeline.parents_first()]
    jobs = [(Job(environment_of(pipeline), pipeline.source(str(part.source))), part) for part in parts]
    return sorted(jobs, key=lambda each: order.index(each[0].source.name))


def _build_and_print(
    pipeline: Pipeline, runs: Mapping[str, RunResult], out: Console, as_json: bool
) -> PipelineResult:
    from etl_pipeline.steps.direct import build_all

    has_changed = any(each.changed_the_table for run in runs.values() for each in run.with_followers)
    built = build_all(environment_of(pipeline), RunOptions()) if has_changed else None
    print_runs(result := PipelineResult(sources=dict(runs), transforms=built), out, as_json=as_json)
    if not (runs or as_json):
        out.out("There was nothing to replay.")
    return result
