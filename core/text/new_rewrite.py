"""Is it the question, or this rewrite? What a selection delivers when its rows are rephrased afresh."""

from rarscope.core.results.selection import Selection
from rarscope.core.text.wording import in_a_sentence, points


def new_rewrite_verdict(selection: Selection) -> str | None:
    """The sentences that follow the verdict on the winner's curse, if any selected row had a new rewrite."""
    if selection.new_rewrite is None:
        return None
    some, delivered = f"{selection.n_new_rewrite:,} of them", points(selection.new_rewrite.value)
    if not selection.new_rewrite_speaks_for_all:
        return f"Only {some} had a new rewrite, which are too few or too unlike the rest to speak for all."
    found = f"With a new rewrite {'they' if selection.n_new_rewrite == selection.n else some} deliver {delivered}"
    luck = selection.rewrite_luck
    if luck is None or luck.low is None:
        return f"{found}."
    if not luck.above_zero:
        return f"{found}: no clear sign that the first rewrites were lucky."
    return f"{found}: the first rewrites were lucky, by {in_a_sentence(luck)}."
