"""Where bytes come from: a path, an upload, a folder of shards or the Hugging Face hub."""

import gzip
import hashlib
import io
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast
from urllib.parse import unquote

import pandas as pd

from rarscope.core.data.cache import lazy
from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import limits


@dataclass(frozen=True)
class Upload:
    """A file held in memory, such as one dropped on the page."""

    name: str
    data: bytes = field(repr=False)


Source = str | os.PathLike[str] | pd.DataFrame | Upload
Progress = Callable[[float, str], None]

_BLOCK_BYTES = 2**18
_ENCODINGS = {"utf_16": "utf-16", "utf_8": "utf-8-sig", "cp1252": "cp1252"}
_SHARD_NUMBER = re.compile(r"[-_.]?(?:\d+-of-(\d+).*|\d{4,}.*|\d+)$")


@dataclass(frozen=True)
class File:
    """Bytes that can be read from the start any number of times, without being held in memory if on disk."""

    name: str
    content: Path | bytes = field(repr=False)

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def stored(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    @contextmanager
    def unpacked(self, stored: IO[bytes] | None = None) -> Iterator[IO[bytes]]:
        with stored or self.stored() as stream:
            packed = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if packed else stream

    @contextmanager
    def text(self, stored: IO[bytes] | None = None) -> Iterator[IO[str]]:
        with self.unpacked(stored) as stream, io.TextIOWrapper(stream, self.encoding, newline="") as text:
            yield text

    @lazy
    def encoding(self) -> str:
        """Judged on the first block that is not ASCII. The same pass measures the unpacked size."""
        size, telling = 0, b""
        with self.unpacked() as stream:
            while block := stream.read(_BLOCK_BYTES):
                if not telling and not block.isascii():
                    telling = block = block + _rest_of_character(stream, block)
                size += len(block)
                limits.check_size(self.name, size, unpacked=True)
        if not telling:
            return "utf-8"
        from charset_normalizer import from_bytes

        # Its ranking by how natural the text looks takes a UTF-8 minus for Windows-1252, so rank by strictness.
        fitting = from_bytes(telling, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False)
        names = {name for match in fitting for name in match.could_be_from_charset}
        if not names:
            raise RarscopeError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
        return next(codec for name, codec in _ENCODINGS.items() if name in names)


def _rest_of_character(stream: IO[bytes], block: bytes) -> bytes:
    """What follows `block` up to two ASCII bytes, which end a character in each of the encodings."""
    rest = bytearray()
    pair = block[-2:]
    while not pair.isascii() and len(rest) < _BLOCK_BYTES:
        pair = stream.read(2)
        rest += pair
    return bytes(rest)


def locate(source: str | os.PathLike[str] | Upload) -> tuple[str, list[File]]:
    """The name to show for `source`, and its file, or its shards in order."""
    if isinstance(source, Upload):
        name, files = source.name, [File(source.name, bytes(source.data))]
    elif isinstance(source, str | os.PathLike):
        given = os.fspath(source)
        path = _download(given) if given.startswith("hf://") else Path(os.path.expanduser(given))
        name = given if given.startswith("hf://") else os.path.basename(os.path.abspath(path))
        if not given or not (path.exists() or shards_at(path)):
            raise RarscopeError(f"There is no file or folder '{given}'. Check the path.")
        if path.is_dir() or not path.exists():
            files = [File(shard.name, shard) for shard in _one_table(shards_at(path), name)]
        else:
            # A pipe can be read only once.
            files = [File(name, path if path.is_file() else _drain(path))]
    else:
        raise RarscopeError(f"Cannot read a {type(source).__name__}. Give a path, a DataFrame or an Upload.")
    limits.check_size(name, sum(file.size for file in files))
    return name, files


def _drain(pipe: Path) -> bytes:
    data = io.BytesIO()
    with pipe.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            data.write(block)
            limits.check_size(pipe.name, data.tell())
    return data.getvalue()


def shards_at(path: Path) -> list[Path]:
    """The Parquet files under a folder, or those that a name such as train-*.parquet matches."""
    folder, pattern = (path, "**/*") if path.is_dir() else (path.parent, re.sub(r"\*+", "*", path.name))
    return sorted(
        shard
        for shard in (folder.glob(pattern) if "*" in pattern else ())
        if shard.suffix == ".parquet"
        and shard.is_file()
        and not any(part.startswith((".", "_")) for part in shard.relative_to(folder).parts)
    )


def _one_table(found: list[Path], name: str) -> list[Path]:
    if not found:
        raise RarscopeError(f"The folder {name} holds no .parquet shards. Give the path of the file itself.")
    splits = {shard.with_name(_SHARD_NUMBER.sub("", shard.stem) + "*.parquet") for shard in found}
    if len(splits) > 1:
        patterns = sorted(os.path.relpath(split, os.path.commonpath(found)) for split in splits)
        raise RarscopeError(
            f"{name} holds several tables or splits ({', '.join(patterns[:6])}). "
            "Give the path of one, in quotes and with the * in it."
        )
    numbered = _SHARD_NUMBER.search(found[0].stem)
    if numbered and numbered[1] and int(numbered[1]) != len(found):
        raise RarscopeError(f"{name} holds {len(found)} of {int(numbered[1])} shards. Download it again.")
    return found


def _download(address: str) -> Path:
    """Fetch `hf://datasets/OWNER/NAME[@REVISION][/PATH]` into the hub's cache."""
    parts = re.fullmatch(r"hf://datasets/([^/@]+/[^/@]+)(?:@([^/]+))?(?:/(.*?))?/?", address)
    if parts is None:
        raise RarscopeError(f"'{address}' is not a dataset address. Write hf://datasets/OWNER/NAME[@REVISION][/PATH].")
    try:
        import huggingface_hub
    except ImportError:
        raise RarscopeError(
            f"Reading {address} needs the hub's library: run pip install '.[hub]' in a clone."
        ) from None
    repository, revision, inside = parts.groups()
    wanted = [inside, f"{inside}/*.parquet"] if inside else ["*.parquet"]
    try:
        folder = huggingface_hub.snapshot_download(
            repository, repo_type="dataset", revision=revision and unquote(revision), allow_patterns=wanted
        )
    except Exception as error:  # the hub's errors and its HTTP client's share no base class
        raise RarscopeError(
            f"Could not download {address}: {str(error).strip().partition(chr(10))[0]} "
            "Check the address and your hub login, or download it and give the folder."
        ) from error
    return Path(folder, inside or "")


def digest_of(files: list[File]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.stored() as stream:
            while block := stream.read(2**22):
                digest.update(block)
    return digest.hexdigest()
