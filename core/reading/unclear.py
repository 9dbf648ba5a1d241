"""The one error that a person can answer, so that a page may ask instead of failing."""

import shlex
from collections.abc import Mapping

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.reading import Reading

TEACHER_PLACEHOLDER = "TEACHER_RUN"


class Unclear(RarscopeError):
    """A file parses, but does not say how it is to be read.

    Attributes:
        problem: What is unclear, and the candidates.
        reading: Our best reading, for a form to start from.
        flags: The command-line arguments that would read it that way. Empty if no column looks like a result.
        roles: Those of its roles that the file's names do not give. None switches a role off.
    """

    def __init__(
        self, problem: str, reading: Reading, flags: tuple[str, ...], roles: Mapping[str, str | None] | None = None
    ) -> None:
        unaided = "Say which is which (--column ROLE=NAME, or --pair STUDENT TEACHER for two columns)."
        advice = f"Our best reading: {shlex.join(flags)}" if flags else unaided
        super().__init__(f"{problem} {advice}")
        self.problem, self.reading, self.flags, self.roles = problem, reading, flags, roles or {}
