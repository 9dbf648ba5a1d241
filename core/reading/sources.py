"""Where bytes come from: a path, an upload, a folder of shards or the Hugging Face hub."""

import gzip
import hashlib
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, cast

import pandas as pd

from rarscope.core.errors import RarscopeError
from rarscope.core.reading import limits


@dataclass(frozen=True)
class Upload:
    """A file held in memory, such as one dropped on the page."""

    name: str
    data: bytes = field(repr=False)


Source = str | os.PathLike[str] | pd.DataFrame | Upload
Progress = Callable[[float, str], None]

_BLOCK_BYTES = 2**18
_SHARD_NUMBER = re.compile(r"[-_.]?(\d+)(?:-of-(\d+).*)?$")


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

    @cached_property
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

        match = from_bytes(telling, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
        if match is None:
            raise RarscopeError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
        return "utf-8-sig" if match.encoding == "utf_8" else match.encoding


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
        if not given or not path.exists():
            raise RarscopeError(f"There is no file or folder '{given}'. Check the path.")
        if path.is_dir():
            files = [File(shard.name, shard) for shard in _shards(path, name)]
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


def _shards(folder: Path, name: str) -> list[Path]:
    found = sorted(
        path
        for path in folder.rglob("*.parquet")
        if path.is_file() and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    )
    if not found:
        raise RarscopeError(f"The folder {name} holds no .parquet shards. Give the path of the file itself.")
    splits = sorted({str(path.relative_to(folder).with_name(_SHARD_NUMBER.sub("", path.stem) + "*")) for path in found})
    if len(splits) > 1:
        raise RarscopeError(
            f"The folder {name} holds several tables or splits ({', '.join(splits[:6])}). "
            "Give one file, or a folder with the shards of one split."
        )
    numbered = _SHARD_NUMBER.search(found[0].stem)
    if numbered and numbered[2] and int(numbered[2]) != len(found):
        raise RarscopeError(f"The folder {name} holds {len(found)} of {int(numbered[2])} shards. Download it again.")
    return found


def _download(address: str) -> Path:
    """Fetch `hf://datasets/OWNER/NAME[@REVISION][/PATH]` into the hub's cache."""
    parts = re.fullmatch(r"hf://datasets/([^/@]+/[^/@]+)(?:@([^/]+))?(?:/(.*?))?/?", address)
    if parts is None:
        raise RarscopeError(f"'{address}' is not a dataset address. Write hf://datasets/OWNER/NAME[@REVISION][/PATH].")
    try:
        import huggingface_hub
    except ImportError:
        raise RarscopeError(f"Reading {address} needs the hub's library: pip install 'rarscope[hub]'.") from None
    repository, revision, inside = parts.groups()
    wanted = [inside, f"{inside}/*.parquet"] if inside else ["*.parquet"]
    try:
        folder = huggingface_hub.snapshot_download(
            repository, repo_type="dataset", revision=revision, allow_patterns=wanted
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
