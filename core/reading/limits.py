"""Sizes past which a file is refused. Each is far above real use."""

from rarscope.core.data.errors import RarscopeError

MAX_BYTES = 8 * 2**30  # on disk, and again once unpacked
MAX_ROWS = 50_000_000
MAX_COLUMNS = 2_000
MAX_CONDITIONS = 100
MAX_SAMPLES = 20_000  # a question and side


def check_size(name: str, size: int, *, unpacked: bool = False) -> None:
    if size > MAX_BYTES:
        raise RarscopeError(
            f"{name} {'unpacks to' if unpacked else 'is'} more than the limit of {MAX_BYTES / 2**30:g} GiB. "
            "Leave out the long text columns, or split it."
        )


def check_shape(name: str, *, rows: int = 0, columns: int = 0) -> None:
    if rows > MAX_ROWS:
        raise RarscopeError(f"{name} has more than the limit of {MAX_ROWS:,} rows. Split it.")
    if columns > MAX_COLUMNS:
        raise RarscopeError(f"{name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Keep the ones you need.")
