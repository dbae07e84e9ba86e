"""A project in a temporary folder, driven as a user would drive it."""

import json
import sqlite3
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from textwrap import dedent
from uuid import uuid4

import psycopg
import yaml
from click.testing import CliRunner

from etl_pipeline import load_pipeline, run_pipeline
from etl_pipeline.airflow.connections import AirflowConnections
from etl_pipeline.cli import main
from etl_pipeline.steps.job import Environment, Job

ROOT = Path(__file__).resolve().parents[1]

UPSTREAM = {"type": "sql", "url": "sqlite:///upstream.db", "source_table": "events"}

RETAIL = {
    "columns": {
        "customer_id": {"type": "integer", "required": True},
        "quantity": "integer",
        "unit_price": "decimal(18,2)",
        "amount": {"type": "decimal(18,2)", "compute": "quantity * unit_price"},
    },
    "expect": [
        {"type": "expect_column_values_to_be_between", "column": "quantity", "min_value": 1},
        {"type": "expect_column_values_to_be_between", "column": "unit_price", "min_value": 0.01},
    ],
}


class Project:
    """It has one source, `feed`, which loads in/*.csv into the table `t`."""

    def __init__(self, root, url=None):
        self.root, self.url = root, url
        self.file = root / "dags" / "pipelines" / "test.yaml"
        self.file.parent.mkdir(parents=True)
        (root / "in").mkdir()
        self.target = {"url": url} if url else {}
        self.sections, self.others = {}, {}
        self.settings = {"type": "csv", "path": "in/*.csv", "table": "t"}
        self.configure()

    def configure(self, **settings):
        self.settings |= settings
        if self.settings["type"] in ("sql", "api", "python", "surrealdb"):
            self.settings.pop("path", None)
        sources = {"feed": self.settings} | self.others
        self.file.write_text(
            yaml.safe_dump({"target": self.target, "sources": sources} | self.sections, sort_keys=False)
        )
        return self

    def with_sections(self, sources=(), **sections):
        """Further sources, and the file's other sections."""
        self.others.update(sources)
        self.sections |= sections
        return self.configure()

    def run_all(self, **options):
        return run_pipeline(load_pipeline(self.file), **options)

    def migrate(self, pattern="*"):
        """Run the one migration that matches, as a user would."""
        [file] = (self.root / "var" / "migrations").glob(f"{pattern}.sql")
        with closing(self.connect()) as connection:
            (connection.execute if self.url else connection.executescript)(file.read_text())

    def put(self, name, content):
        file = self.root / "in" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def put_code(self, text):
        """A module of the user's, under a name that no other test has imported. Returns that name."""
        name = f"team_{uuid4().hex}"
        (self.root / f"{name}.py").write_text(dedent(text))
        return name

    def put_suite(self, name, expectations):
        file = self.root / "great_expectations" / "expectations" / f"{name}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"name": name, "expectations": expectations}))

    def run(self, **options):
        return self.run_all(**options).sources["feed"]

    def load(self, content, name=None, **settings):
        """Deliver a file and run. The run must succeed."""
        result = self.try_load(content, name, **settings)
        assert result.status == "succeeded", result.error
        return result

    def try_load(self, content, name=None, **settings):
        suffix = Path(self.configure(**settings).settings["path"]).suffix
        self.put(name or f"{len(list((self.root / 'in').iterdir())) + 1}{suffix}", content)
        return self.run()

    def refusal(self, content, name=None, **settings):
        """Deliver a file and run. The run must fail: returns its message."""
        result = self.try_load(content, name, **settings)
        assert result.status == "failed"
        return result.error

    def backfill(self, start, end):
        return self.run(start=datetime.fromisoformat(start), end=datetime.fromisoformat(end))

    def upstream(self, script):
        """Change the SQLite file that a sql source reads as `UPSTREAM`."""
        with closing(sqlite3.connect(self.root / "upstream.db")) as connection:
            connection.executescript(script)

    def job(self):
        pipeline = load_pipeline(self.file)
        return Job(Environment(pipeline, AirflowConnections()), pipeline.source("feed"))

    def cli(self, *arguments):
        return CliRunner().invoke(main, [*map(str, arguments), "-c", str(self.file)], catch_exceptions=False)

    def connect(self):
        if self.url:
            return psycopg.connect(self.url, autocommit=True, options="-c timezone=UTC")
        (self.root / "var").mkdir(exist_ok=True)
        return sqlite3.connect(self.root / "var" / "warehouse.db", isolation_level=None)

    def sql(self, statement):
        """Rows with the same values on both databases: numbers as decimals, and times as text."""
        with closing(self.connect()) as connection:
            cursor = connection.execute(statement)
            return [tuple(map(_plain, row)) for row in cursor.fetchall()] if cursor.description else None

    def rows(self, columns="", order="_source_file, _source_line"):
        listed = columns or ", ".join(f'"{name}"' for name in self.columns() if name[0] != "_")
        return self.sql(f"select {listed} from t order by {order}")

    def values(self, column):
        return [value for (value,) in self.rows(f'"{column}"')]

    def columns(self, table="t"):
        with closing(self.connect()) as connection:
            return [
                column[0] for column in connection.execute(f"select * from {table} where 1 = 0").description
            ]

    def types(self):
        [(columns,)] = self.sql(
            "select cast(columns as text) from schema_versions order by version desc limit 1"
        )
        return {column["name"]: column["type"] for column in json.loads(columns)}

    def has_table(self):
        catalog = "pg_tables where tablename" if self.url else "sqlite_master where name"
        return bool(self.sql(f"select 1 from {catalog} = 't'"))

    def rejects(self):
        return json.loads(self.cli("rejects", "list", "--json").stdout)

    def states(self):
        return [each["status"] for each in self.rejects()]

    def json(self, *arguments, exit_code=0):
        done = self.cli(*arguments, "--json")
        assert done.exit_code == exit_code, done.output
        return json.loads(done.stdout)

    def fix(self, reject_id, *pairs, exit_code=0):
        return self.json("rejects", "fix", reject_id, *pairs, exit_code=exit_code)["sources"]["feed"]

    def replay(self, *arguments):
        return self.json("rejects", "replay", *arguments)["sources"]["feed"]

    def undo(self, run):
        return self.json("undo", run.run_id)

    def codes(self):
        """Each reject as its line and its reasons' codes."""
        return [(each["line"], *(reason["code"] for reason in each["reasons"])) for each in self.rejects()]

    def messages(self):
        return [reason["message"] for each in self.rejects() for reason in each["reasons"]]


def counts(result):
    """The counts that are not zero."""
    return {name: count for name, count in result.counts if count}


def _plain(value):
    if isinstance(value, float):
        return Decimal(repr(value))
    return str(value) if isinstance(value, date | datetime) else value
