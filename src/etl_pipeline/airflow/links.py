"""Addresses in Airflow's UI and in the console, and the buttons on a task's page that lead to the latter."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote, urlsplit

from airflow.sdk import BaseOperatorLink, conf
from airflow.sdk.execution_time.xcom import XCom

PREFIX = "/etl-pipeline"


def console_path() -> str:
    return urlsplit(conf.get("api", "base_url", fallback=None) or "").path.rstrip("/") + PREFIX


def console_url() -> str | None:
    """The console's absolute URL, or None if Airflow's `api.base_url` has no host."""
    base = conf.get("api", "base_url", fallback=None) or ""
    return base.rstrip("/") + PREFIX if urlsplit(base).netloc else None


def planner_beside(task_id: str) -> str:
    """The id of the `plan` task that belongs to another of a source's tasks."""
    group, dot, _ = task_id.rpartition(".")
    return f"{group}{dot}plan"


def pages_path(dag_id: str, group_id: str = "") -> str:
    """The path of a source's pages, below the console's root."""
    return f"/dags/{quote(dag_id)}" + f"/groups/{quote(group_id, safe='')}" * bool(group_id)


def dag_path(dag_id: str, dag_run_id: str | None = None) -> str:
    """The path of a DAG's or a DAG run's page, below the root of Airflow's UI."""
    return f"/dags/{quote(dag_id)}" + (f"/runs/{quote(dag_run_id, safe='')}" if dag_run_id else "")


def page_links(dag_id: str, group_id: str, dag_run_id: str | None = None) -> dict[str, str]:
    """The links on a run's stored pages. Without a host in `api.base_url`, they work only in Airflow."""
    console = console_url() or console_path()
    of_run = {"DAG run": console.removesuffix(PREFIX) + dag_path(dag_id, dag_run_id)} if dag_run_id else {}
    return {"Console": console + pages_path(dag_id, group_id), **of_run}


class _RunLink(BaseOperatorLink):
    page = ""

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        planner = ti_key.task_id if ti_key.task_id == "build" else planner_beside(ti_key.task_id)
        run_id = XCom.get_one(key="run_id", dag_id=ti_key.dag_id, task_id=planner, run_id=ti_key.run_id)
        pages = console_path() + pages_path(ti_key.dag_id, ti_key.task_id.rpartition(".")[0])
        return f"{pages}/runs/{run_id}/{self.page}" if run_id else ""


class ReportLink(_RunLink):
    name, page = "Quality report", "report"


class DataDocsLink(_RunLink):
    name, page = "Data Docs", "data-docs"


class TableReportLink(BaseOperatorLink):
    """For the task of one of a database's tables."""

    name = "Quality report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        place = {name: getattr(ti_key, name) for name in ("dag_id", "task_id", "run_id", "map_index")}
        pages = XCom.get_one(key="pages", **place)
        return f"{console_path()}{pages}/report" if pages else ""


def link_to_pages(task: Any, *, has_rules: bool) -> None:
    task.operator.operator_extra_links = (ReportLink(), *[DataDocsLink()] * has_rules)
