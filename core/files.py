"""Writes a file whole or not at all."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from .errors import OutputError

_LOCK_SECONDS = 2
_SQLITE_BUSY = 5, 6
_JOURNALS = "-journal", "-wal", "-shm"
SHAPEFILE_INDEXES = ".qix", ".sbn", ".sbx"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a scratch path. If the block succeeds, it and its side files take `target`'s place."""
    check_writable(target)
    with (
        output_errors(target),
        tempfile.TemporaryDirectory(prefix=".yolso-", dir=target.parent) as folder,
    ):
        yield Path(folder, target.name)
        if target.suffix.lower() == ".shp":
            for suffix in SHAPEFILE_INDEXES:
                target.with_suffix(suffix).unlink(missing_ok=True)
        for written in Path(folder).iterdir():
            _publish(written, target.with_name(written.name))


def check_writable(target: Path) -> None:
    """Fail before a long job, not after it. Makes the target's folder."""
    with output_errors(target):
        if target.is_dir():
            raise OutputError(f"Cannot write {target}: it is a folder.")
        target.parent.mkdir(parents=True, exist_ok=True)
        # Renaming would replace a read-only file without complaint.
        for path in (target, target.parent):
            if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
                raise OutputError(f"Cannot write {target}: {path.name} is read-only.")
        if _is_database(target):
            with closing(sqlite3.connect(target, timeout=_LOCK_SECONDS)) as database:
                database.execute("BEGIN IMMEDIATE")


@contextmanager
def output_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise OutputError(f"Cannot write {target}: {cause}.") from error


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    # Asked of SQLite: closing a handle of our own would drop the locks that QGIS holds on it.
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)) as database:
            return bool(database.execute("PRAGMA schema_version").fetchone()[0])
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        return False


def _publish(written: Path, target: Path) -> None:
    if _is_database(target) and _is_database(written):
        _copy_database(written, target)
    else:
        with written.open("rb+") as file:
            os.fsync(file.fileno())
        # SQLite would play the journal of a deleted file back into its successor.
        for suffix in _JOURNALS:
            Path(f"{target}{suffix}").unlink(missing_ok=True)
        written.replace(target)


def _copy_database(source: Path, target: Path) -> None:
    """A GeoPackage that QGIS has open must be changed in a transaction, never swapped."""
    deadline = time.monotonic() + _LOCK_SECONDS

    def give_up_if_locked(status: int, _remaining: int, _total: int) -> None:
        if status in _SQLITE_BUSY and time.monotonic() > deadline:
            raise sqlite3.OperationalError("database is locked")

    with (
        closing(sqlite3.connect(source)) as new,
        closing(sqlite3.connect(target, timeout=1)) as old,
    ):
        new.backup(old, progress=give_up_if_locked)
