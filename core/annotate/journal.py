"""The output file while it is written: JSON Lines that only grow, where an id's last line counts.

Only each row's place in the file is kept in memory, since answer texts can run to gigabytes.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rarscope.core.annotate.rows import FORMATS, Row, grader_of, is_well_formed, rounds_of
from rarscope.core.annotate.unfinished import Unfinished
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.writing import write_whole

_ROW_START = b'{"id": '


class StoredRows:
    """The rows of an annotation file by id, in order of first appearance. Reading never changes the file."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self.unfinished = Unfinished(path)
        self.has_torn_line = False
        self.graders: set[str] = set()  # of the rows' first rounds
        self._file = file
        self._offsets: dict[str, int] = {}
        self._intact_bytes = 0
        self._index()

    def __len__(self) -> int:
        return len(self._offsets)

    def __contains__(self, row_id: str) -> bool:
        return row_id in self._offsets

    def __getitem__(self, row_id: str) -> Row:
        self._file.seek(self._offsets[row_id])
        return json.loads(self._file.readline())

    def __iter__(self) -> Iterator[Row]:
        return (self[row_id] for row_id in self.ids)

    @property
    def ids(self) -> list[str]:
        return list(self._offsets)

    def _index(self) -> None:
        self._file.seek(0)
        for number, line in enumerate(self._file, start=1):
            if line.strip():
                try:
                    row = json.loads(line)
                except ValueError:
                    self.has_torn_line = self._is_torn_end(line)
                    if self.has_torn_line:
                        return
                    row = None
                self._offsets[self._checked_id(row, number)] = self._intact_bytes
            self._intact_bytes += len(line)

    def _is_torn_end(self, line: bytes) -> bool:
        """Whether a kill explains this broken line. Anything else may be somebody's data, and must not be cut."""
        # A run that was killed before its first whole row has left its folder of unfinished replies.
        is_our_file = bool(self._offsets) or self.unfinished.folder.exists()
        begins_a_row = _ROW_START.startswith(line.strip(b"\0\r\n")[: len(_ROW_START)])
        return is_our_file and begins_a_row and not any(later.strip() for later in self._file)

    def _checked_id(self, row: object, number: int) -> str:
        where = f"{self.path.name}, line {number},"
        if not isinstance(row, dict) or "annotation_format" not in row:
            if self._offsets:
                raise RarscopeError(f"{where} is damaged. Delete that line, and its question will be sampled again.")
            raise RarscopeError(
                f"{where} is not a row of the JSON Lines that `rarscope annotate` writes. Only those hold the prompts, "
                "settings and seeds that further samples need. The file was left as it is."
            )
        if row["annotation_format"] not in FORMATS:
            raise RarscopeError(
                f"{where} has annotation_format {row['annotation_format']}; this rarscope continues formats up to "
                f"{FORMATS[-1]}. Upgrade rarscope."
            )
        if not is_well_formed(row):
            raise RarscopeError(f"{where} was changed after it was written: its columns are missing or disagree.")
        self.graders.add(grader_of(row, rounds_of(row)[0]))
        return row["id"]


class Journal(StoredRows):
    def save(self, rows: Iterable[Row]) -> None:
        """Append rows, and return once they are on disk."""
        self._file.truncate(self._intact_bytes)
        self._file.seek(max(self._intact_bytes - 1, 0))
        if self._file.read(1) not in (b"", b"\n"):
            self._intact_bytes += self._file.write(b"\n")
        for row in rows:
            written = self._file.write(_line(row))
            self._offsets[row["id"]] = self._intact_bytes
            self.graders.add(grader_of(row, rounds_of(row)[0]))
            self._intact_bytes += written
        self._file.flush()
        os.fsync(self._file.fileno())

    def finish(self, rows: Iterable[Row]) -> None:
        """Replace the file with `rows` in one step, so that a kill leaves either the old file or the new."""

        def lines() -> Iterator[bytes]:
            yield from map(_line, rows)
            if sys.platform == "win32":
                self._file.close()  # Windows cannot replace an open file.

        write_whole(self.path, lines())


@contextmanager
def open_stored(path: Path) -> Iterator[StoredRows]:
    with path.open("rb") as file:
        yield StoredRows(path, file)


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Open or create the output for this run alone. One that ends with nothing in it is removed."""
    if path.suffix.lower() != ".jsonl":
        raise RarscopeError(f"The output is JSON Lines, so its name must end in .jsonl, not '{path.name}'.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        is_new = not path.exists()
        with path.open("a+b") as file:
            _lock(file, path)
            journal = Journal(path, file)
            if is_new:  # Whoever deletes the output means to start afresh.
                journal.unfinished.clear()
            try:
                journal.unfinished.folder.mkdir(exist_ok=True)
                yield journal
            finally:
                if sys.platform == "win32":
                    file.close()
                if path.exists() and not path.stat().st_size:
                    path.unlink()
                    journal.unfinished.clear()
                with suppress(OSError):  # It stays if it holds any replies.
                    journal.unfinished.folder.rmdir()
    except OSError as error:
        raise RarscopeError(
            f"{path} cannot be written: {error.strerror}. Rows already saved are kept, and the same command resumes."
        ) from error


def _lock(file: BinaryIO, path: Path) -> None:
    """Keep a second run out. The system drops the lock when the process dies, so none goes stale."""
    if sys.platform == "win32":
        return
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise RarscopeError(f"Another run is writing {path.name}. Wait for it, or choose another output.") from None
    except OSError:
        return  # some cluster file systems have no locks


def _line(row: Row) -> bytes:
    return json.dumps(row, allow_nan=False).encode() + b"\n"
