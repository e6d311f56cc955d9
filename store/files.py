"""The few operations that the store needs of a place to keep files, and how a disk provides them."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from baserate.priors.errors import BaserateError, InputError
from baserate.store.atomic import PRIVATE, PUBLIC, access_of, make_folder, replacing

LOCK_WAIT_SECONDS = 600
_ABSENT = (FileNotFoundError, NotADirectoryError, IsADirectoryError)


class Files(Protocol):
    """Keys are paths below the store's root, with '/'. A write is whole and durable, or does not happen."""

    location: str

    def read(self, key: str, part: range | None = None) -> bytes | None:
        """A file, or the bytes at some positions of it; None if there is no such file."""

    def checksum(self, key: str) -> str:
        """A file's SHA-256, without holding it in memory; empty if there is no such file."""

    def children(self, key: str) -> list[str]:
        """The names of the files and folders in a folder, sorted."""

    def sizes(self, key: str) -> dict[str, int]:
        """The number of bytes of each file at any depth below a folder, by key."""

    def write(self, key: str, content: bytes | Iterable[bytes], access: int = PUBLIC) -> None:
        """`access` is the most that the file may allow: PUBLIC, GROUP or PRIVATE."""

    def swap(self, key: str, old: bytes | None, new: bytes, access: int = PUBLIC) -> None:
        """Replaces a file that was `old` when the caller, who holds the lock, read it."""

    def delete(self, key: str) -> None:
        """Removes one file, if it is there, and the folders that this leaves empty. Never a folder with files."""

    def access(self, key: str) -> int:
        """Who may read a file: PUBLIC, GROUP or PRIVATE. PUBLIC if there is none."""

    def restrict(self, key: str, access: int) -> None:
        """Takes from a file the rights that go beyond `access`."""

    def lock(self, name: str) -> AbstractContextManager[None]:
        """Keeps other writers of this name out. A writer that dies does not keep it."""


def still_locked(name: str, location: str) -> BaserateError:
    return BaserateError(
        f"Another process has been writing {name} in {location} for {LOCK_WAIT_SECONDS} seconds. "
        "Let it finish or stop it, then try again."
    )


class Disk:
    """Files in a folder. A `private` one is closed to other users before anything is written to it."""

    def __init__(self, root: Path, *, private: bool = False) -> None:
        if root.exists() and not root.is_dir():
            raise InputError(f"The store {root} is a file. Give --store a folder.")
        self._root, self._private = root, private
        self.location = str(root)

    def read(self, key: str, part: range | None = None) -> bytes | None:
        with suppress(*_ABSENT), (self._root / key).open("rb") as file:
            file.seek(part.start if part else 0)
            return file.read(len(part) if part else -1)
        return None

    def checksum(self, key: str) -> str:
        with suppress(*_ABSENT), (self._root / key).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
        return ""

    def children(self, key: str) -> list[str]:
        try:
            return sorted(os.listdir(self._root / key))  # noqa: PTH208 - a long log needs no Path for each entry
        except (*_ABSENT, PermissionError):
            return []

    def sizes(self, key: str) -> dict[str, int]:
        found: dict[str, int] = {}
        with suppress(*_ABSENT, PermissionError), os.scandir(self._root / key) as entries:
            for entry in entries:
                with suppress(OSError):
                    child = f"{key}/{entry.name}"
                    found |= self.sizes(child) if entry.is_dir() else {child: entry.stat().st_size}
        return found

    def write(self, key: str, content: bytes | Iterable[bytes], access: int = PUBLIC) -> None:
        path = self._root / key
        try:
            make_folder(path.parent)
            with replacing(path, access) as draft, draft.open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
        except OSError as error:
            raise BaserateError(
                f"Could not write {path}: {error.strerror}. Make room or allow writing there, then try again."
            ) from None

    def swap(self, key: str, old: bytes | None, new: bytes, access: int = PUBLIC) -> None:
        # The operating system never takes a lock from a living process, so the file is still `old`.
        self.write(key, new, access)

    def delete(self, key: str) -> None:
        path = self._root / key
        if not path.is_dir():
            with suppress(*_ABSENT):
                path.unlink()
        with suppress(OSError):
            for folder in Path(key).parents[:-1]:
                (self._root / folder).rmdir()

    def access(self, key: str) -> int:
        with suppress(*_ABSENT):
            return access_of((self._root / key).stat().st_mode)
        return PUBLIC

    def restrict(self, key: str, access: int) -> None:
        with suppress(*_ABSENT):
            if (mode := stat.S_IMODE((self._root / key).stat().st_mode)) & PUBLIC & ~access:
                (self._root / key).chmod(mode & access)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        from filelock import FileLock, Timeout  # Readers never lock, and start sooner without it.

        make_folder(self._root / ".locks")
        if self._private:
            self.restrict("", PRIVATE)
        try:
            held = FileLock(self._root / ".locks" / name).acquire(timeout=LOCK_WAIT_SECONDS)
        except Timeout:
            raise still_locked(name, self.location) from None
        with held:
            yield
