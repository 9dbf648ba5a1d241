"""A view as a URL's query: its choices, and its files by digest. A name in a link is only ever shown, never opened."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import PurePath

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import Upload
from rarscope.core.reading.sources import digest_of, locate
from rarscope.dashboard.state.choices import PARSERS, Choices
from rarscope.dashboard.state.pipeline import File, Inputs, each_of
from rarscope.dashboard.state.view import LeftOut, View

Query = dict[str, list[str]]
_DIGITS = 12
_ROLES = tuple(field.name for field in fields(Inputs))
_PREFERENCE = "show_"  # This begins the key of a setting that only a page cares about.
_MOST_BYTES_KEPT = 200_000_000


@dataclass(frozen=True)
class WantedFile:
    role: str  # a field of `Inputs`
    digest: str
    name: str | None  # A link written by hand, or by the first release, has none.


@dataclass(frozen=True)
class Link:
    query: Query
    files: tuple[WantedFile, ...]  # With no main file among them, the link applies to whichever is open.
    choices: Choices
    preferences: dict[str, str]
    unread: tuple[LeftOut, ...]

    @classmethod
    def from_query(cls, query: Query) -> "Link":
        last = {name: values[-1] for name, values in query.items() if values}
        files = tuple(WantedFile(role, last[role], last.get(f"{role}_name")) for role in _ROLES if role in last)
        preferred = {key.removeprefix(_PREFERENCE): last[key] for key in last if key.startswith(_PREFERENCE)}
        parsed, unread = {}, []
        for name, values in query.items():
            setting = f"{name}={', '.join(values)}"
            if name in PARSERS:
                try:
                    parsed[name] = PARSERS[name](values)
                except (IndexError, ValueError):
                    unread.append(LeftOut(setting, "That is not a value of this setting."))
            elif name.removesuffix("_name") not in _ROLES and not name.startswith(_PREFERENCE):
                unread.append(LeftOut(setting, "There is no such setting."))
        return cls(query, files, Choices(**parsed), preferred, tuple(unread))


def files_of(view: View) -> list[WantedFile]:
    return [
        WantedFile("file" if read.role == "source" else read.role, read.digest[:_DIGITS], PurePath(read.name).name)
        for read in view.table.reading.files
    ]


def query_of(view: View, preferences: Mapping[str, str]) -> Query:
    query: Query = {}
    for file in files_of(view):
        query |= {file.role: [file.digest], f"{file.role}_name": [file.name or ""]}
    return query | view.choices.to_query() | {_PREFERENCE + name: [text] for name, text in preferences.items()}


def short_digest(file: File) -> str | None:
    """None for a file that cannot be found, which reading it will explain."""
    with suppress(RarscopeError, OSError):
        return digest_of(locate(file)[1])[:_DIGITS]
    return None


class RecentFiles:
    """The files that a session has had, by digest, so that Back can open them again. Their results are not kept."""

    def __init__(self) -> None:
        self._files: dict[str, File] = {}

    def get(self, digest: str) -> File | None:
        return self._files.get(digest)

    def add(self, files: Mapping[str, File]) -> None:
        """Older uploads are forgotten once they take too much memory together."""
        earlier = {digest: file for digest, file in self._files.items() if digest not in files}
        while sum(map(_bytes_held, earlier.values())) > _MOST_BYTES_KEPT:
            del earlier[next(digest for digest, file in earlier.items() if _bytes_held(file))]
        self._files = earlier | dict(files)

    def add_those_of(self, view: View) -> None:
        self.add({file.digest: getattr(view.inputs, file.role) for file in files_of(view)})


def _bytes_held(file: File) -> int:
    return sum(len(each.data) for each in each_of(file) if isinstance(each, Upload))
