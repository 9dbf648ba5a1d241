"""Names that a user gives in full or as a pattern."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from rarscope.core.data.errors import RarscopeError


def matching(patterns: str | Iterable[str], names: Collection[str]) -> tuple[str, ...]:
    """Expand shell-style patterns among `names`, keeping each name once.

    A real name is never read as a pattern. One that matches nothing is kept, so that the caller can report it.

    >>> matching(["layer_*", "p[0]", "typo"], ["layer_0", "layer_1", "p[0]", "p0"])
    ('layer_0', 'layer_1', 'p[0]', 'typo')
    """
    given = [patterns] if isinstance(patterns, str) or not isinstance(patterns, Iterable) else list(patterns)
    found: list[str] = []
    for pattern in given:
        if not isinstance(pattern, str):
            raise RarscopeError(f"Detectors and columns are named by text, or a list of it; got {pattern!r}.")
        found += [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)] or [pattern]
    return tuple(dict.fromkeys(found))
