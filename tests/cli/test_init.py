import great_expectations as gx
import pytest
from click.testing import CliRunner

from etl_pipeline import load_pipeline, run_pipeline
from etl_pipeline.cli import main
from tests.project import ROOT, counts


def init(folder):
    return CliRunner().invoke(main, ["init", str(folder)], catch_exceptions=False)


def test_a_new_project_runs_and_opens_in_great_expectations(tmp_path):
    assert init(tmp_path / "new" / "shop").exit_code == 0
    result = run_pipeline(load_pipeline(tmp_path / "new/shop/dags/pipelines/example.yaml"))
    assert counts(result.sources["readings"]) == {"read": 8, "inserted": 6, "quarantined": 2}
    assert result.transforms.counts.inserted == 2
    context = gx.get_context(mode="file", context_root_dir=tmp_path / "new/shop/great_expectations")
    assert context.suites.get("readings").expectations


@pytest.mark.parametrize(
    "name", ["dags/etl_pipelines.py", "plugins/etl_console.py", "great_expectations/great_expectations.yml"]
)
def test_it_writes_what_this_repository_runs_on_and_overwrites_nothing(tmp_path, name):
    init(tmp_path)
    assert (tmp_path / name).read_text() == (ROOT / name).read_text()
    (tmp_path / name).write_text("mine")
    assert f"Kept {tmp_path / name}" in init(tmp_path).output
    assert (tmp_path / name).read_text() == "mine"


def test_a_folder_that_cannot_be_written_gets_a_message(tmp_path):
    (tmp_path / "dags").write_text("")
    done = init(tmp_path)
    assert (done.exit_code, "Cannot write" in done.output) == (1, True)
