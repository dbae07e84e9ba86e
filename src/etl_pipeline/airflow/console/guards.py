"""Guards for POST routes: the user must be allowed to run the DAG, and the form must carry a CSRF token."""

from __future__ import annotations

from typing import Annotated, Any

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import GetUserDep, requires_access_dag
from airflow.configuration import conf
from fastapi import Depends, HTTPException, Request
from itsdangerous import BadData, URLSafeTimedSerializer

from etl_pipeline.model import limits

_TOKEN_MAX_AGE_SECONDS = 24 * 3_600

may_run = requires_access_dag("POST", DagAccessEntity.RUN)


def sign(purpose: str, value: Any) -> str:
    return _signer(purpose).dumps(value)


def verified(purpose: str, token: str) -> Any:
    """The value inside a token from `sign`, or None if the token is forged or has expired."""
    try:
        return _signer(purpose).loads(token, max_age=_TOKEN_MAX_AGE_SECONDS)
    except BadData:
        return None


async def checked_form(request: Request, user: GetUserDep) -> dict[str, str]:
    async with request.form(max_files=0, max_fields=2 * limits.MAX_COLUMNS + 10) as form:
        fields = {name: str(value).replace("\r\n", "\n") for name, value in form.items()}
    if verified("csrf", fields.get("csrf", "")) != str(user.get_id()):
        raise HTTPException(403, "The form is out of date, or is not one of ours. Load its page again.")
    return fields


Form = Annotated[dict[str, str], Depends(checked_form)]


def _signer(purpose: str) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(
        conf.get_mandatory_value("api", "secret_key"), salt=f"etl-pipeline/{purpose}"
    )
