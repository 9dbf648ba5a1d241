"""Writing a file whole, or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path


def write_whole(path: str | os.PathLike[str], chunks: Iterable[bytes]) -> None:
    """Replace the file with these bytes in one step, so that a kill leaves either the old file or the new.

    A link is followed, and an existing file keeps its permissions. Raises OSError if it cannot be written.
    """
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".rarscope-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
