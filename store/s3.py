"""The store's files in an S3 bucket. Credentials, region and endpoint are boto3's usual ones."""

import hashlib
import re
import secrets
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from baserate.priors.errors import BaserateError, InputError
from baserate.store.files import LOCK_WAIT_SECONDS, still_locked

LEASE_SECONDS = 30.0
"""A lock that has not been renewed for this long belongs to a writer that died."""

_LOCATION = re.compile(r"s3://([\w.-]+)(?:/(.*))?", re.IGNORECASE)
_ABSENT_OR_OUTRUN = {"NoSuchKey", "PreconditionFailed", "ConditionalRequestConflict"}


class Bucket:
    def __init__(self, location: str) -> None:
        parts = _LOCATION.fullmatch(location.rstrip("/"))
        if not parts:
            raise InputError("Write a store on S3 as s3://bucket/prefix, and keep its keys in the environment.")
        self._bucket, self._prefix = parts[1], f"{parts[2]}/" if parts[2] else ""
        self.location = f"s3://{self._bucket}/{self._prefix}".rstrip("/")
        with self._explained():
            config = Config(retries={"mode": "standard"}, connect_timeout=10)
            self._client = boto3.Session().client("s3", config=config)

    def read(self, key: str) -> bytes | None:
        return self._get(key)[0]

    def checksum(self, key: str) -> str:
        if not (reply := self._call("get_object", key)):
            return ""
        digest = hashlib.sha256()
        with self._explained():
            for chunk in reply["Body"].iter_chunks(2**20):
                digest.update(chunk)
        return digest.hexdigest()

    def children(self, key: str) -> list[str]:
        folder = f"{key}/" if key else ""
        return sorted(found.removeprefix(folder).rstrip("/") for found in self._list(folder, Delimiter="/"))

    def write(self, key: str, content: bytes) -> None:
        self._call("put_object", key, Body=content)

    def write_folder(self, key: str, contents: Mapping[str, bytes]) -> None:
        for name, content in contents.items():
            self.write(f"{key}/{name}", content)

    def swap(self, key: str, old: bytes | None, new: bytes) -> None:
        # A writer that stalled for longer than its lease must not move the pointer over its successor's work.
        found, etag = self._get(key)
        if found != old or not self._put_if(key, new, etag):
            raise BaserateError(f"Another writer changed {self.location}/{key} meanwhile, and that stands. Try again.")

    def delete(self, key: str) -> None:
        for found in (*self._list(f"{key}/"), key):
            self._call("delete_object", found)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        key = f".locks/{name}"
        etag = self._acquire(key, name)
        done = threading.Event()

        def renew() -> None:
            nonlocal etag
            while not done.wait(LEASE_SECONDS / 5):
                with suppress(BaserateError):
                    etag = self._put_if(key, _token(), etag) or etag

        renewing = threading.Thread(target=renew, daemon=True)
        renewing.start()
        try:
            yield
        finally:
            done.set()
            renewing.join()
            with suppress(BaserateError):  # Then the lease runs out instead.
                self._put_if(key, b"", etag)

    def _acquire(self, key: str, name: str) -> str:
        """Takes a lock that is absent, empty or no longer renewed. Only this machine's clock is used."""
        started = seen_at = time.monotonic()
        seen = ""
        while time.monotonic() - started < LOCK_WAIT_SECONDS:
            holder, etag = self._get(key)
            if etag != seen:
                seen, seen_at = etag, time.monotonic()
            is_free = not holder or time.monotonic() - seen_at > LEASE_SECONDS
            if is_free and (mine := self._put_if(key, _token(), etag)):
                return mine
            time.sleep(0.2)
        raise still_locked(name, self.location)

    def _get(self, key: str) -> tuple[bytes | None, str]:
        reply = self._call("get_object", key)
        with self._explained():
            return (reply["Body"].read(), reply["ETag"]) if reply else (None, "")

    def _put_if(self, key: str, content: bytes, etag: str) -> str:
        """Writes only over the object with this ETag, or with none, over nothing. The new ETag; empty if outrun."""
        condition = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
        return self._call("put_object", key, Body=content, **condition).get("ETag", "")

    def _list(self, folder: str, **options: str) -> list[str]:
        pages = self._client.get_paginator("list_objects_v2")
        with self._explained():
            found = pages.paginate(Bucket=self._bucket, Prefix=self._prefix + folder, **options)
            keys = found.search("[Contents[].Key, CommonPrefixes[].Prefix][]")
            return [key.removeprefix(self._prefix) for key in keys if key]

    def _call(self, operation: str, key: str, **arguments: Any) -> dict[str, Any]:
        """The reply; empty if the object is absent or a condition failed."""
        with self._explained():
            try:
                return getattr(self._client, operation)(Bucket=self._bucket, Key=self._prefix + key, **arguments)
            except ClientError as error:
                if error.response["Error"].get("Code") in _ABSENT_OR_OUTRUN:
                    return {}
                raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            raise BaserateError(
                f"Could not use {self.location}: {error}. Check the bucket, your AWS credentials and AWS_ENDPOINT_URL."
            ) from None


def _token() -> bytes:
    return secrets.token_hex(16).encode()
