"""The replies to questions whose rows are not saved yet, so that a kill loses only the requests in flight."""

import hashlib
import json
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rarscope.core.annotate.replies import Sample


class KeptReplies:
    """One question's replies by request, in a file that only grows."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._samples: dict[str, list[Sample]] = {}
        with suppress(FileNotFoundError):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError):  # A kill may have torn the line.
                    request, samples = json.loads(line)
                    self._samples[request] = [Sample(**fields) for fields in samples]

    def get(self, body: dict[str, Any]) -> list[Sample] | None:
        return self._samples.get(_digest(body))

    def add(self, body: dict[str, Any], samples: list[Sample]) -> None:
        with self._path.open("a") as file:
            file.write("\n" + json.dumps([_digest(body), list(map(asdict, samples))]))


class Unfinished:
    """A hidden folder beside the output. It exists from the start of a run until nothing in it is needed."""

    def __init__(self, output: Path) -> None:
        self.folder = output.with_name(f".{output.name}.unfinished")

    def replies_to(self, row_id: str) -> KeptReplies:
        return KeptReplies(self.folder / _digest(row_id))

    def forget(self, row_id: str) -> None:
        (self.folder / _digest(row_id)).unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
