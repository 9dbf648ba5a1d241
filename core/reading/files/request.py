"""What the caller said that bears on how a file is opened."""

from collections.abc import Collection
from dataclasses import dataclass

from rarscope.core.reading.files.sources import Progress


@dataclass(frozen=True)
class Request:
    wanted: Collection[str] = ()  # names that the header should hold
    as_text: Collection[str] = ()  # columns to keep as typed
    metric: str | None = None
    encoding: str | None = None
    among_others: bool = False  # the file is one of several, whose metrics may differ
    progress: Progress = lambda fraction, message: None
