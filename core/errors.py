"""What rarscope says when it cannot go on, or goes on with a caution."""

from dataclasses import dataclass


class RarscopeError(ValueError):
    """Bad input or an impossible request. The message is plain text naming the cause and the fix."""


@dataclass(frozen=True)
class Notice:
    """A caution that does not stop the analysis. `code` is stable; `message` is plain text and may quote the file."""

    code: str
    message: str
