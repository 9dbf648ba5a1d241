"""Figures and tables for a paper or a notebook. `Paper` is the public API: see docs/paper.md."""

from rarscope.dashboard.paper.contents import Paper

__all__ = ["Paper"]
