"""Which detector is best, in words."""

from rarscope.core.data.phrases import count, listed
from rarscope.core.results.deltas import distribution_of
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.leaderboard import FEWEST_ROWS_FOR_A_VERDICT, Leaderboard, Standing
from rarscope.core.text.qualifiers import FROM_THE_ANSWERS, about_origin, if_k, if_only_noise
from rarscope.core.text.wording import figure, in_a_sentence, points

_MOST_NAMED = 4


def detectors_verdict(board: Leaderboard) -> str:
    """Lead with the best detector that can score a new question. One that needs the gold answer is a reference."""
    if not board.standings:
        return "No detector is being scored. Choose one, or add a numeric column of scores to the file."
    fair = [entry for entry in board.standings if not entry.inflated]
    labelled = board.results[0]._rule.labelled
    if not fair:
        return _no_fair_detector([entry.name for entry in board.standings], labelled)
    if max(entry.detector.n for entry in fair) < FEWEST_ROWS_FOR_A_VERDICT:
        return f"No verdict: it takes at least {FEWEST_ROWS_FOR_A_VERDICT} scored rows to tell a detector from random."
    usable, overall = board.contenders(for_routing=True), board.contenders()
    if len(usable) > 1:
        found = [_contest(usable)]
    elif usable:
        found = [_lead(board, usable[0])]
    else:
        which = " that can score a new question" if overall else ""
        flipped = " in the direction given" if any(entry.backwards for entry in fair) else ""
        noise = if_only_noise(labelled, "there may be nothing to find") if not overall else ""
        found = [f"{noise}No detector{which} beats random{flipped}.", _if_declared(board)]
    if overall and overall[0].detector.needs_answer:
        gain = figure(board._rule(overall[0].name).evaluation(board.corrected).qini)
        opening = if_k(distribution_of(labelled), "for reference")
        found.append(f"{opening}, {_named(overall[0])} gains {gain} points, but needs the gold answer.")
    if any(entry.performance.basis is Basis.BIASED for entry in fair):
        found.append("All this is as measured, with the bias of the gate or selection left in.")
    return " ".join(filter(None, found))


def _no_fair_detector(names: list[str], labelled: LabelledRows) -> str:
    built_in = all(labelled.table.detectors[name].built_in for name in names)
    why = labelled.why_gate_stays or (
        "A score that depends on the graded answers looks good on those same answers by luck alone. Add a column of "
        "scores that were computed without them."
    )
    return f"No verdict: {'the built-in ' if built_in else ''}{some_of(names)} cannot be judged fairly. {why}"


def _named(entry: Standing) -> str:
    return f"{entry.name} (lower is better)" if entry.detector.lower else entry.name


def _lead(board: Leaderboard, best: Standing) -> str:
    rule, name = board._rule(best.name), _named(best)
    evaluation, deltas = rule.evaluation(board.corrected), distribution_of(rule.labelled)
    if deltas.assumed_k and not best.performance.basis.as_measured:
        name = if_k(deltas, name)
    where = " on held-out samples" if evaluation.basis is Basis.HELDOUT else ""
    chosen = f" It scores {figure(best.qini)} here, but the best of several is partly lucky." if rule.optimism else ""
    origin = about_origin(rule, evaluation, evaluation.qini)
    claim, whose = ("is the best detector", "The leader's") if len(board.standings) > 1 else ("beats random", "Its")
    gain = f"{whose} gain over random (QINI){where} is {in_a_sentence(evaluation.qini)}"
    return " ".join(filter(None, [f"{name} {claim}.", _rivals(board, best), gain])) + f".{chosen}{origin}"


def _contest(contenders: list[Standing]) -> str:
    gains = some_of([f"{figure(entry.qini)} for {_named(entry)}" for entry in contenders])
    unsettled = some_of([entry.name for entry in contenders if entry.qini.readings or entry.hinges_on_origin])
    return (
        f"Which detector is best depends on where {unsettled} came from. The gain over random (QINI), in points, is "
        f"{gains}. Say which were {FROM_THE_ANSWERS}."
    )


def _rivals(board: Leaderboard, best: Standing) -> str:
    if close := board.level_with(best, for_routing=True):
        return f"{some_of(close)} cannot be told from it."
    rivals = [entry for entry in board._field(for_routing=True) if entry is not best]
    gaps = [board.compare(best.name, entry.name).qini_difference for entry in rivals]
    if any(gap is None or gap.value <= 0 for gap in gaps):
        return "The detectors score different rows, though, and on common rows another is ahead."
    return "It is reliably ahead of every rival." if rivals else ""


def _if_declared(board: Leaderboard) -> str:
    waiting = [entry for entry in board.standings if entry.hinges_on_origin]
    if not waiting:
        return ""
    first, *others = waiting
    gain = f"{_named(first)} would gain {points(first.performance.qini.value)} points"
    more = f", and {count(len(others), 'other')} would beat random too" if others else ""
    return f"But if not {FROM_THE_ANSWERS}, {gain}{more}: say so if that holds."


def some_of(names: list[str]) -> str:
    """List a few names, and count the rest."""
    if len(names) <= _MOST_NAMED + 1:
        return listed(names)
    return listed([*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} others"])
