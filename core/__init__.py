"""Statistics, reading and simulation. Nothing here draws. The names below are the public API: see docs/python.md."""

from rarscope.core.analysis import Analysis, analyze
from rarscope.core.errors import RarscopeError
from rarscope.core.estimate import Estimate
from rarscope.core.reading import read_table
from rarscope.core.selection import Selection
from rarscope.core.simulation import simulate
from rarscope.core.table import Table

__all__ = ["Analysis", "Estimate", "RarscopeError", "Selection", "Table", "analyze", "read_table", "simulate"]
