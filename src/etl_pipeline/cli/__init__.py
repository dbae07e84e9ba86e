"""The command line."""

from __future__ import annotations

from typing import Any

import click

from etl_pipeline.cli.add import add
from etl_pipeline.cli.adopt import adopt
from etl_pipeline.cli.check import check
from etl_pipeline.cli.drop_slot import drop_slot
from etl_pipeline.cli.erase import erase
from etl_pipeline.cli.init import init
from etl_pipeline.cli.preview import preview
from etl_pipeline.cli.rejects import rejects
from etl_pipeline.cli.run import run
from etl_pipeline.cli.status import status
from etl_pipeline.cli.undo import undo
from etl_pipeline.cli.verify import verify
from etl_pipeline.model.errors import PipelineError


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        starts_with_run_option = (
            args and args[0].startswith("-") and args[0] not in ("-h", "--help", "--version")
        )
        return super().parse_args(ctx, ["run", *args] if starts_with_run_option else args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PipelineError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_code)


@click.group(
    cls=_Commands,
    commands=[run, rejects, undo, status, check, init, add, adopt, preview, erase, verify, drop_slot],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="etl-pipeline")
def main() -> None:
    """Load the sources of a pipeline file, and account for every row.

    \b
      etl-pipeline init shop
      etl-pipeline run -c shop/dags/pipelines/example.yaml

    If you give options and no command, the command is `run`. Each command has a --help of its own.

    The exit code is 0 for success or nothing new, 1 for a failed run, and 2 for a mistake in the command or
    the pipeline file.
    """
