"""Each analysis's answer, in a plain sentence or two. Names from the file appear in them unescaped."""

from rarscope.core.data.phrases import count, listed
from rarscope.core.metrics.best_threshold import BestThreshold
from rarscope.core.metrics.plan import Plan
from rarscope.core.results.deltas import Distribution, distribution_of
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.leaderboard import FEWEST_ROWS_FOR_A_VERDICT, Leaderboard
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.core.text.wording import in_a_sentence, p_equals, percent, points


def deltas_verdict(found: Distribution, *, corrected: bool) -> str:
    mean, basis = found.shown_mean(corrected=corrected)
    how = ", once the gate's bias is removed" if basis is Basis.CORRECTED else ""
    effect = "helps" if mean.above_zero else "hurts" if mean.below_zero else None
    trusted = basis is not Basis.BIASED
    some = f"{count(found.n, 're-measured row')} alone" if found.n < found.labelled else ""
    if effect and trusted:
        average = f"{f'On the {some}' if some else 'On average'} the teacher {effect}: {in_a_sentence(mean)}{how}."
    else:
        average = (
            f"The mean delta{some and f' of the {some}'}{'' if trusted else ', as measured,'} is "
            f"{in_a_sentence(mean)}{how}."
        )
    noise = found.noise_only
    if noise is None or noise.p_value is None:
        return average
    if not noise.finds_nothing:
        return f"{average} The deltas spread wider than noise alone can explain ({p_equals(noise.p_value)})."
    if effect and trusted:
        return f"The deltas spread no wider than noise alone ({p_equals(noise.p_value)}). {average}"
    return (
        f"No sign that any question is affected: the deltas look like noise alone ({p_equals(noise.p_value)}). "
        f"{average}"
    )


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
        return f"{opening}{'no' if opening else 'No'} detector{others} beats random{flipped}."
    share = best.performance.oracle_share
    worth = "" if share is None else f", {share.value:.0%} of the hindsight oracle's"
    lead = f"{opening}{best.name} {'beats random' if len(fair) == 1 else 'is the best detector'}"
    how = "corrected " if best.performance.basis is Basis.CORRECTED else ""
    verdict = f"{lead}: {how}gain over random (QINI) {in_a_sentence(best.performance.qini)}{worth}."
    if close := board.level_with_best:
        return f"{verdict} {listed(close)} cannot be told from it."
    ahead = any(entry.performance.qini.value > best.performance.qini.value for entry in fair)
    beaten = all(
        pair.qini_difference is not None and (pair.qini_difference.value > 0) == (pair.a == best.name)
        for pair in board.comparisons
        if best.name in (pair.a, pair.b) and {pair.a, pair.b} <= {entry.name for entry in fair}
    )
    if len(fair) == 1:
        return verdict
    if ahead or not beaten:
        return f"{verdict} The detectors score different rows, though, and on common rows another is ahead."
    return f"{verdict} It is reliably ahead of every other{'' if len(fair) == len(board.standings) else ' fair one'}."


def nothing_selected(selection: Selection) -> str:
    rule = selection.rule
    if rule.is_test and not rule.groups_at(1.0):
        return f"No row has {selection.description}, nor would at any level: k is too small. Select by another rule."
    return (
        f"No row has {selection.description}. Loosen the threshold: {rule.describe(rule.threshold_for(1))} keeps the "
        "first."
    )


def _luck_first(selection: Selection) -> str:
    noise = distribution_of(selection.rule.labelled).noise_only
    if noise is None or not noise.finds_nothing:
        return ""
    so = "there may be nothing to find" if selection.rule.is_detector else "the winners may be pure luck"
    return f"The deltas look like noise alone ({p_equals(noise.p_value)}), so {so}. "


def payoff_verdict(selection: Selection, *, corrected: bool) -> str:
    evaluation = selection.rule.evaluation(corrected)
    payoff = evaluation.payoff(selection.groups, selection.cost)
    if not selection.n or payoff is None:
        return nothing_selected(selection)
    verb, how = {
        Basis.BIASED: ("measures", ", before any correction"),
        Basis.PREDICTED: ("is predicted to pay", ""),
        Basis.CORRECTED: ("pays", ", corrected"),
        Basis.UNBIASED: ("pays", ""),
    }[evaluation.basis]
    return (
        f"{_luck_first(selection)}Using the teacher on the {count(selection.n)} ({percent(selection.fraction)}) "
        f"with {selection.description} {verb} {points(payoff.value)} accuracy points per question"
        f"{' after cost' if selection.cost else ''}{how}."
    )


def best_threshold_verdict(best: BestThreshold, rule: Rule, *, corrected: bool) -> str:
    if best.threshold is None or best.in_sample is None:
        return "No threshold pays on this file: never using the teacher is best."
    found = (
        f"The best threshold is {rule.describe(best.threshold)} ({percent(best.fraction)} of rows), worth "
        f"{points(best.in_sample.value)} points here"
    )
    if rule.evaluation(corrected).basis is Basis.BIASED:
        return f"{found}, as measured. That may be inflated by a bias that cross-validation does not remove."
    if best.cross_validated is None or best.over_always is None:
        return f"{found}; there are too few rows to cross-validate it."
    over_never, over_always = best.cross_validated.above_zero, best.over_always.above_zero
    outcome = {
        (True, True): "That beats both never and always using the teacher.",
        (True, False): "That beats never using the teacher, but is not reliably better than always using it.",
        (False, True): "That beats always using the teacher, but is not reliably better than never using it.",
        (False, False): "That is not reliably better than never or always using the teacher.",
    }[over_never, over_always]
    return f"{found} and {points(best.cross_validated.value)} on rows that did not choose it. {outcome}"


def curse_verdict(selection: Selection) -> str:
    if selection.measured is None:
        return nothing_selected(selection)
    rows = f"The {count(selection.n)} with {selection.description} measured {points(selection.measured.value)} points"
    opening = _luck_first(selection)
    heldout, curse = selection.heldout, selection.curse
    if heldout is not None and curse is not None and selection.heldout_speaks_for_all:
        who = "they deliver" if selection.n_remeasured == selection.n else f"{selection.n_remeasured:,} of them deliver"
        gap = f": a winner's curse of {points(curse.value, signed=False)} points" if curse.above_zero else ""
        gap = gap or ("" if curse.low is None else ": no clear curse")
        return f"{opening}{rows}. On held-out samples {who} {points(heldout.value)}{gap}."
    if opening or selection.predicted_value is None:
        return f"{opening}{rows}; only fresh samples on both sides can say what they will deliver."
    return f"{rows}. Expect about {points(selection.predicted_value)} when you measure them again."


def plan_verdict(plan: Plan, *, for_power: bool = False) -> str:
    if plan.k is None and for_power:
        return "No number of samples gives that power: the predicted mean is too close to zero for so few rows."
    if plan.k is None or plan.generations is None:
        return (
            f"No number of samples reaches ±{points(plan.goal_margin, signed=False)} points: these {count(plan.n)} "
            f"truly differ enough to leave ±{points(plan.smallest_margin, signed=False)}. Select more rows, or ask for "
            "less."
        )
    return (
        f"Draw {count(plan.k, 'fresh sample')} a side for each of the {count(plan.n)}: "
        f"{count(plan.generations, 'generation')}, for a 95% interval of about ±{points(plan.margin, signed=False)} "
        "points."
    )
