"""What rarscope says when it cannot go on, or goes on with a caution."""

from dataclasses import dataclass
from numbers import Integral, Real


class RarscopeError(ValueError):
    """Bad input or an impossible request. It is a `ValueError` whose plain-text message names the cause and the fix."""


@dataclass(frozen=True)
class Notice:
    """A caution that does not stop the analysis.

    Attributes:
        code: A name for its kind, which later releases keep.
        message: Plain text, which may quote the file and may be reworded.
    """

    code: str
    message: str


def require_numbers(**arguments: object) -> None:
    """Each must be a number, or None for one not given."""
    for name, value in arguments.items():
        if value is not None and not isinstance(value, Real):
            raise RarscopeError(f"{name} is {value!r}; give a number.")


def require_given_numbers(*, whole: bool = False, **arguments: object) -> None:
    """Each must be a number, or an integer if `whole`. None will not do."""
    for name, value in arguments.items():
        if not isinstance(value, Integral if whole else Real):
            raise RarscopeError(f"{name} is {value!r}; give {'an integer' if whole else 'a number'}.")
