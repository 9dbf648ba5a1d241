"""Remember how questions failed, so that the next run can tell a lasting failure from a passing one."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

# Request ids, times and token counts change from run to run. The HTTP status does not.
_CHANGING_WORD = re.compile(r"(?<!^HTTP )\b\w*\d\w*")


class FailureLog:
    """A hidden file beside the output with one digest a failure, kept until no question is left."""

    def __init__(self, output: Path) -> None:
        self._path = output.with_name(f".{output.name}.failures")

    def add(self, failures: Mapping[str, str]) -> set[str]:
        """Record each id's reason, and return the ids that had already failed for the same one."""
        known = set(self._path.read_bytes().split()) if self._path.exists() else set()
        digests = {row_id: _digest(row_id, reason) for row_id, reason in failures.items()}
        if digests:
            self._path.write_bytes(b"\n".join(sorted(known.union(digests.values()))))
        return {row_id for row_id, digest in digests.items() if digest in known}

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)


def _digest(row_id: str, reason: str) -> bytes:
    return hashlib.sha256(json.dumps([row_id, _CHANGING_WORD.sub("", reason)]).encode()).hexdigest().encode()
