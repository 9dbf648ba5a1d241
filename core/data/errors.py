"""What rarscope says when it cannot go on, or goes on with a caution."""

from dataclasses import dataclass
from numbers import Real


class RarscopeError(ValueError):
    """Bad input or an impossible request. It is a `ValueError` whose plain-text message names the cause and the fix."""


@dataclass(frozen=True)
class Notice:
    """A caution that does not stop the analysis. `code` is stable; `message` is plain text and may quote the file."""

    code: str
    message: str


def require_numbers(**arguments: object) -> None:
    """Each must be a number, or None for one not given."""
    for name, value in arguments.items():
        if value is not None and not isinstance(value, Real):
            raise RarscopeError(f"{name} is {value!r}; give a number.")
