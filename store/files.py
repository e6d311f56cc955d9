"""The few operations that the store needs of a place to keep files, and how a disk provides them."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from baserate.priors.errors import BaserateError, InputError

UNFINISHED = ".unfinished-"
LOCK_WAIT_SECONDS = 600
_ABSENT = (FileNotFoundError, NotADirectoryError, IsADirectoryError)


class Files(Protocol):
    """Keys are paths below the store's root, with '/'. A write is whole and durable, or does not happen."""

    location: str

    def read(self, key: str) -> bytes | None: ...

    def checksum(self, key: str) -> str:
        """A file's SHA-256, without holding it in memory; empty if there is no such file."""

    def children(self, key: str) -> list[str]:
        """The names of the files and folders in a folder, sorted."""

    def write(self, key: str, content: bytes) -> None: ...

    def write_folder(self, key: str, contents: Mapping[str, bytes]) -> None:
        """The last file appears only when all the others are there."""

    def swap(self, key: str, old: bytes | None, new: bytes) -> None:
        """Replaces a file that was `old` when the caller, who holds the lock, read it."""

    def delete(self, key: str) -> None:
        """Removes a file or a whole folder, if it is there."""

    def lock(self, name: str) -> AbstractContextManager[None]:
        """Keeps other writers of this name out. A writer that dies does not keep it."""


def still_locked(name: str, location: str) -> BaserateError:
    return BaserateError(
        f"Another process has been writing {name} in {location} for {LOCK_WAIT_SECONDS} seconds. "
        "Let it finish or stop it, then try again."
    )


class Disk:
    def __init__(self, root: Path) -> None:
        if root.exists() and not root.is_dir():
            raise InputError(f"The store {root} is a file. Give --store a folder.")
        self._root = root
        self.location = str(root)

    def read(self, key: str) -> bytes | None:
        try:
            return (self._root / key).read_bytes()
        except _ABSENT:
            return None

    def checksum(self, key: str) -> str:
        with suppress(*_ABSENT), (self._root / key).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
        return ""

    def children(self, key: str) -> list[str]:
        try:
            return sorted(os.listdir(self._root / key))  # noqa: PTH208 - a long log needs no Path for each entry
        except _ABSENT:
            return []

    def write(self, key: str, content: bytes) -> None:
        with self._staged(key) as staged:
            _write_synced(staged, content)

    def write_folder(self, key: str, contents: Mapping[str, bytes]) -> None:
        with self._staged(key) as staged:
            staged.mkdir()
            for name, content in contents.items():
                _write_synced(staged / name, content)
            _sync_folder(staged)
            self.delete(key)

    def swap(self, key: str, old: bytes | None, new: bytes) -> None:
        # The operating system never takes a lock from a living process, so the file is still `old`.
        self.write(key, new)

    def delete(self, key: str) -> None:
        path = self._root / key
        if path.is_dir() and not path.is_symlink():
            # Renamed first, so that a kill never leaves half a version under its own name.
            shutil.rmtree(path.rename(_unfinished_beside(path)))
        else:
            path.unlink(missing_ok=True)
        if path.parent != self._root:
            with suppress(OSError):
                path.parent.rmdir()

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        from filelock import FileLock, Timeout  # Readers never lock, and start sooner without it.

        _make_folder(self._root / ".locks")
        try:
            held = FileLock(self._root / ".locks" / name).acquire(timeout=LOCK_WAIT_SECONDS)
        except Timeout:
            raise still_locked(name, self.location) from None
        with held:
            yield

    @contextmanager
    def _staged(self, key: str) -> Iterator[Path]:
        """A path to fill, which then takes the key's place in one rename."""
        path = self._root / key
        staged = _unfinished_beside(path)
        try:
            _make_folder(path.parent)
            yield staged
            staged.replace(path)
            _sync_folder(path.parent)
        except OSError as error:
            with suppress(OSError):
                self.delete(str(staged.relative_to(self._root)))
            raise BaserateError(
                f"Could not write {path}: {error.strerror}. Make room or allow writing there, then try again."
            ) from None


def _unfinished_beside(path: Path) -> Path:
    return path.with_name(UNFINISHED + secrets.token_hex(8))


def _write_synced(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _make_folder(path: Path) -> None:
    if not path.is_dir():
        _make_folder(path.parent)
        path.mkdir(exist_ok=True)
        _sync_folder(path.parent)


def _sync_folder(path: Path) -> None:
    """Makes the folder's entries durable. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
