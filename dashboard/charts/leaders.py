"""Many detectors in one chart: the leading few and the chosen one are named, and the rest are faint."""

from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse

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
    """A series for each standing, the named ones last so that they lie on top. References stay faint."""
    rivals = list(filterfalse(is_reference, standings)) or standings
    named = {chosen, *(entry.name for entry in rivals[:MOST_NAMED])}
    faint = [draw(entry).faint() for entry in standings if entry.name not in named]
    return faint + [draw(entry).labelled() for entry in standings if entry.name in named]


def line_name(rule: Rule, *, corrected: bool) -> str:
    """A score whose gain depends on its origin is drawn as if independent, and its star says so."""
    name = style.detector_label(rule, inflated=rule.inflated(corrected=corrected))
    return f"{name} *" if rule.evaluation(corrected).qini.readings else name


def stroke(rule: Rule, chosen: str | None) -> style.Style:
    return {"color": style.rule_colour(rule), "width": 3.4 if rule.name == chosen else 2}


def layout(standings: Sequence[Standing], *, dots: bool = False, starred: bool = True) -> style.Style:
    """The legend holds only the reference lines, and a corner explains the signs."""
    signs = {
        "↓ lower is better": any(entry.detector.lower for entry in standings),
        "○ reference only": dots and any(map(is_reference, standings)),
        "* if not from the graded answers": starred and any(entry.qini.readings for entry in standings),
    }
    corner = {"x": 1, "y": 1, "xref": "paper", "yref": "paper", "xanchor": "right", "yanchor": "bottom"}
    key = "   ".join(filter(signs.get, signs))
    notes = [{"text": key, "showarrow": False, "font": {"size": 11}, **corner}] if key else []
    return {"legend": style.LEGEND_BELOW, "annotations": notes, "hovermode": "closest"}


def note(lines: Sequence[Series]) -> str:
    return "Faint marks are further detectors." if any(each.role == "faint" for each in lines) else ""
