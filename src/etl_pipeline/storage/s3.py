"""Amazon S3, and the services that speak its protocol."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from boto3.exceptions import RetriesExceededError
from botocore import exceptions
from s3transfer.exceptions import S3DownloadFailedError

from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import BatchError, PipelineError, TransientError
from etl_pipeline.storage.filesystem import Listed
from etl_pipeline.storage.objects import NoSuchFileError, ObjectStorage, service_error

_DELETED_AT_ONCE = 1_000
_TRANSIENT_CODES = ("InternalError", "RequestTimeout", "ServiceUnavailable", "SlowDown")
_FILE_CODES = ("404", "NoSuchKey", "PreconditionFailed", "ConditionalRequestConflict")
_TRANSIENT_ERRORS = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)


class S3(ObjectStorage):
    def __init__(self, path: str, conn_id: str | None, connections: Connections) -> None:
        super().__init__(path)
        with self._errors(self._base):
            self._client = connections.s3(conn_id)

    def copy(self, name: str, to: str) -> bool:
        with suppress(NoSuchFileError), self._errors(to, "written"):
            self._client.copy({"Bucket": self._bucket, "Key": self._key(name)}, self._bucket, self._key(to))
            return True
        return False

    def close(self) -> None:
        self._client.close()

    def _list(self, prefix: str, *, is_flat: bool, page_size: int | None = None) -> Iterator[Listed]:
        options = {"PaginationConfig": {"PageSize": page_size}, **({"Delimiter": "/"} if is_flat else {})}
        pages = self._client.get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=self._bucket, Prefix=prefix, **options):
            for each in page.get("Contents", ()):
                yield Listed(self._name_of(each["Key"]), each["Size"], each["ETag"], each["LastModified"])
            yield from (Listed(self._name_of(each["Prefix"])) for each in page.get("CommonPrefixes", ()))

    def _read(self, key: str, into: IO[bytes]) -> None:
        self._client.download_fileobj(self._bucket, key, into)

    def _write(self, key: str, content: IO[bytes], media_type: str, *, must_be_new: bool) -> None:
        if must_be_new:
            self._client.put_object(Bucket=self._bucket, Key=key, Body=content, IfNoneMatch="*")
        else:
            self._client.upload_fileobj(content, self._bucket, key, ExtraArgs={"ContentType": media_type})

    def _delete(self, keys: Sequence[str]) -> None:
        for start in range(0, len(keys), _DELETED_AT_ONCE):
            objects = [{"Key": key} for key in keys[start : start + _DELETED_AT_ONCE]]
            answer = self._client.delete_objects(Bucket=self._bucket, Delete={"Objects": objects})
            for each in answer.get("Errors", ()):  # These come with a status of 200.
                raise _service_error(self._name_of(each["Key"]), "removed", each["Code"], 200)

    @contextmanager
    def _errors(self, name: str, verb: str = "read") -> Iterator[None]:
        try:
            yield
        except exceptions.ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            raise _service_error(name, verb, error.response["Error"].get("Code"), status) from None
        except (*_TRANSIENT_ERRORS, RetriesExceededError, S3DownloadFailedError) as error:
            raise TransientError(f"{name}: S3 cannot be reached: {error}") from None
        except exceptions.BotoCoreError as error:
            raise BatchError(f"{name}: {error}. Check conn_id.") from None


def _service_error(name: str, verb: str, code: str, status: int) -> PipelineError:
    if code == "InvalidObjectState":
        return BatchError(f"{name}: it is archived, in Glacier or the like. Restore it in S3 first.")
    status = 503 if code in _TRANSIENT_CODES else status
    return service_error(name, verb, f"S3 answered {code}", status, is_about_file=code in _FILE_CODES)
