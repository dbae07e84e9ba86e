"""`etl-pipeline init`."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from etl_pipeline.model.errors import PipelineError

_PROJECT = Path(__file__).parent / "templates" / "project"


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Start a project that has one small, working example.

    \b
      etl-pipeline init shop

    The command writes `dags/`, `plugins/`, `include/` and `great_expectations/` in DIR. It never overwrites a
    file, so DIR may be the folder of an Airflow that you already have.
    """
    for template in sorted(each for each in _PROJECT.rglob("*") if each.is_file()):
        file = folder / str(template.relative_to(_PROJECT)).removesuffix(".template")
        try:
            if is_new := not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(template.read_bytes())
        except OSError as error:
            raise PipelineError(f"Cannot write {file}: {error.strerror}.") from None
        click.echo(f"Wrote {file}" if is_new else f"Kept {file}, which was there")
    example = shlex.quote(str(folder / "dags" / "pipelines" / "example.yaml"))
    click.echo(f"Try it: etl-pipeline run -c {example}")
