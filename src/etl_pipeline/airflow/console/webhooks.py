"""The route by which a sender starts its source's run. It needs a signature in the place of a login."""

from __future__ import annotations

import hashlib
import hmac
import logging
import re
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

from airflow.api.common.trigger_dag import trigger_dag
from airflow.exceptions import DagNotFound, DagRunAlreadyExists
from airflow.models import DagModel, DagRun
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType
from fastapi import FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError

from etl_pipeline.airflow.arguments import WEBHOOK_RUN
from etl_pipeline.airflow.folder import read_folder
from etl_pipeline.airflow.metadata import dag_tags
from etl_pipeline.config import Pipeline
from etl_pipeline.config.api import parse_rate
from etl_pipeline.config.transfer import Webhook
from etl_pipeline.config.variables import expand
from etl_pipeline.model import limits
from etl_pipeline.model.errors import ConfigError

log = logging.getLogger(__name__)
_starting = threading.Lock()


def create_webhooks(folder: Path) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.post("/{pipeline}/{source}", status_code=202)
    async def start(request: Request, pipeline: str, source: str) -> dict[str, str]:
        """The body is signed, and otherwise not looked at."""
        dag_id, settings = await run_in_threadpool(_find, folder, pipeline, source)
        signature = _verify(settings, request, await _body(request))
        run_id = f"{WEBHOOK_RUN}{hashlib.sha256(signature.encode()).hexdigest()[:32]}"
        await run_in_threadpool(_start, dag_id, run_id, settings)
        return {"dag_id": dag_id, "dag_run_id": run_id}

    return app


def _find(folder: Path, name: str, source_name: str) -> tuple[str, Webhook]:
    for pipeline in read_folder(folder, dag_tags).values():
        if not (isinstance(pipeline, Pipeline) and pipeline.name == name):
            continue
        if (source := pipeline.sources.get(source_name)) and source.webhook:
            return pipeline.dag_id(source), source.webhook
    raise HTTPException(404)


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for block in request.stream():
        body += block
        if len(body) > limits.WEBHOOK_BYTES:
            raise HTTPException(413, f"The body is over the limit of {limits.WEBHOOK_BYTES:,} bytes.")
    return bytes(body)


def _verify(settings: Webhook, request: Request, body: bytes) -> str:
    """Returns the signature, which is the same only if the request is."""
    try:
        if not (secret := expand(settings.secret.get_secret_value())):
            raise ConfigError("It is empty.")
    except ConfigError as error:
        log.error("The secret of a webhook is not set for the API server: %s", error)
        raise HTTPException(503, "The webhook's secret is not set for the API server.") from None
    sent_at = request.headers.get("X-Timestamp", "")
    if not re.fullmatch("[0-9]{1,12}", sent_at) or abs(time.time() - int(sent_at)) > limits.WEBHOOK_SECONDS:
        raise HTTPException(
            401, f"X-Timestamp must be the Unix time in seconds, give or take {limits.WEBHOOK_SECONDS}."
        )
    expected = hmac.new(secret.encode(), f"{sent_at}.".encode() + body, "sha256").hexdigest()
    given = request.headers.get("X-Signature", "").lower().removeprefix("sha256=")
    if not hmac.compare_digest(given.encode(), expected.encode()):
        raise HTTPException(
            401, "X-Signature must be the HMAC-SHA256, in hex, of X-Timestamp, a dot and the body."
        )
    return expected


def _start(dag_id: str, run_id: str, settings: Webhook) -> None:
    """Trigger the DAG, unless the same request has done so before.

    The rate limit counts the DAG runs in Airflow's database, so it holds across all API workers.
    """
    most, period = parse_rate(settings.rate_limit)
    with _starting:
        with create_session() as session:
            runs = select(func.count()).select_from(DagRun).where(DagRun.dag_id == dag_id)
            if session.scalar(runs.where(DagRun.run_id == run_id)):
                return
            if session.scalar(select(DagModel.is_paused).where(DagModel.dag_id == dag_id)):
                raise HTTPException(409, "The source's DAG is paused.")
            ours = DagRun.run_id.startswith(WEBHOOK_RUN, autoescape=True)
            if (session.scalar(runs.where(ours, DagRun.run_after > datetime.now(UTC) - period)) or 0) >= most:
                wait = {"Retry-After": str(int(period.total_seconds()))}
                raise HTTPException(429, f"That is over the limit of {settings.rate_limit}.", wait)
        try:
            trigger_dag(
                dag_id,
                run_id=run_id,
                triggered_by=DagRunTriggeredByType.REST_API,
                triggering_user_name="webhook",
            )
        except (DagRunAlreadyExists, IntegrityError):  # Another worker had the same request.
            return
        except DagNotFound:
            raise HTTPException(503, "Airflow has not read the source's DAG yet.") from None
