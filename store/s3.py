"""The store's files in an S3 bucket. Credentials, region and endpoint are boto3's usual ones."""

import hashlib
import re
import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from baserate.priors.errors import BaserateError, InputError
from baserate.store.atomic import PRIVATE, PUBLIC
from baserate.store.files import LOCK_WAIT_SECONDS, still_locked

LEASE_SECONDS = 30.0
"""A lock that has not been renewed for this long belongs to a writer that died."""

_LOCATION = re.compile(r"s3://([\w.-]+)(?:/(.*))?", re.IGNORECASE)
_ABSENT_OR_OUTRUN = {"NoSuchKey", "PreconditionFailed", "InvalidRange"}
_CONFLICT = 409
_PAUSES_AFTER_CONFLICT = (0.05, 0.2, 0.5, 1.0, 2.0)


@dataclass
class _Lease:
    """A lock that this process holds. Each renewal writes other bytes, all of which start with `holder`."""

    key: str
    holder: bytes = field(default_factory=lambda: secrets.token_hex(16).encode())
    etag: str = ""
    renewed_at: float = 0.0
    is_lost: bool = False
    renewing: threading.Lock = field(default_factory=threading.Lock)


class Bucket:
    def __init__(self, location: str) -> None:
        parts = _LOCATION.fullmatch(location.rstrip("/"))
        if not parts:
            raise InputError("Write a store on S3 as s3://bucket/prefix, and keep its keys in the environment.")
        self._bucket, self._prefix = parts[1], f"{parts[2]}/" if parts[2] else ""
        self.location = f"s3://{self._bucket}/{self._prefix}".rstrip("/")
        self._leases: dict[str, _Lease] = {}
        with self._explained():
            config = Config(retries={"mode": "standard"}, connect_timeout=10)
            self._client = boto3.Session().client("s3", config=config)

    def read(self, key: str, part: range | None = None) -> bytes | None:
        return self._get(key, **({"Range": f"bytes={part.start}-{part.stop - 1}"} if part else {}))[0]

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
        found = self._list(folder, "[Contents[].Key, CommonPrefixes[].Prefix][]", Delimiter="/")
        return sorted(child.removeprefix(self._prefix + folder).rstrip("/") for child in found)

    def sizes(self, key: str) -> dict[str, int]:
        found = self._list(f"{key}/", "Contents[].[Key, Size]")
        return {child.removeprefix(self._prefix): size for child, size in found}

    def write(self, key: str, content: bytes | Iterable[bytes], access: int = PUBLIC) -> None:
        body = content if isinstance(content, bytes) else b"".join(content)
        self._check_lease(key)
        self._call("put_object", key, Body=body)

    def swap(self, key: str, old: bytes | None, new: bytes, access: int = PUBLIC) -> None:
        # A writer that stalled for longer than its lease must not move the pointer over its successor's work.
        self._check_lease(key)
        found, etag = self._get(key)
        if found != old or not self._put_if(key, new, etag):
            raise BaserateError(f"Another writer changed {self.location}/{key} meanwhile, and that stands. Try again.")

    def delete(self, key: str) -> None:
        self._check_lease(key)
        self._call("delete_object", key)

    def access(self, key: str) -> int:
        """A bucket is read with credentials, so what is copied out of it is private."""
        return PRIVATE

    def restrict(self, key: str, access: int) -> None:
        """An object has no mode: the bucket's policy says who may read it."""

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        lease = self._leases[name] = self._acquire(name)
        done = threading.Event()

        def keep_renewing() -> None:
            while not done.wait(LEASE_SECONDS / 5):
                with suppress(BaserateError):  # If this goes on, the next write finds the lease stale and says so.
                    self._renew(lease)

        renewing = threading.Thread(target=keep_renewing, daemon=True)
        renewing.start()
        try:
            yield
        finally:
            done.set()
            renewing.join()
            del self._leases[name]
            with suppress(BaserateError):  # Then the lease runs out instead.
                self._replace_own(lease, b"")

    def _acquire(self, name: str) -> _Lease:
        """Takes a lock that is absent, empty or no longer renewed. Only this machine's clock is used."""
        lease = _Lease(f".locks/{name}")
        started = seen_at = time.monotonic()
        seen = ""
        while time.monotonic() - started < LOCK_WAIT_SECONDS:
            holder, etag = self._get(lease.key)
            if etag != seen:
                seen, seen_at = etag, time.monotonic()
            lease.renewed_at = time.monotonic()
            is_free = not holder or lease.renewed_at - seen_at > LEASE_SECONDS
            if is_free and (mine := self._put_if(lease.key, lease.holder, etag)):
                lease.etag = mine
                return lease
            time.sleep(0.2)
        raise still_locked(name, self.location)

    def _renew(self, lease: _Lease) -> None:
        with lease.renewing:
            asked_at = time.monotonic()
            lease.is_lost = lease.is_lost or not self._replace_own(lease, lease.holder + secrets.token_hex(8).encode())
            lease.renewed_at = asked_at

    def _replace_own(self, lease: _Lease, content: bytes) -> bool:
        """False if another writer has taken the lock. A renewal whose reply was lost has left an unknown ETag."""
        if not (etag := self._put_if(lease.key, content, lease.etag)):
            found, latest = self._get(lease.key)
            etag = self._put_if(lease.key, content, latest) if found and found.startswith(lease.holder) else ""
        lease.etag = etag or lease.etag
        return bool(etag)

    def _check_lease(self, key: str) -> None:
        name = key.partition("/")[0]
        if lease := self._leases.get(name):
            if time.monotonic() - lease.renewed_at > LEASE_SECONDS / 2:
                self._renew(lease)
            if lease.is_lost:
                raise BaserateError(
                    f"Another writer took over {name} in {self.location} while this one stalled. Try again."
                )

    def _get(self, key: str, **options: str) -> tuple[bytes | None, str]:
        reply = self._call("get_object", key, **options)
        with self._explained():
            return (reply["Body"].read(), reply["ETag"]) if reply else (None, "")

    def _put_if(self, key: str, content: bytes, etag: str) -> str:
        """Writes only over the object with this ETag, or with none, over nothing. The new ETag; empty if outrun.

        A write whose reply is lost may have happened, and boto3's own retry of it is then refused with 412.
        So the object is read back before any failure is believed.
        """
        condition = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
        failure = None
        try:
            if reply := self._call("put_object", key, Body=content, **condition):
                return reply["ETag"]
        except BaserateError as error:
            failure = error
        found, latest = self._get(key)
        if found != content and failure:
            raise failure
        return latest if found == content else ""

    def _list(self, folder: str, fields: str, **options: str) -> list[Any]:
        pages = self._client.get_paginator("list_objects_v2")
        with self._explained():
            found = pages.paginate(Bucket=self._bucket, Prefix=self._prefix + folder, **options)
            return list(filter(None, found.search(fields)))

    def _call(self, operation: str, key: str, **arguments: Any) -> dict[str, Any]:
        """The reply; empty if the object is absent or a condition failed. S3 asks for a 409 to be tried again."""
        pauses = list(_PAUSES_AFTER_CONFLICT)
        with self._explained():
            while True:
                try:
                    return getattr(self._client, operation)(Bucket=self._bucket, Key=self._prefix + key, **arguments)
                except ClientError as error:
                    if error.response["Error"].get("Code") in _ABSENT_OR_OUTRUN:
                        return {}
                    if error.response["ResponseMetadata"]["HTTPStatusCode"] != _CONFLICT or not pauses:
                        raise
                time.sleep(pauses.pop(0))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            raise BaserateError(
                f"Could not use {self.location}: {error}. Check the bucket, your AWS credentials and AWS_ENDPOINT_URL."
            ) from None
