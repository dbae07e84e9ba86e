"""A store on S3."""

from __future__ import annotations

import mimetypes
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import BatchError, TransientError
from etl_pipeline.storage import s3_errors


class BucketStore:
    def __init__(self, url: str, conn_id: str | None, connections: Connections) -> None:
        self._url = url.rstrip("/")
        self._bucket, _, self._prefix = f"{self._url}/".removeprefix("s3://").partition("/")
        with s3_errors.translated(url):
            self._client = connections.s3(conn_id)

    def put(self, name: str, content: bytes | Path) -> None:
        kind = {"ContentType": mimetypes.guess_type(name)[0] or "application/octet-stream"}
        with (
            s3_errors.translated(self.locate(name), "written"),
            content.open("rb") if isinstance(content, Path) else BytesIO(content) as opened,
        ):
            self._client.upload_fileobj(opened, self._bucket, self._prefix + name, ExtraArgs=kind)

    def claim(self, name: str, content: bytes) -> bool:
        with (
            s3_errors.translated(self.locate(name), "written"),
            s3_errors.ignoring("PreconditionFailed", "ConditionalRequestConflict"),
        ):
            self._client.put_object(
                Bucket=self._bucket, Key=self._prefix + name, Body=content, IfNoneMatch="*"
            )
            return True
        return False

    def copy(self, name: str, to: str) -> bool:
        with s3_errors.translated(self.locate(to), "written"), s3_errors.ignoring(*s3_errors.NOT_FOUND_CODES):
            self._client.copy(
                {"Bucket": self._bucket, "Key": self._prefix + name}, self._bucket, self._prefix + to
            )
            return True
        return False

    def get(self, name: str) -> bytes | None:
        with s3_errors.translated(self.locate(name)), s3_errors.ignoring(*s3_errors.NOT_FOUND_CODES):
            return bytes(self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)["Body"].read())
        return None

    def list(self, folder: str) -> list[str]:
        prefix, found = self._prefix + (folder and f"{folder}/"), set()
        for page in self._pages(prefix, Delimiter="/"):
            found |= {each["Key"] for each in page.get("Contents", ())}
            found |= {each["Prefix"].removesuffix("/") for each in page.get("CommonPrefixes", ())}
        return sorted(filter(None, (key.removeprefix(prefix) for key in found)))

    def remove(self, name: str) -> None:
        key = self._prefix + name
        for page in self._pages(key):  # A page holds 1,000 keys, which is what one request may delete.
            keys = [each["Key"] for each in page.get("Contents", ())]
            if objects := [{"Key": each} for each in keys if f"{each}/".startswith(f"{key}/")]:
                with s3_errors.translated(self.locate(name), "removed"):
                    answer = self._client.delete_objects(Bucket=self._bucket, Delete={"Objects": objects})
                for refusal in answer.get("Errors", ()):  # These come with a status of 200.
                    raise (TransientError if refusal["Code"] in s3_errors.TRANSIENT_CODES else BatchError)(
                        f"{self.locate(name)}: cannot be removed: S3 answered {refusal['Code']}."
                    )

    def locate(self, name: str) -> str:
        return f"{self._url}/{name}"

    def _pages(self, prefix: str, **options: str) -> Iterator[dict[str, Any]]:
        with s3_errors.translated(f"s3://{self._bucket}/{prefix}"):
            paginator = self._client.get_paginator("list_objects_v2")
            yield from paginator.paginate(Bucket=self._bucket, Prefix=prefix, **options)
