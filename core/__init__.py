"""Statistics, reading and simulation. Nothing here draws. The names below are the public API: see docs/python.md."""

from rarscope.core import notebook as _notebook  # noqa: F401  (It registers the results' views.)
from rarscope.core.analysis import Analysis, analyze
from rarscope.core.comparison import Comparison, compare
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.table import Table
from rarscope.core.export import save_detector
from rarscope.core.learn.routing import apply_detector
from rarscope.core.learn.saved import load_detector
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.reading import read_table
from rarscope.core.results.selection import Selection
from rarscope.core.simulation import simulate

__all__ = [
    "Analysis",
    "Comparison",
    "Estimate",
    "RarscopeError",
    "Selection",
    "Table",
    "analyze",
    "apply_detector",
    "compare",
    "load_detector",
    "read_table",
    "save_detector",
    "simulate",
]
