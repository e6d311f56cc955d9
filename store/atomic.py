"""Replacing a file in one step, and deciding who may read it."""

import os
import re
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# The most that a file may allow. The umask, or the mode of the file that it replaces, can allow less.
PUBLIC, GROUP, PRIVATE = 0o777, 0o770, 0o700

DRAFT = re.compile(r"\.unfinished-[0-9a-f]{16}")
"""The name of a file that is being written, or that a kill left behind."""


@contextmanager
def replacing(path: Path, access: int = PUBLIC) -> Iterator[Path]:
    """An empty draft to fill, which then takes the place of `path`: whole and synced, or not at all.

    It keeps the mode and the group of the file that it replaces, and never allows more than `access`.
    """
    draft = path.with_name(f".unfinished-{secrets.token_hex(8)}")
    old = path.stat() if path.exists() else None
    draft.touch(0o666 & (PRIVATE if old else access), exist_ok=False)
    try:
        yield draft
        with draft.open("r+b") as file:
            if old:
                draft.chmod(stat.S_IMODE(old.st_mode) & access & _after_joining_group(draft, old.st_gid))
            os.fsync(file.fileno())
        draft.replace(path)
        _sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def make_folder(path: Path) -> None:
    """With its parents, and durably."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        _sync_folder(path.parent)


def access_of(mode: int) -> int:
    """PUBLIC, GROUP or PRIVATE, by who may read a file of this mode."""
    return PUBLIC if mode & stat.S_IROTH else GROUP if mode & stat.S_IRGRP else PRIVATE


def access_for_copies(originals: Iterable[Path], destination: Path) -> int:
    """The most that a copy at `destination` may allow, so that nobody can read it who cannot read the originals.

    A closed folder on the way to an original counts, unless it is on the way to the copy too.
    """
    if os.name != "posix":
        return PUBLIC
    destination = destination.resolve()
    nearest = next(folder for folder in (destination, *destination.parents) if folder.is_dir()).stat()
    group = nearest.st_gid if nearest.st_mode & stat.S_ISGID else os.getegid()
    files = {original.resolve() for original in originals}
    folders = {folder for file in files for folder in file.parents} - {destination, *destination.parents}
    access = PUBLIC
    for path in files | folders:
        with suppress(OSError):
            found = path.stat()
            # To pass through a folder takes the right to search it, which lies two bits below the right to read.
            allowed = access_of(found.st_mode << 2 if path in folders else found.st_mode)
            access &= PRIVATE if allowed == GROUP and found.st_gid != group else allowed
    return access


def _after_joining_group(path: Path, group: int) -> int:
    """A mask that takes the group's rights away if the file cannot be given to that group."""
    try:
        if path.stat().st_gid != group:
            os.chown(path, -1, group)
    except OSError:
        return ~stat.S_IRWXG
    return PUBLIC


def _sync_folder(path: Path) -> None:
    """Makes the folder's entries durable. Windows has no such call, and a drop folder cannot be opened."""
    with suppress(PermissionError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
