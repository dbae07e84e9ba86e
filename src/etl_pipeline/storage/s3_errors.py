"""Sorts S3's errors into transient and permanent ones."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from boto3.exceptions import RetriesExceededError
from botocore import exceptions
from s3transfer.exceptions import S3DownloadFailedError

from etl_pipeline.model.errors import BatchError, TransientError

NOT_FOUND_CODES = ("404", "NoSuchKey")
TRANSIENT_CODES = ("InternalError", "RequestTimeout", "ServiceUnavailable", "SlowDown")
_TRANSIENT_ERRORS = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)


@contextmanager
def translated(name: str, verb: str = "read") -> Iterator[None]:
    """Turns the client's exceptions into ours."""
    try:
        yield
    except exceptions.ClientError as error:
        # Report only the error code, because some of S3's messages quote the access key.
        code, status = (
            error.response["Error"].get("Code"),
            error.response["ResponseMetadata"]["HTTPStatusCode"],
        )
        if status >= 500 or status == 429 or code in TRANSIENT_CODES:
            raise TransientError(f"{name}: S3 answered {code}.") from None
        if code == "InvalidObjectState":
            raise BatchError(
                f"{name}: it is archived, in Glacier or the like. Restore it in S3 first."
            ) from None
        problem = "there is no such file" if code in NOT_FOUND_CODES else f"S3 answered {code}"
        raise BatchError(f"{name}: cannot be {verb}: {problem}. Check path and conn_id.") from None
    except (*_TRANSIENT_ERRORS, RetriesExceededError, S3DownloadFailedError) as error:
        raise TransientError(f"{name}: S3 cannot be reached: {error}") from None
    except exceptions.BotoCoreError as error:
        raise BatchError(f"{name}: {error}. Check conn_id.") from None


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    """Go on past an error with one of these codes."""
    try:
        yield
    except exceptions.ClientError as error:
        if error.response["Error"].get("Code") not in codes:
            raise
