"""Tables for the study's output."""

from collections.abc import Iterable, Sequence

import numpy as np


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join([f"**{title}**", "", *("| " + " | ".join(map(str, line)) + " |" for line in lines)])


def signed(value: float, decimals: int = 4) -> str:
    return "n/a" if np.isnan(value) else f"{round(value, decimals) + 0.0:+.{decimals}f}"


def percent(share: float, decimals: int = 1) -> str:
    return f"{100 * share:.{decimals}f}"


def judged(text: str, on_target: bool) -> str:
    return text if on_target else f"**{text} (miss)**"
