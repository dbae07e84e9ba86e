"""Azure Blob Storage, and Data Lake Storage through its blob interface."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from azure.core import exceptions
from azure.storage.blob import BlobPrefix, ContentSettings

from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import BatchError, ConfigError, TransientError
from etl_pipeline.storage.filesystem import Listed
from etl_pipeline.storage.objects import ObjectStorage, service_error

# It logs every request's address and headers.
logging.getLogger("azure.core.pipeline.policies.http_logging_policy").setLevel(logging.WARNING)

_FILE_CODES = ("BlobNotFound", "BlobAlreadyExists", "ConditionNotMet")


class AzureBlobs(ObjectStorage):
    """For `abfs://container/path`, or `abfs://container@account.dfs.core.windows.net/path`."""

    def __init__(self, path: str, conn_id: str | None, connections: Connections) -> None:
        super().__init__(path)
        container, _, host = self._bucket.partition("@")
        with self._errors(self._base):
            service = connections.azure(conn_id)
        if host and (account := host.partition(".")[0]) != service.account_name:
            raise ConfigError(
                f"{self._base} names the account {account}, and the connection has {service.account_name}. "
                f"Write abfs://{container}/ to leave the account to the connection."
            )
        self._client = service.get_container_client(container)

    def _list(self, prefix: str, *, is_flat: bool, page_size: int | None = None) -> Iterator[Listed]:
        walk = self._client.walk_blobs if is_flat else self._client.list_blobs
        for blob in walk(name_starts_with=prefix or None, include=["metadata"], results_per_page=page_size):
            if isinstance(blob, BlobPrefix):
                yield Listed(self._name_of(blob.name))
            elif (blob.metadata or {}).get("hdi_isfolder") == "true":  # A folder, in Data Lake Storage.
                yield Listed(self._name_of(f"{blob.name}/"))
            else:
                yield Listed(self._name_of(blob.name), blob.size, blob.etag, blob.last_modified)

    def _read(self, key: str, into: IO[bytes]) -> None:
        self._client.download_blob(key, decompress=False).readinto(into)

    def _write(self, key: str, content: IO[bytes], media_type: str, *, must_be_new: bool) -> None:
        settings = ContentSettings(content_type=media_type)
        self._client.upload_blob(key, content, overwrite=not must_be_new, content_settings=settings)

    def _delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            with suppress(exceptions.ResourceNotFoundError):
                self._client.delete_blob(key.removesuffix("/"))

    @contextmanager
    def _errors(self, name: str, verb: str = "read") -> Iterator[None]:
        try:
            yield
        except exceptions.ClientAuthenticationError:
            raise BatchError(f"{name}: Azure refused the login. Check conn_id.") from None
        except exceptions.HttpResponseError as error:
            code = getattr(error, "error_code", None) or error.status_code
            if (code := getattr(code, "value", code)) == "BlobArchived":
                raise BatchError(f"{name}: it is in the archive tier. Rehydrate it in Azure first.") from None
            status = error.status_code or 500
            raise service_error(
                name, verb, f"Azure answered {code}", status, is_about_file=code in _FILE_CODES
            ) from None
        except exceptions.AzureError as error:
            raise TransientError(f"{name}: Azure cannot be reached: {type(error).__name__}.") from None
