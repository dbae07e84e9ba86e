"""The console in a browser: a scheduler and an API server under FAB, with PostgreSQL as the target."""

import os
from unittest import mock

import pytest
import yaml
from playwright.sync_api import expect

from etl_pipeline import load_pipeline, run_pipeline
from etl_pipeline.airflow.connections import AirflowConnections
from etl_pipeline.steps.job import Environment
from tests.airflow_front.conftest import Deployment, api_server, browser_of, preload
from tests.project import Project
from tests.servers import PASSWORD

NUMBERS = {"id": "integer", "n": "integer"}
IN_SET = {"type": "expect_column_values_to_be_in_set", "column": "v", "value_set": ["ok"]}
RULES_ON_N = [
    {"type": "expect_column_values_to_be_between", "column": "n", "max_value": 5},
    {"type": "expect_column_values_to_not_be_in_set", "column": "n", "value_set": [3]},
]

#: Each has a pipeline file and a DAG of its name, and reads the folder of its name.
SOURCES = {
    "breaks": {},
    "unconnected": {"path": "s3://landing/*.csv", "conn_id": "absent"},
    "days": {"path": "days/{{ ds }}.csv", "schedule": "@daily", "columns": NUMBERS}
    | {"gates": {"max_reject_rate": "10%"}},
    "modelled": {},
    "unmatched": {},
    "paused": {"schedule": "@daily"},
    "undone": {},
    "trend": {"expect": [IN_SET], "gates": {"max_reject_rate": "50%"}},
    "warned": {"expect": [IN_SET | {"severity": "warning"}]},
    "labels": {"key": "id"},
    "header": {"key": "id", "expect": [IN_SET]},
    "layout": {"columns": NUMBERS, "key": "id", "expect": [IN_SET]},
    "masked_later": {"columns": NUMBERS},
    "shared": {"columns": NUMBERS | {"email": {"mask": "hash"}}},
    "keyed": {"columns": NUMBERS, "key": "id"},
    "malformed": {},
    "json": {"type": "json", "path": "json/*.jsonl"},
    "replayed": {"columns": NUMBERS},
    "dismissed": {"columns": NUMBERS},
    "searched": {"columns": NUMBERS, "path": "searched/**/*.csv"},
    "filtered": {"expect": RULES_ON_N},
    "busy": {"columns": NUMBERS},
    "chain": {"key": "id"},
    "bank": {"webhook": {"secret": "${HOOK_SECRET}", "rate_limit": "2/h"}},
    "vendor": {"type": "json", "key": "id", "children": {"lines": {"from": "lines"}}},
    "coded": {},
    "surreal": {},
    "copied": {},
    "shop": {
        "type": "database",
        "path": None,
        "table": None,
        "url": "sqlite:///shop.db",
        "verify": {"schedule": None},
    },
}
SECTIONS = {
    "copied": {
        "destinations": {
            "prompt": {"type": "delta", "path": "delta"},
            "late": {"type": "delta", "path": "late"},
        }
    },
    "modelled": {"transforms": [{"name": "model", "sql": "select absent from modelled"}]},
    "labels": {"quality": {"null_threshold": 60}},
}


class Site:
    def __init__(self, project):
        self.project, self.sql = project, project.sql
        project.file.unlink()
        for name in SOURCES:
            self.configure(name)

    def file(self, name):
        return self.project.file.with_name(f"{name}.yaml")

    def configure(self, name, target=None, **changes):
        source = {"type": "csv", "path": f"{name}/*.csv", "table": name, "dag_id": name}
        content = {"target": target or {"conn_id": "warehouse"}, **SECTIONS.get(name, {})}
        stated = source | SOURCES.get(name, {}) | changes
        content["sources"] = {name: {key: value for key, value in stated.items() if value is not None}}
        self.file(name).write_text(yaml.safe_dump(content))

    def put(self, name, content, file=None):
        folder = self.project.root / name
        path = folder / (file or f"{len(list(folder.glob('*'))) + 1}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)

    def run(self, name, **options):
        """As on the command line, which is much quicker than a DAG run."""
        return run_pipeline(load_pipeline(self.file(name)), **options).sources[name]

    def load(self, name, content, file=None):
        self.put(name, content, file)
        return self.run(name)

    def environment(self, name):
        return Environment(load_pipeline(self.file(name)), AirflowConnections())

    def rejects(self, name, columns="status"):
        return self.sql(f"select {columns} from pipeline_rejects where source = '{name}' order by id")

    def trigger(self, dag_id):
        self.airflow.unpause(dag_id)
        return self.airflow.call("POST", f"dags/{dag_id}/dagRuns", logical_date=None)["dag_run_id"]


@pytest.fixture(scope="package")
def site(tmp_path_factory, postgres, gcs):
    for name in ("site", "site_airflow"):
        postgres.execute(f"create database {name}")
    site = Site(Project(tmp_path_factory.mktemp("site"), postgres.url("site")))
    settings = {
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": postgres.url("site_airflow"),
        "AIRFLOW__CORE__PARALLELISM": "2",
        "AIRFLOW__FAB__AUTH_RATE_LIMITED": "false",
    }
    secrets = {"AIRFLOW_CONN_WAREHOUSE": site.project.url, "ETL_PIPELINE_SECRET": PASSWORD * 3}
    secrets |= {"HOOK_SECRET": PASSWORD * 2, "STORAGE_EMULATOR_HOST": gcs}
    scheduler = ["scheduler", "--skip-serve-logs"]
    preload(site.project.root)
    with (
        mock.patch.dict(os.environ, secrets),
        api_server(site.project.root, "masked_later", scheduler, **settings) as site.server,
    ):
        site.airflow = Deployment(site.server.url)
        yield site


@pytest.fixture(scope="package")
def browser(chromium):
    expect.set_options(timeout=30_000)
    with browser_of(chromium) as browser:
        yield browser


@pytest.fixture
def visit(site, browser):
    """Opens a page of the console in a new window, as `user`, or signed out."""
    contexts = []

    def visit(path, user="admin", width=1280, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        contexts[-1].set_default_timeout(60_000)
        if user:
            token = getattr(site.server, user).cookies["_token"]
            contexts[-1].add_cookies([{"name": "_token", "value": token, "url": site.server.url}])
        page = contexts[-1].new_page()
        page.goto(f"{site.server.url}/etl-pipeline{path}")
        return page

    yield visit
    for context in contexts:
        context.close()


def follow(scope, name):
    scope.get_by_role("link", name=name).first.click()


def press(scope, name):
    scope.get_by_role("button", name=name).click()
