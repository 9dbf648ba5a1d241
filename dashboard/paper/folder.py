"""Write a paper's files into a folder, replacing only what rarscope itself wrote there and nobody has changed since."""

import os
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from rarscope.core.data.errors import RarscopeError
from rarscope.core.export import write_atomically
from rarscope.core.reading import Source
from rarscope.core.text.detectors import some_of
from rarscope.dashboard.paper.images import FORMATS

RECORD = ".rarscope-figures"  # A line for each file that was written, as `sha256sum` prints it.


def check_folder(folder: str | os.PathLike[str]) -> None:
    """A new folder that is named like a file, such as figures.pdf, was surely meant to be one."""
    path = Path(os.path.expanduser(folder))
    if not os.path.isdir(path) and (os.path.exists(path) or path.suffix[1:2].isalpha()):
        raise RarscopeError(f"{folder} names a file, but the figures go into a folder. Give a name such as figures.")


def write_files(files: Mapping[str, bytes], folder: str | os.PathLike[str], *, inputs: Sequence[Source]) -> None:
    """Figures and tables of an earlier run that this one does not have are removed, since they would be stale."""
    path = Path(os.path.expanduser(folder))
    try:
        path.mkdir(parents=True, exist_ok=True)
        _replace(files, path, inputs)
    except OSError as error:
        raise RarscopeError(f"Cannot write into {folder}: {error.strerror}. Choose another place.") from error


def _replace(files: Mapping[str, bytes], folder: Path, inputs: Sequence[Source]) -> None:
    record = folder / RECORD
    earlier = set(record.read_text(errors="replace").splitlines()) if record.exists() else set()
    new = {name: _line(name, data) for name, data in files.items()}
    named = {*new, *(line.partition("  ")[2] for line in earlier)}
    present = {path.name: _line(path.name, path.read_bytes()) for path in folder.iterdir() if path.name in named}
    ours = {name: line for name, line in present.items() if line in earlier or line == new.get(name)}
    if theirs := sorted(present.keys() & new.keys() - ours.keys()):
        raise RarscopeError(
            f"Nothing was written, since {folder} has files that rarscope did not write, or that were changed since: "
            f"{some_of(theirs)}. Move them, or choose another folder."
        )

    def still_holds(name: str) -> bool:
        """The same chart in another format does, if its numbers and its caption have not changed."""
        stem, _, suffix = name.rpartition(".")
        return suffix in FORMATS and {new.get(f"{stem}.csv"), new.get(f"{stem}.txt")} <= earlier

    for name in ours.keys() - new.keys():
        if not still_holds(name):
            (folder / name).unlink()
    # The record comes first and lists the old files too, so that an interrupted run can be repeated.
    write_atomically(record, "\n".join([*sorted({*ours.values(), *new.values()}), ""]).encode(), inputs=())
    for name, data in files.items():
        write_atomically(folder / name, data, inputs=inputs)


def _line(name: str, data: bytes) -> str:
    return f"{sha256(data).hexdigest()}  {name}"
