"""A threshold as a reader sees it. One on the deltas is in points, like every other figure beside it."""

from rarscope.core.results.selection import Selection


def kept_by(selection: Selection) -> str:
    """The rule and its threshold, to follow the word "with"."""
    rule, threshold = selection._rule, selection.threshold
    if rule.name == "delta" and rule.labelled.k_range == (1, 1) and -1 < threshold <= 1:
        return "the teacher right and the student wrong" if threshold > 0 else "no loss from the teacher"
    return rule.in_words(threshold)
