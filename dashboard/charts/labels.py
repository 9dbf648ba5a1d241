"""Names written beside their lines or dots, in place of a legend. Each goes to the nearest spot that is free.

Positions are shares of the plot's width and height, since a page's chart has no size until a browser draws it.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.dashboard.charts.series import Series
from rarscope.dashboard.charts.style import Style, literal

_LINE_HEIGHT = 0.065
_ASPECT = 1.4  # A plot is about this much wider than it is high.
_POINTS_A_LINE = 60
_COST_OF_COVERING = {"labelled": 1.2, "legend": 0.3, "faint": 0.02}
_CLEAR = 0.05  # A line this far from the others cannot be mistaken for them.


def extent(drawn: Sequence[Series], axis: str) -> list[float]:
    """The range of an axis that holds every series with its intervals, and a margin."""
    columns = [column for each in drawn for name, column in each.columns.items() if name.startswith(axis)]
    values = np.concatenate(columns, dtype=np.float64)
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.07 * (high - low) or 1.0
    return [float(low - margin), float(high + margin)]


def annotations(drawn: Sequence[Series], texts: Mapping[str, str], ranges: Floats, letters: float) -> list[Style]:
    """Plotly annotations for the labelled series.

    Args:
        drawn: All the chart's series.
        texts: The label of each name.
        ranges: The ends of the x axis, and of the y axis.
        letters: How many letters fit across the plot.
    """
    paths = {each: _path(each, ranges) for each in drawn if "y" in each.columns}
    ink = np.concatenate(list(paths.values()))
    weight = np.concatenate([np.full(len(path), _COST_OF_COVERING[each.role]) for each, path in paths.items()])
    found, taken = [], np.empty((0, 4))  # The centre and the half-size of each label so far.
    for each, path in paths.items():
        if each.role != "labelled":
            continue
        half = np.array([min((len(texts[each.name]) + 2) / letters, 1), _LINE_HEIGHT]) / 2
        spots = np.dstack(np.meshgrid(*np.linspace(half, 1 - half, 25).T)).reshape(-1, 2)
        # The pointer should end where the line stands apart from the others.
        others = np.concatenate(
            [[[9, 9]], *(paths[other] for other in paths if other is not each and other.role != "faint")]
        )
        reach = _gaps(spots, half, path) + 6 * np.maximum(_CLEAR - _gaps(path, 0, others).min(axis=1), 0)
        covered = (_gaps(spots, half, ink) < 0.008) @ weight
        overlaps = (np.abs(spots[:, None] - taken[:, :2]) < half + taken[:, 2:]).all(axis=2).sum(axis=1)
        best = np.argmin(reach.min(axis=1) + 0.08 * np.sqrt(covered) + 10 * overlaps)
        taken = np.vstack([taken, [*spots[best], *half]])
        found.append(_annotation(texts[each.name], each.colour, spots[best], path[reach[best].argmin()]))
    return found


def _path(each: Series, ranges: Floats) -> Floats:
    x, y = (np.asarray(each.columns[axis], dtype=np.float64) for axis in "xy")
    even = np.linspace(x[0], x[-1], _POINTS_A_LINE if len(x) > 1 else 1)
    return (np.column_stack([even, np.interp(even, x, y)]) - ranges[:, 0]) / np.ptp(ranges, axis=1)


def _gaps(centres: Floats, half: Floats | float, points: Floats) -> Floats:
    """The distance from each box to each point, in heights of the plot."""
    apart = np.maximum(np.abs(centres[:, None] - points) - half, 0)
    return np.hypot(_ASPECT * apart[..., 0], apart[..., 1])


def _annotation(text: str, colour: str, spot: Floats, target: Floats) -> Style:
    place = dict(zip(("ax", "ay", "x", "y"), np.round([*spot, *target], 4).tolist(), strict=True))
    units = {"xref": "x domain", "axref": "x domain", "yref": "y domain", "ayref": "y domain"}
    pointer = {"arrowhead": 0, "arrowwidth": 0.8, "arrowcolor": colour, "borderpad": 0}
    return {"text": literal(text), "font": {"color": colour, "size": 11}, **place, **units, **pointer}
