"""Phrases that say what a claim rests on, shared by the verdicts."""

from rarscope.core.results.deltas import Distribution
from rarscope.core.text.wording import p_equals

CASCADE = "a cascade, which keeps the very answer that was scored"


def if_k(found: Distribution, opening: str) -> str:
    """Open a sentence whose claim rests on k, with that condition first if k was only inferred."""
    if found.assumed_k is None:
        return opening.capitalize()
    return f"If these are {found.assumed_k} samples a side, {opening}"


def luck_first(found: Distribution, so: str) -> str:
    """The sentence that leads a verdict when the noise-only test finds nothing, and otherwise nothing."""
    if found.noise_only is None or not found.looks_like_noise:
        return ""
    return f"The deltas look like noise alone ({p_equals(found.noise_only.p_value)}), so {so}. "
