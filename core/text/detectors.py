"""Which detector is best, in words, and what that answer assumes about where the scores came from."""

from rarscope.core.data.phrases import listed
from rarscope.core.results.deltas import distribution_of
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.leaderboard import FEWEST_ROWS_FOR_A_VERDICT, Leaderboard, Standing
from rarscope.core.results.readings import TwoReadings
from rarscope.core.text.provisos import CASCADE, luck_first
from rarscope.core.text.wording import in_a_sentence, points

_MOST_NAMED = 4


def detectors_verdict(board: Leaderboard) -> str:
    if not board.standings:
        return "No detector is being scored. Choose one, or add a numeric column of scores to the file."
    fair = [entry for entry in board.standings if not entry.inflated]
    if not fair:
        return "No verdict: every detector here may share the samples' noise, which inflates its figures."
    if max(entry.detector.n for entry in fair) < FEWEST_ROWS_FOR_A_VERDICT:
        return f"No verdict: it takes at least {FEWEST_ROWS_FOR_A_VERDICT} scored rows to tell a detector from random."
    biased = any(entry.performance.basis is Basis.BIASED for entry in fair)
    opening = "As measured, with the bias of the gate or selection left in: " if biased else ""
    best = board.best
    if best is None:
        others = "" if len(fair) == len(board.standings) else " that can be scored fairly"
        flipped = " in its current direction" if any(entry.backwards for entry in fair) else ""
        found = [f"{opening}{'no' if opening else 'No'} detector{others} beats random{flipped}."]
    else:
        found = [_lead(best, opening, alone=len(fair) == 1), _rivals(board, best, fair), _assumption(best)]
        found.append(_for_routing(board, best))
    return " ".join(filter(None, (*found, _if_declared(board))))


def _lead(best: Standing, opening: str, *, alone: bool) -> str:
    rule, performance = best.detector.rule, best.performance
    deltas = distribution_of(rule.labelled)
    if best.detector.origin == "unknown":
        opening = luck_first(deltas, "there may be nothing to find") + opening
    if deltas.assumed_k and not performance.basis.as_measured:
        opening += f"If these are {deltas.assumed_k} samples a side, "
    share = (
        "" if performance.oracle_share is None else f", {performance.oracle_share.value:.0%} of the hindsight oracle's"
    )
    how = "" if performance.basis.as_measured else "corrected "
    gain = f"{how}gain over random (QINI) {in_a_sentence(performance.qini)}{share}"
    shared = rule.evaluation(True)
    if best.if_shared is not None and isinstance(shared, TwoReadings) and shared.leads_with_shared:
        gain += f", or {points(best.if_shared.value)} if it shares the student's luck"
    return f"{opening}{best.name} {'beats random' if alone else 'is the best detector'}: {gain}."


def _rivals(board: Leaderboard, best: Standing, fair: list[Standing]) -> str:
    if close := board.level_with_best:
        return f"{some_of(close)} cannot be told from it."
    if len(fair) == 1:
        return ""
    gaps = (board.compare(best.name, entry.name).qini_difference for entry in fair if entry is not best)
    beats_each = all(gap is not None and gap.value > 0 for gap in gaps)
    if not beats_each or any(entry.sure_qini > best.sure_qini for entry in fair):
        return "The detectors score different rows, though, and on common rows another is ahead."
    return f"It is reliably ahead of every other{'' if len(fair) == len(board.standings) else ' fair one'}."


def _assumption(best: Standing) -> str:
    rule = best.detector.rule
    if best.detector.origin_declared and best.detector.origin == "independent":
        return "This assumes that it is independent of the graded samples, as you declared."
    if best.performance.basis is Basis.IF_SHARED:
        return "This assumes that it does not blend the student's luck with how easy a question is."
    if not rule.is_undeclared:
        return "This assumes that it has not seen the held-out samples." * (best.detector.origin == "unknown")
    if best.if_shared is not None:
        return (
            "This holds even if it comes from the student's samples, but not if it saw the teacher's or these deltas."
        )
    otherwise = (
        f"; if it comes from the student's answer, that holds only for {CASCADE}"
        if rule.labelled.k_range == (1, 1)
        else ""
    )
    return f"This assumes that it is independent of the graded samples{otherwise}."


def _for_routing(board: Leaderboard, best: Standing) -> str:
    if not best.detector.needs_answer:
        return ""
    usable = board.best_for_routing
    instead = "of those that can, none beats random" if usable is None else f"the best that can is {usable.name}"
    return f"It needs the gold answer, so it cannot route a new question; {instead}."


def _if_declared(board: Leaderboard) -> str:
    """Say when declaring a score independent would change the verdict."""
    best = board.best
    waiting = [entry.name for entry in board.standings if entry.hinges_on_origin]
    if waiting:
        it = "it is" if len(waiting) == 1 else "they are"
        return f"{some_of(waiting)} would beat random if {it} independent of the student's samples: if so, declare it."
    ahead = [
        entry.name
        for entry in board.standings
        if best
        and entry.if_shared
        and entry.beats_random
        and entry.performance.qini.value > best.performance.qini.value
    ]
    return f"{some_of(ahead)} would be ahead if declared independent of the student's samples." if ahead else ""


def some_of(names: list[str]) -> str:
    """List a few names, and count the rest."""
    if len(names) <= _MOST_NAMED + 1:
        return listed(names)
    return listed([*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} others"])


def origin_in_words(result: DetectorResult) -> str:
    """Say how a detector's origin is known, and what follows from it. Of the usual, undeclared score, say nothing."""
    noise, basis = result.noise, result.rule.evaluation(True).basis
    if noise.settled_by is None and basis is Basis.TWO_READINGS:
        return ""
    how = {
        "user": "You declared it.",
        "construction": "rarscope computed it.",
        "name": "Preset from its name.",
        "values": "Its values show it.",
        None: "Not declared.",
    }[noise.settled_by]
    if result.rule.inflated(corrected=True):
        return f"{how} It cannot be judged fairly on these samples."
    if basis is Basis.TWO_READINGS:
        return f"{how} It must beat random under both readings."
    if result.rule.must_be_declared:
        return f"{how} On these samples it gets no verdict until it is."
    if result.rule.is_undeclared:
        return f"{how} It is taken as independent."
    return how if result.rule.is_independent else f"{how} It is judged on a left-out sample."
