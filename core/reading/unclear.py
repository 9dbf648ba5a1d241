"""The one error that a person can answer, so that a page may ask instead of failing."""

import shlex

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.reading import Reading

TEACHER_PLACEHOLDER = "TEACHER_RUN"


class Unclear(RarscopeError):
    """A file parses, but does not say how it is to be read.

    Attributes:
        problem: What is unclear, and the candidates.
        reading: Our best reading, for a form to start from.
        flags: The command-line arguments that would read it that way.
    """

    def __init__(self, problem: str, reading: Reading, flags: tuple[str, ...]) -> None:
        super().__init__(f"{problem} Our best reading: {shlex.join(flags)}" if flags else problem)
        self.problem, self.reading, self.flags = problem, reading, flags
