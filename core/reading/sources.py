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
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import hub, limits
from rarscope.core.reading.spec import Upload

if sys.version_info >= (3, 14):
    import zipfile

    from compression import zstd
else:  # Inspect compresses the members of its logs with zstd, which the standard zipfile reads from Python 3.14.
    from backports import zstd
    from backports.zstd import zipfile


_DAMAGE = (OSError, EOFError, zlib.error, pa.ArrowException, lzma.LZMAError, zstd.ZstdError)
DATA_SUFFIX = re.compile(r"\.(parquet|arrow|eval|xlsx|(csv|tsv|jsonl?|ndjson)(\.(gz|bz2|xz|zstd?))?)$", re.IGNORECASE)

_HIDDEN = re.compile(r"(^|[/\\])([._]|~\$)")
_BLOCK_BYTES = 2**18
_SAMPLE_LINES = 20  # The encoding is told from this many lines, so that a stray byte further down garbles only itself.
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
_UTF_8 = ("utf-8", "utf-8-sig", "ascii")
# As Hugging Face, Spark and Dask number the pieces of one table. `depth-3` and `step_0050` are names, not pieces.
_SHARD = re.compile(
    r"(?:[-_.]?\d+-of-(\d+).*|(?<=part)[-_.]\d+.*"
    r"|(?:^|(?<=/)|(?:(?<=train)|(?<=test)|(?<=validation)|(?<=data)|(?<=shard)|(?<=chunk))[-_.]?)0\d{3,})"
    r"(?=\.(?:parquet|arrow)$)"
)


@dataclass(frozen=True, eq=False)
class File:
    """Bytes that can be read from the start any number of times, without being held in memory if on disk."""

    name: str
    content: Path | bytes = field(repr=False)

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def stored(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")


def unpacked(stored: IO[bytes]) -> IO[bytes]:
    """Return the stream at its start, decompressed if it is compressed."""
    stored.seek(0)
    start = stored.read(10)
    stored.seek(0)
    return next((unpack(stored) for magic, unpack in _UNPACKERS.items() if re.match(magic, start)), stored)


def archive_of(name: str, stored: IO[bytes]) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(stored)
    check_size(name, sum(member.file_size for member in archive.infolist()))
    return archive


def recoded(name: str, stored: IO[bytes], encoding: str | None) -> tuple[str, bytes | None]:
    """Return a text file's encoding, and its bytes as UTF-8 unless they are that already."""
    size, sample, is_utf_8, stream = 0, b"", True, unpacked(stored)
    while block := stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES):
        size += len(block)
        check_size(name, size)
        if not block.isascii():
            sample = sample or b"\n".join(re.findall(rb"(?m)^[\0-\t\v-\x7f]*[\x80-\xff].*", block)[:_SAMPLE_LINES])
            is_utf_8 &= len(block.decode(errors="ignore").encode()) == len(block)
    if sample and not encoding:
        import chardet

        encoding = chardet.detect(sample, max_bytes=len(sample), prefer_superset=True)["encoding"]
    encoding = (encoding or "utf-8").lower()
    if encoding in _UTF_8 and is_utf_8:
        return encoding, None
    return encoding, unpacked(stored).read().decode(encoding, errors="replace").encode()


def check_size(name: str, size: int, verb: str = "unpacks to") -> None:
    if size > limits.MAX_BYTES:
        raise RarscopeError(
            f"{name} {verb} more than the limit of {limits.MAX_BYTES / 2**30:g} GiB. "
            "Leave out the long text columns, or split it."
        )


def check_shape(name: str, *, rows: int = 0, columns: int = 0) -> None:
    if rows > limits.MAX_ROWS:
        raise RarscopeError(f"{name} has more than the limit of {limits.MAX_ROWS:,} rows. Split it.")
    if columns > limits.MAX_COLUMNS:
        raise RarscopeError(
            f"{name} has {columns:,} columns; the limit is {limits.MAX_COLUMNS:,}. Keep the ones you need."
        )


@contextmanager
def as_our_error(name: str) -> Iterator[None]:
    """Put the libraries' errors in the user's terms."""
    try:
        yield
    except PermissionError as error:
        raise RarscopeError(f"{name} cannot be opened: permission denied. Make it readable.") from error
    except RecursionError as error:
        raise RarscopeError(
            f"{name} is nested deeper than the limit of {limits.MAX_DEPTH} levels. Flatten it."
        ) from error
    except (MemoryError, pa.ArrowCapacityError) as error:
        raise RarscopeError(f"{name} unpacks to more than memory can hold. Leave out the long text columns.") from error
    except (*_DAMAGE, UnicodeError) as error:
        raise damaged(name, error) from error


def damaged(name: str, error: Exception) -> RarscopeError:
    cause = " ".join(str(error).split())[:200] or type(error).__name__
    return RarscopeError(f"{name} is damaged or incomplete ({cause}). Save or download it again.")


def locate(source: object, argument: str = "source") -> tuple[str, list[File]]:
    """Return the name to show for `source`, and its files in order, each named by its path within the source."""
    several = source if isinstance(source, list | tuple) and source else [source]
    titles, found = zip(*(_at(each, argument) for each in several), strict=True)
    name, files = titles[0], found[0]
    if len(titles) > 1:
        files = told_apart(list(chain(*found)))
        name = f"{files[0].name} and {files[1].name if len(files) == 2 else f'{len(files) - 1} more files'}"
    check_size(name, sum(file.size for file in files), "is")
    return name, files


def _at(source: object, argument: str) -> tuple[str, list[File]]:
    if isinstance(source, Upload):
        return source.name, [File(source.name, bytes(source.data))]
    if not isinstance(source, str | os.PathLike):
        raise RarscopeError(
            f"{argument} is of type {type(source).__name__}. Give a path, an Upload, a list of those, or a DataFrame."
        )
    given = os.fspath(source)
    path = Path(os.path.expanduser(given or "''"))
    name = os.path.basename(os.path.abspath(path))
    if given.startswith("hf://"):
        name, path = given, hub.download(given)
    if path.is_file():
        return name, [File(name, path)]
    if path.is_fifo():  # A pipe can be read only once.
        with path.open("rb") as pipe:
            blocks = islice(iter(partial(pipe.read, 2**20), b""), limits.MAX_BYTES // 2**20 + 1)
            return name, [File(name, b"".join(blocks))]
    if found := files_at(path):
        return name, told_apart(list(map(partial(File, name), found)))
    if path.is_dir():
        raise RarscopeError(f"The folder {name} holds no file of results. Give the path of the file itself.")
    raise RarscopeError(f"There is no file or folder '{given}'. Check the path.")


def told_apart(files: list[File]) -> list[File]:
    """Name files by their paths below the folder that they share. Uploads of one name get a number."""
    paths = {file: os.path.abspath(file.content) for file in files if isinstance(file.content, Path)}
    shared = os.path.commonprefix(list(paths.values())).rpartition(os.sep)[0]  # noqa: RUF071
    named: dict[str, File] = {}
    for file in files:
        name = paths.get(file, file.name).removeprefix(shared + os.sep).replace(os.sep, "/")
        name = f"{name} ({len(named) + 1})" if name in named else name
        named[name] = File(name, file.content)
    return list(named.values())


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
        and not _HIDDEN.search(str(file.relative_to(match)).rstrip("."))
        and file.is_file()
    }
    return sorted([file for file in found if _SHARD.search(file.name)] or found, key=_natural_order)


def _natural_order(path: Path) -> str:
    """step50 comes before step100."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def are_shards(name: str, files: list[File]) -> bool:
    """Return whether the files are the pieces of one table. Refuses several splits, or a table with a piece missing."""
    numbers = [number for file in files if (number := _SHARD.search(file.name.rpartition("/")[2]))]
    if len(numbers) < len(files):
        return False
    splits = sorted({_SHARD.sub("*", file.name) for file in files})
    if len(splits) > 1:
        raise RarscopeError(
            f"{name} holds several tables or splits ({', '.join(splits[:6])}). "
            "Give the path of one, in quotes and with the * in it."
        )
    if (stated := numbers[0][1]) and int(stated) != len(files) and name != files[0].name:
        raise RarscopeError(f"{name} holds {len(files)} of {int(stated)} shards. Download it again.")
    return True


def digest_of(files: list[File]) -> str:
    """Return the SHA-256 of the files' bytes, end to end."""
    digest = hashlib.sha256()
    for file in files:
        with file.stored() as stored:
            add_to(digest, stored)
    return digest.hexdigest()


def add_to(digest: Any, stored: Any) -> None:
    """Feed a file's bytes to a running hash, and go back to its start."""
    hashlib.file_digest(stored, lambda: digest)
    stored.seek(0)
