"""A threshold as a reader sees it. One on the deltas is in points, like every other figure beside it."""

from rarscope.core.data.phrases import count
from rarscope.core.results.selection import Selection
from rarscope.core.text.wording import percent


def kept_by(selection: Selection) -> str:
    """The rule and its threshold, to follow the word "with"."""
    rule, threshold = selection._rule, selection.threshold
    if rule.name == "delta" and rule.labelled.k_range == (1, 1) and -1 < threshold <= 1:
        return "the teacher right and the student wrong" if threshold > 0 else "no loss from the teacher"
    return rule.in_words(threshold)


def kept_questions(selection: Selection) -> str:
    """A selection as captions and the methods paragraph name it."""
    return f"the {count(selection.n, 'question')} ({percent(selection.fraction)}) with {kept_by(selection)}"
