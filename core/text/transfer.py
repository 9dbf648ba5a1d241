"""Whether a detector and its threshold hold across slices, in plain sentences."""

from collections.abc import Sequence

from rarscope.core.results.transfer import AcrossSlices, Crossing, Goal, SliceTable, worst_shortfall
from rarscope.core.text.detectors import some_of
from rarscope.core.text.qualifiers import wrong_end
from rarscope.core.text.wording import figure


def goal_in_words(goal: Goal) -> str:
    """It follows the words "a threshold"."""
    spend = f"{goal.amount:g} a question" if goal.cost_column else f"{100 * goal.amount:g}% of the calls"
    return {
        "threshold": f"of {goal.amount:.12g}".replace("-", "−"),
        "fraction": f"set to send {100 * goal.amount:g}% of the questions to the teacher",
        "recover": f"set to recover at least {100 * goal.amount:g}% of the gain",
        "spend": f"set to spend at most {spend}",
    }[goal.way]


def threshold_verdict(table: SliceTable, by: str, lower: bool, goal: Goal, found: Sequence[Crossing]) -> str:
    verdict = _carries(table.slices.column, by, lower, goal, found)
    if not table.detectors[by].within.above_zero:
        # A threshold on noise carries over perfectly, so a bare yes would read as praise.
        verdict = f"{by} is not shown to beat random within the slices. Does its threshold carry over? {verdict}"
    if table.detectors[by].lower == lower:
        return verdict
    return f"{verdict} {wrong_end(by)}"


def _carries(column: str, by: str, lower: bool, goal: Goal, found: Sequence[Crossing]) -> str:
    if pair := worst_shortfall(found):
        home, away = pair
        # A learned detector is another model for each slice that judges it, and so has other thresholds too.
        rule = "one threshold" if home.threshold == away.threshold else f"a rule set on {home.judged_on}"
        cut = f"{away.threshold:.4g}".replace("-", "−", away.threshold < 0)
        return (
            f"No: {rule} that recovers {home.recovered:.0%} of the teacher's gain on {home.judged_on} recovers "
            f"{away.recovered:.0%} on {away.judged_on}. There, {by} {'≤' if lower else '≥'} {cut} sends "
            f"{away.fraction:.0%} of the questions to the teacher, against {home.fraction:.0%} on {home.judged_on}."
        )
    shares = [each.recovered.values for each in found if each.recovered and each.chosen_on != each.judged_on]
    if not shares:
        return (
            f"This file cannot tell: too few slices of {column} have a clear gain, and a threshold that recovers some."
        )
    return (
        f"As far as this file can tell, yes. A threshold on {by} {goal_in_words(goal)} recovers "
        f"{min(map(min, shares)):z.0%} to {max(map(max, shares)):z.0%} of the teacher's gain in "
        f"slices of {column} that did not choose it, and none falls short by more than its noise."
    )


def detectors_verdict(table: SliceTable) -> str:
    differs = "No detector's gain differs between the slices by more than its noise."
    if table.differing:
        differs = f"Gains differ between the slices by more than their noise for {some_of(table.differing)}."
    between = [_between(each) for each in table.detectors.values() if each.mostly_between]
    return " ".join([_leader(table), differs, *between[:2]])


def _leader(table: SliceTable) -> str:
    if (leader := table.leader) is None:
        return f"No detector is shown to beat random within the slices of {table.slices.column}."
    gain, overtaken = f"with a gain over random of {figure(leader.within)} points on average", table.overtaken(leader)
    if sure := [f"{name} on {label}" for label, (name, reliably) in overtaken.items() if reliably]:
        return f"No detector leads everywhere. {leader.name} leads overall, {gain}, but is behind {some_of(sure)}."
    slices = f"{len(leader.slices)} slices of {table.slices.column}, {gain}"
    if not overtaken:
        return f"{leader.name} leads in all {slices}."
    return (
        f"{leader.name} leads in {len(leader.slices) - len(overtaken)} of the {slices}, and is reliably behind in none."
    )


def _between(each: AcrossSlices) -> str:
    return (
        f"The pooled gain of {each.name}, {figure(each.pooled.performance.qini)} points, comes mostly from telling "
        f"the slices apart: inside them it is {figure(each.pooled_inside)}."
    )
