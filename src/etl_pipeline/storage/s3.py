"""Files in an S3 bucket."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from etl_pipeline.model.connections import Connections
from etl_pipeline.storage import s3_errors
from etl_pipeline.storage.place import Listed, RemotePlace

_FOLDER_MARKERS = ("/", "_$folder$")  # The second is Hadoop's.


class S3Place(RemotePlace):
    def __init__(self, path: str, conn_id: str | None, connections: Connections) -> None:
        super().__init__(path)
        self._bucket = self._base.removeprefix("s3://")
        #: The path's folder as it is written. In a key, `a//b` is not `a/b`, though people mean either.
        self._written_folder = re.split(r"[*?[{]", path.removeprefix(self._base))[0].rpartition("/")[0] + "/"
        with s3_errors.translated(self._base):
            self._client = connections.s3(conn_id)

    def find(self, name: str) -> Listed:
        # Through a listing, so that a file has one stamp however it was found.
        with s3_errors.translated(name):
            page = self._client.list_objects_v2(Bucket=self._bucket, Prefix=self._key(name), MaxKeys=1)
        return next((file for file in self._files(page) if file.name == name), Listed(name))

    def download(self, name: str, copy: Path) -> None:
        with s3_errors.translated(name):
            self._client.download_file(self._bucket, self._key(name), str(copy))

    def close(self) -> None:
        self._client.close()

    def _walk(self, prefix: str, depth: int | None) -> Iterator[Listed]:
        folder = re.sub("/+", "/", self._written_folder)
        spellings = [prefix, prefix.replace(folder, self._written_folder, prefix.startswith(folder))]
        pending, flat = list(dict.fromkeys(spellings)), {"Delimiter": "/"} if depth == 0 else {}
        with s3_errors.translated(self.name(prefix)):
            for start in pending:
                pages = self._client.get_paginator("list_objects_v2")
                for page in pages.paginate(Bucket=self._bucket, Prefix=start[1:], **flat):
                    yield from self._files(page)
                    if {"Prefix": f"{start[1:]}/"} in page.get("CommonPrefixes", ()) and start.endswith("/"):
                        pending += {f"{start}/"}.difference(pending)

    def _files(self, page: dict[str, Any]) -> list[Listed]:
        return [
            Listed(self.name(f"/{each['Key']}"), each["Size"], each["ETag"], each["LastModified"])
            for each in page.get("Contents", ())
            if not each["Key"].endswith(_FOLDER_MARKERS)
        ]

    def _key(self, name: str) -> str:
        return name.removeprefix(f"{self._base}/")
