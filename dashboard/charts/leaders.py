"""Many detectors in one chart: the leading few and the chosen one are named, and the rest are faint."""

from collections.abc import Callable, Iterable, Sequence

from rarscope.core.results.leaderboard import Standing
from rarscope.core.results.rules import Rule
from rarscope.dashboard.charts import style
from rarscope.dashboard.charts.series import Series

MOST_NAMED = 4
MOST_SHOWN = 20


def is_reference(entry: Standing) -> bool:
    """A score that needs the gold answer or the teacher cannot route a new question, so it is nobody's rival."""
    return entry.detector.needs_answer


def in_order(standings: Iterable[Standing], chosen: str | None = None) -> list[Standing]:
    """As many as a page shows, rivals before references. The chosen one is among them wherever it stands."""
    ordered = sorted(standings, key=is_reference)
    return [entry for place, entry in enumerate(ordered) if place < MOST_SHOWN or entry.name == chosen]


def drawn(standings: Sequence[Standing], chosen: str | None, draw: Callable[[Standing], Series]) -> list[Series]:
    """A series for each standing, the named ones last so that they lie on top."""
    named = {chosen, *(entry.name for entry in standings[:MOST_NAMED])}
    faint = [draw(entry).faint() for entry in standings if entry.name not in named]
    return faint + [draw(entry).labelled() for entry in standings if entry.name in named]


def stroke(rule: Rule, chosen: str | None) -> style.Style:
    return {"color": style.rule_colour(rule), "width": 3.4 if rule.name == chosen else 2}


def layout(standings: Sequence[Standing], *, dots: bool = False) -> style.Style:
    """The legend holds only the reference lines, and a corner explains the signs."""
    signs = {
        "↓ lower is better": any(entry.detector.lower for entry in standings),
        "○ reference only": dots and any(map(is_reference, standings)),
    }
    corner = {"x": 1, "y": 1, "xref": "paper", "yref": "paper", "yanchor": "bottom", "showarrow": False}
    key = "   ".join(filter(signs.get, signs))
    return {"legend": style.LEGEND_BELOW, "annotations": [{"text": key, **corner}] * bool(key), "hovermode": "closest"}


def note(lines: Sequence[Series]) -> str:
    return "Faint marks are further detectors." * any(each.role == "faint" for each in lines)
