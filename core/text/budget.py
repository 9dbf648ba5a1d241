"""What a budget of generations would buy, in sentences and as JSON."""

from dataclasses import asdict
from typing import Any

from rarscope.core.data.phrases import count
from rarscope.core.results.budget_plan import Budget
from rarscope.core.text.wording import points


def large(n: int) -> str:
    """A large count, to three figures.

    >>> large(1_642_493), large(672_431), large(712_000_000), large(999_999), large(940)
    ('1.64 million', '672,000', '712 million', '1 million', '940')
    """
    rounded = float(f"{n:.3g}")
    if rounded < 1e6:
        return f"{rounded:,.0f}"
    return f"{rounded / 1e6:g} million" if rounded < 1e9 else f"{rounded / 1e9:,g} billion"


def budget_verdict(budget: Budget) -> str:
    own, plan = budget.own, budget.staged
    if budget.looks_like_noise:
        return (
            "The deltas look like noise alone, so no budget will help: this file shows no winners to find. Only a "
            "larger pilot could show some."
        )
    if own is None or plan is None:
        return (
            f"No budget will help: even with every sample that we plan for, the best {budget.keep:,} of "
            f"{count(budget.questions, 'question')} would gain less than half a point."
        )
    kept = f"That is the true gain of the best {budget.keep:,} of {count(budget.questions, 'question')}"
    kept += "." if budget.margin is None else f", give or take {100 * budget.margin:.1f}."
    if budget.saves:
        return (
            f"Staged sampling would deliver the same {points(own.delivers, signed=False)} points with "
            f"{plan.generations / own.generations:.0%} of the generations. {kept}"
        )
    return (
        f"With {large(plan.generations)} generations, staged sampling would deliver {points(plan.delivers)} points, "
        f"and a flat k {points(budget.flat)}. {kept}"
    )


def budget_summary(budget: Budget) -> dict[str, Any]:
    """What `rarscope budget --json` prints."""
    found = asdict(budget)
    return found | {
        "designs": list(found["designs"]),
        "command": budget.command,
        "verdict": budget_verdict(budget),
    }
