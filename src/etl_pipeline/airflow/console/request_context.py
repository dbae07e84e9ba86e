"""The user, DAG and pipeline behind a console request, and the rendering of its page."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, cached_property
from typing import Annotated, Any, Literal, NamedTuple
from uuid import uuid4

import jinja2
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.core_api.security import GetUserDep
from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse

from etl_pipeline.airflow.connections import AirflowConnections
from etl_pipeline.airflow.console.guards import may_run, sign, verified
from etl_pipeline.airflow.console.subjects import BrokenFile, Subject, subjects_of
from etl_pipeline.airflow.links import PREFIX, console_url, dag_path, page_links
from etl_pipeline.config import Pipeline
from etl_pipeline.model.errors import ConfigError, PipelineError
from etl_pipeline.model.rejects import file_name
from etl_pipeline.report.pages import templates
from etl_pipeline.steps.health.problems import spell_date
from etl_pipeline.steps.job import Environment, Job

_LOCK_WAIT_SECONDS = 10

#: These pages share Airflow's origin and login, so no script may ever run in one.
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-store",
}


class NotHereError(PipelineError):
    """There is no such page."""


class SeveralSourcesError(Exception):
    """The request names a DAG, the error's one argument, and none of its task groups."""


class Notice(NamedTuple):
    """How a change went."""

    tone: Literal["PASS", "WARNING", "FAIL"]
    lines: list[str]
    #: Below the source's pages, the page on which it can be taken back.
    way_back: str = ""


@dataclass(frozen=True)
class RequestContext:
    """A request for one of a DAG's pages."""

    request: Request
    user: BaseUser
    subject: Subject

    @cached_property
    def environment(self) -> Environment:
        links = page_links(self.subject.dag_id, self.subject.section)
        return replace(environment_for(self.subject.pipeline), links=links)

    @property
    def name(self) -> str:
        return self.subject.name

    @property
    def job(self) -> Job:
        if self.name not in self.environment.pipeline.all_sources:
            raise NotHereError("Transforms have no rejects.")
        return Job(self.environment, self.environment.pipeline.source(self.name))

    @property
    def url(self) -> str:
        return root(self.request) + self.subject.path

    def page(self, template: str, notice: Notice | None = None, **values: Any) -> HTMLResponse:
        try:
            may_run(self.request, self.user)
        except HTTPException:
            csrf = None  # Templates show no forms without a token.
        else:
            csrf = sign("csrf", str(self.user.get_id()))
        if not notice and (sent := verified("notice", self.request.query_params.get("notice", ""))):
            notice = Notice(*sent)
        return page(
            self.request, template, context=self, csrf=csrf, action_id=uuid4(), notice=notice, **values
        )


def environment_for(pipeline: Pipeline) -> Environment:
    return Environment(pipeline, AirflowConnections(), lock_seconds=_LOCK_WAIT_SECONDS, console=console_url())


def root(request: Request) -> str:
    return str(request.scope["root_path"])


def airflow_root(request: Request) -> str:
    return root(request).removesuffix(PREFIX)


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    def dag_url(dag_id: str, dag_run_id: str | None = None) -> str:
        return airflow_root(request) + dag_path(dag_id, dag_run_id)

    content = _templates().get_template(template).render(values, root=root(request), dag_url=dag_url)
    return HTMLResponse(content, status, HEADERS)


def _request_context(request: Request, user: GetUserDep, dag_id: str) -> RequestContext:
    found = []
    for each in subjects_of(request.app.state.folder, dag_id.__eq__):
        if isinstance(each, BrokenFile):
            raise ConfigError(f"Its pipeline file cannot be read, so nothing is loading.\n{each.problem}")
        found.append(each)
    section = request.path_params.get("group_id")
    for each in [each for each in found if each.is_database]:
        if each.section == (section or each.section):
            raise SeveralSourcesError(dag_id)
        found += each.tables(environment_for(each.pipeline).with_known_tables().pipeline)
    found = [each for each in found if (each.section == section if section else not each.is_child)]
    if len(found) > 1:
        raise SeveralSourcesError(dag_id)
    if found:
        return RequestContext(request, user, found[0])
    raise NotHereError("This DAG does not come from a pipeline file, so it has no quality pages.")


RequestContextDep = Annotated[RequestContext, Depends(_request_context)]


@cache
def _templates() -> jinja2.Environment:
    shared = templates()
    assert shared.loader
    environment = shared.overlay(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(__package__), shared.loader])
    )
    environment.globals["timedelta"] = timedelta
    environment.filters = shared.filters | {"date": spell_date, "file_name": file_name}
    return environment
