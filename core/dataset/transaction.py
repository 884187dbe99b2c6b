"""Changes many files of a folder together or not at all, though some are open or power fails.

The old files are copied to an undo folder first. While that folder exists the change has not
happened: whoever next opens the dataset puts them back.
"""

import filecmp
import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ..errors import OutputError
from ..files import SHAPEFILE_INDEXES, check_writable, output_errors
from .text_files import stays_inside

_WORK, _LOCK = ".yolso-work", ".yolso-lock"
_LOCK_SECONDS = 60


class Transaction:
    def __init__(self, folder: Path) -> None:
        self._folder, self._work = folder, folder / _WORK
        self.staging = self._work / "new"
        """Files written here take the same place in the folder."""
        self.scratch = self._work / "scratch"
        for path in (self.staging, self.scratch):
            path.mkdir(parents=True)

    def commit(self, obsolete: Iterable[str] = ()) -> None:
        new = files_in(self.staging)
        gone = [name for name in obsolete if name not in new and (self._folder / name).exists()]
        saving = self._work / "saving"
        (saving / "old").mkdir(parents=True)
        added = []
        for name in (*new, *gone):
            check_writable(target := self._folder / name)
            if target.exists():
                (saving / "old" / name).parent.mkdir(parents=True, exist_ok=True)
                _overwrite(target, saving / "old" / name)
            else:
                added.append(name)
        (saving / "added.json").write_text(json.dumps(added), "utf-8")
        _sync(saving / "added.json")
        saving.rename(self._work / "undo")
        for name in new:
            _put(self.staging / name, self._folder / name)
        for name in gone:
            _remove(self._folder / name)
        (self._work / "undo").rename(self._work / "done")


@contextmanager
def changing(folder: Path) -> Iterator[Transaction]:
    """One at a time for each folder. Nothing changes unless the transaction's commit ends."""
    check_writable(folder / _LOCK)
    with output_errors(folder), _locked(folder):
        _roll_back(folder)
        with suppress(FileNotFoundError):
            shutil.rmtree(folder / _WORK)
        try:
            yield Transaction(folder)
        finally:
            _roll_back(folder)


def recover(folder: Path) -> None:
    """Wait for a change that is being published, or undo one that was cut off."""
    if (folder / _WORK / "undo").exists():
        with output_errors(folder), _locked(folder):
            _roll_back(folder)


def files_in(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    # SQLite's is the one lock that works on every system and dies with its process.
    with closing(sqlite3.connect(folder / _LOCK, timeout=_LOCK_SECONDS)) as lock:
        try:
            lock.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            raise OutputError(f"Cannot lock {folder}: {error}. Is an export running?") from error
        yield


def _roll_back(folder: Path) -> None:
    undo = folder / _WORK / "undo"
    if undo.exists():
        for name in files_in(undo / "old"):
            old, target = undo / "old" / name, folder / name
            if not (target.exists() and filecmp.cmp(old, target, shallow=False)):
                _put(old, target)
        for name in filter(stays_inside, json.loads((undo / "added.json").read_text("utf-8"))):
            (folder / name).unlink(missing_ok=True)
        undo.rename(folder / _WORK / "undone")
    # Windows will not delete a file that is still open. The next change clears it.
    shutil.rmtree(folder / _WORK, ignore_errors=True)


def _put(source: Path, target: Path) -> None:
    _sync(source)
    try:
        source.replace(target)
    except PermissionError:
        # Windows will not rename over a file that QGIS has open, but lets it be written.
        _overwrite(source, target)


def _remove(path: Path) -> None:
    try:
        path.unlink()
    except PermissionError:
        if path.suffix not in SHAPEFILE_INDEXES:
            raise
        # Nor will it delete one. GDAL takes an empty spatial index for none.
        path.write_bytes(b"")


def _overwrite(source: Path, target: Path) -> None:
    shutil.copyfile(source, target)
    _sync(target)


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
