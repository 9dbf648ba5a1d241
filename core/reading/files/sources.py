"""Where bytes come from: a path, an upload, a folder, a pattern or the Hugging Face hub."""

import bz2
import glob
import gzip
import hashlib
import io
import lzma
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import limits
from rarscope.core.reading.files import hub
from rarscope.core.reading.options import Located, Source, Upload

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


UNPACKING_ERRORS = (lzma.LZMAError, zstd.ZstdError)
DATA_SUFFIX = re.compile(r"\.(parquet|arrow|eval|xlsx|(csv|tsv|jsonl?|ndjson)(\.(gz|bz2|xz|zstd?))?)$", re.IGNORECASE)

_BLOCK_BYTES = 2**18
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
# As Hugging Face, Spark and Dask number the pieces of one table. `depth-3` and `step_0050` are names, not pieces.
_SHARD = re.compile(
    r"(?:[-_.]?\d+-of-(\d+).*|(?<=part)[-_.]\d+.*"
    r"|(?:^|(?<=/)|(?:(?<=train)|(?<=test)|(?<=validation)|(?<=data)|(?<=shard)|(?<=chunk))[-_.]?)0\d{3,})"
    r"(?=\.(?:parquet|arrow)$)"
)


@dataclass(frozen=True)
class File:
    """Bytes that can be read from the start any number of times, without being held in memory if on disk."""

    name: str
    content: Path | bytes = field(repr=False)
    encoding: str | None = None

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def stored(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    @contextmanager
    def unpacked(self, stored: IO[bytes] | None = None) -> Iterator[IO[bytes]]:
        with stored or self.stored() as stream:
            start = stream.read(10)
            stream.seek(0)
            yield next((unpack(stream) for magic, unpack in _UNPACKERS.items() if re.match(magic, start)), stream)

    @contextmanager
    def text(self, stored: IO[bytes] | None = None) -> Iterator[IO[str]]:
        with self.unpacked(stored) as stream, io.TextIOWrapper(stream, self.encoding, "replace", newline="") as text:
            yield text


def as_text(file: File, encoding: str | None) -> File:
    """Return the file with its encoding settled. Refuses one that unpacks past the size limit."""
    size, sample = 0, b""
    with file.unpacked() as stream:
        while block := stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES):
            size += len(block)
            limits.check_size(file.name, size, unpacked=True)
            if not sample and not block.isascii():
                sample = next(line for line in block.splitlines(keepends=True) if not line.isascii())
    if sample and not encoding:
        import chardet

        encoding = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8")["encoding"]
    return File(file.name, file.content, (encoding or "utf-8").lower())


def locate(source: Located | Sequence[Located]) -> tuple[str, list[File]]:
    """Return the name to show for `source`, and its files in order, each named by its path within the source."""
    if isinstance(source, Upload):
        name, files = source.name, [File(source.name, bytes(source.data))]
    elif isinstance(source, str | os.PathLike):
        name, files = _at(os.fspath(source))
    elif len(source) == 1:
        name, files = locate(source[0])
    else:
        files = _told_apart([file for each in source for file in locate(each)[1]])
        name = f"{files[0].name} and {files[1].name if len(files) == 2 else f'{len(files) - 1} more files'}"
    limits.check_size(name, sum(file.size for file in files))
    return name, files


def _at(given: str) -> tuple[str, list[File]]:
    if given.startswith("hf://"):
        name, path = given, hub.download(given)
    else:
        path = Path(os.path.expanduser(given))
        name = os.path.basename(os.path.abspath(path))
    if given and path.exists() and not path.is_dir():
        return name, [File(name, path if path.is_file() else _drain(path))]  # a pipe can be read only once
    found = files_at(path) if given else []
    if not found and given and path.is_dir():
        raise RarscopeError(f"The folder {name} holds no file of results. Give the path of the file itself.")
    if not found:
        raise RarscopeError(f"There is no file or folder '{given}'. Check the path.")
    return name, _told_apart([File(file.name, file) for file in found])


def _told_apart(files: list[File]) -> list[File]:
    """Name files by their paths below the folder that they share. Uploads of one name get a number."""
    folders = [os.path.abspath(file.content.parent) for file in files if isinstance(file.content, Path)]
    shared = os.path.commonpath(folders or ["."])
    named: dict[str, File] = {}
    for file in files:
        name = Path(os.path.relpath(file.content, shared)).as_posix() if isinstance(file.content, Path) else file.name
        name = f"{name} ({len(named) + 1})" if name in named else name
        named[name] = File(name, file.content)
    return list(named.values())


def names_apart(name: str, student: Source, teacher: Source) -> tuple[str, str]:
    """Return names for two runs that are both called `name`: their paths from where they part, or else their sides."""
    if isinstance(student, str | os.PathLike) and isinstance(teacher, str | os.PathLike):
        first, second = _told_apart([File(name, Path(run).expanduser()) for run in (student, teacher)])
        if first.name != name:
            return first.name, second.name
    return f"{name} (student)", f"{name} (teacher)"


def _drain(pipe: Path) -> bytes:
    data = io.BytesIO()
    with pipe.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            data.write(block)
            limits.check_size(pipe.name, data.tell())
    return data.getvalue()


def files_at(path: Path) -> list[Path]:
    """Return the data files under a folder, or those that a pattern such as */samples_*.jsonl matches.

    Where there are shards, they are the data, and the files beside them only describe it.
    """
    matched = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))
    found = {
        file
        for match in matched
        for file in (match.rglob("*") if match.is_dir() else [match])
        if DATA_SUFFIX.search(file.name)
        and file.is_file()
        and not any(part.startswith((".", "_", "~$")) for part in file.relative_to(match).parts)
    }
    return sorted([file for file in found if _SHARD.search(file.name)] or found, key=_natural_order)


def _natural_order(path: Path) -> str:
    """step50 comes before step100."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def are_shards(name: str, files: list[File]) -> bool:
    """Return whether the files are the pieces of one table. Refuses several splits, or a table with a piece missing."""
    numbers = [_SHARD.search(PurePosixPath(file.name).name) for file in files]
    if not all(numbers):
        return False
    splits = sorted({_SHARD.sub("*", file.name) for file in files})
    if len(splits) > 1:
        raise RarscopeError(
            f"{name} holds several tables or splits ({', '.join(splits[:6])}). "
            "Give the path of one, in quotes and with the * in it."
        )
    stated = numbers[0] and numbers[0][1]
    if stated and int(stated) != len(files) and name != files[0].name:
        raise RarscopeError(f"{name} holds {len(files)} of {int(stated)} shards. Download it again.")
    return True


def digest_of(files: list[File]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.stored() as stream:
            while block := stream.read(2**22):
                digest.update(block)
    return digest.hexdigest()
