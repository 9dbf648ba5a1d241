"""A threshold as a reader sees it. One on the deltas is in points, like every other figure beside it."""

from rarscope.core.results.selection import Selection


def kept_by(selection: Selection) -> str:
    return selection.rule.in_words(selection.threshold)
