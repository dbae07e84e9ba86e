"""Google Cloud Storage."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import SEEK_END
from typing import IO

import requests
import urllib3
from google.api_core import exceptions
from google.auth.exceptions import GoogleAuthError, TransportError
from google.cloud.storage.exceptions import DataCorruption

from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import BatchError, TransientError
from etl_pipeline.storage.filesystem import Listed
from etl_pipeline.storage.objects import NoSuchFileError, ObjectStorage, service_error

_TRANSIENT_ERRORS = (
    DataCorruption,
    TransportError,
    exceptions.RetryError,
    requests.RequestException,
    urllib3.exceptions.HTTPError,
)


class Gcs(ObjectStorage):
    def __init__(self, path: str, conn_id: str | None, connections: Connections) -> None:
        super().__init__(path)
        with self._errors(self._base):
            self._client = connections.gcs(conn_id).bucket(self._bucket)

    def copy(self, name: str, to: str) -> bool:
        with suppress(NoSuchFileError), self._errors(to, "written"):
            self._client.copy_blob(self._client.blob(self._key(name)), self._client, self._key(to))
            return True
        return False

    def _list(self, prefix: str, *, is_flat: bool, page_size: int | None = None) -> Iterator[Listed]:
        blobs = self._client.list_blobs(
            prefix=prefix, delimiter="/" if is_flat else None, page_size=page_size
        )
        try:
            for blob in blobs:
                stamp = f"{blob.generation}:{blob.crc32c}"
                yield Listed(self._name_of(blob.name), blob.size, stamp, blob.updated)
        except exceptions.NotFound:
            raise BatchError(f"{self._base}: there is no such bucket. Check path and conn_id.") from None
        yield from (Listed(self._name_of(folder)) for folder in blobs.prefixes)

    def _read(self, key: str, into: IO[bytes]) -> None:
        # As it is stored. GCS would unpack a file that is marked as gzip, and its size would differ.
        self._client.blob(key).download_to_file(into, raw_download=True)

    def _write(self, key: str, content: IO[bytes], media_type: str, *, must_be_new: bool) -> None:
        self._client.blob(key).upload_from_file(
            content,
            size=content.seek(0, SEEK_END),
            rewind=True,
            content_type=media_type,
            if_generation_match=0 if must_be_new else None,
        )

    def _delete(self, keys: Sequence[str]) -> None:
        self._client.delete_blobs(keys, on_error=lambda _: None)  # It is called only for one that is gone.

    @contextmanager
    def _errors(self, name: str, verb: str = "read") -> Iterator[None]:
        try:
            yield
        except exceptions.GoogleAPICallError as error:
            status = int(error.code or 500)
            raise service_error(name, verb, f"GCS answered {status}", status) from None
        except _TRANSIENT_ERRORS as error:
            raise TransientError(f"{name}: GCS cannot be reached: {type(error).__name__}.") from None
        except GoogleAuthError as error:
            raise BatchError(
                f"{name}: Google refused the login: {type(error).__name__}. Check conn_id."
            ) from None
