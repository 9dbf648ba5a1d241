"""Series that differ only in colour get a second difference, which survives a black-and-white printer."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle

from rarscope.dashboard.charts.series import Series
from rarscope.dashboard.charts.style import GREY, PALETTE

_SHAPES = (
    *("circle", "square", "triangle-up", "diamond", "x"),
    *("triangle-down", "star", "cross", "hourglass", "bowtie"),
    *("triangle-left", "triangle-right", "pentagon", "hexagram", "star-diamond"),
    *("diamond-tall", "diamond-wide", "star-square", "triangle-ne", "triangle-sw"),
)
_SHAPES_ON_A_LINE = 6
_DARK_GREY = "#555555"
_LIGHT_BARS = 0.4


def for_greyscale(drawn: Sequence[Series]) -> list[Series]:
    """Lines with one dash, and dots of one shape, each get a shape of their own. Later bars are lighter."""
    drawn = [_darkened(each) for each in drawn]
    looks = [_look(each) for each in drawn]
    alike = Counter(filter(None, looks))
    taken = {look[1] for look in alike if look[0] == "dots" and alike[look] == 1}
    # The shape follows the colour, so that a detector has the same one in every figure.
    colours = [_colour(each) for each, look in zip(drawn, looks, strict=True) if look and alike[look] > 1]
    own = {colour: shape for colour, shape in zip(PALETTE, _SHAPES, strict=True) if colour in colours}
    own = {colour: shape for colour, shape in own.items() if shape not in taken}
    spare = cycle([shape for shape in _SHAPES if shape not in {*taken, *own.values()}] or _SHAPES)
    found, bars = [], 0
    for each, look in zip(drawn, looks, strict=True):
        if each.trace["type"] == "bar":
            each, bars = each.styled(opacity=_LIGHT_BARS) if bars else each, bars + 1
        elif look and alike[look] > 1:
            each = _with_shape(each, own.pop(_colour(each), "") or next(spare))
        found.append(each)
    return found


def _darkened(each: Series) -> Series:
    """The screen's grey must also show on a dark theme, and is faint on paper."""
    stroke = each.trace.get("line", {})
    return each.styled(line=stroke | {"color": _DARK_GREY}) if stroke.get("color") == GREY else each


def _look(each: Series) -> tuple[str, str] | None:
    """What is left of a line or dots without colour. None for other series, and for those that their row names."""
    trace = each.trace
    if trace["type"] != "scatter" or "fill" in trace or not trace.get("showlegend", True):
        return None
    if "lines" in trace["mode"]:
        return "line", trace["line"].get("dash", "solid")
    return "dots", trace["marker"].get("symbol", "circle").removesuffix("-open")


def _colour(each: Series) -> str:
    return each.trace["line" if "lines" in each.trace["mode"] else "marker"]["color"]


def _with_shape(each: Series, shape: str) -> Series:
    marker, mode = each.trace.get("marker", {}), each.trace["mode"]
    if mode == "lines":
        marker, mode = {"maxdisplayed": _SHAPES_ON_A_LINE}, "lines+markers"
    hollow = "-open" * marker.get("symbol", "").endswith("-open")
    size = max(marker.get("size", 0), 9)
    return each.styled(mode=mode, marker=marker | {"symbol": shape + hollow, "size": size, "color": _colour(each)})
