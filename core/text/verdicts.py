"""Each analysis's answer, in a plain sentence or two. Names from the file appear in them unescaped."""

from rarscope.core.data.phrases import count
from rarscope.core.metrics.plan import Plan
from rarscope.core.results.deltas import Distribution, distribution_of
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.core.text.qualifiers import about_origin, if_k, if_only_noise, rounds_behind, sides, wrong_end
from rarscope.core.text.thresholds import kept_by
from rarscope.core.text.wording import figure, in_a_sentence, interval, p_equals, percent, points

_CLEAR_DROP = 0.1  # This is a share of the measured mean.


def deltas_verdict(found: Distribution, *, corrected: bool, teacher: str = "the teacher") -> str:
    mean, basis = found._shown_mean(corrected=corrected)
    how = ", once the gate's bias is removed" if basis is Basis.CORRECTED else ""
    how += f", with questions grouped by {found.cluster}" if found.cluster else ""
    effect = "helps" if mean.above_zero else "hurts" if mean.below_zero else None
    trusted = basis is not Basis.BIASED
    some = f"{count(found.n, 're-measured row')} alone" if found.n < found.labelled else ""
    if effect and trusted:
        where = f"on the {some}" if some else "on average"
        opening = if_k(found, where) if basis is Basis.CORRECTED else where.capitalize()
        average = f"{opening} {teacher} {effect}: {in_a_sentence(mean)}{how}."
    else:
        plainly = "There is no clear effect on average" if trusted else "Luck may be in this figure"
        average = (
            f"{plainly}. The mean delta{some and f' of the {some}'}{'' if trusted else ', as measured,'} is "
            f"{in_a_sentence(mean)}{how}."
        )
    noise = found.noise_only
    if noise is None or noise.p_value is None:
        return average
    if not noise.finds_nothing:
        spread = f"deltas spread wider than noise alone can explain ({p_equals(noise.p_value)})"
        return f"{average} {if_k(found, 'the')} {spread}."
    if effect and trusted:
        return f"{average} The deltas spread no wider than noise alone ({p_equals(noise.p_value)})."
    return (
        f"No sign that any question is affected: the deltas look like noise alone ({p_equals(noise.p_value)}). "
        f"{average}"
    )


def nothing_selected(selection: Selection) -> str:
    rule = selection._rule
    if rule.is_test and not rule.groups_at(1.0):
        return f"No row has {kept_by(selection)}, nor would at any level: k is too small. Select by another rule."
    return (
        f"No row has {kept_by(selection)}. Loosen the threshold: {rule.in_words(rule.threshold_for(1))} keeps the "
        "first."
    )


def opening_doubts(selection: Selection) -> str:
    """What leads every verdict on a selection: that it keeps the wrong end of a score, or that all may be noise."""
    so = "there may be nothing to find" if selection._rule.is_detector else "the winners may be pure luck"
    return (f"{wrong_end(selection.by)} " if selection._backwards else "") + if_only_noise(selection._rule.labelled, so)


def saves_calls(selection: Selection, *, corrected: bool) -> bool:
    """Whether its point is the calls that it saves: it is by a detector, calls are free, and always calling gains."""
    rule = selection._rule
    can_route = rule.is_detector and not rule.labelled.table.detectors[rule.name].needs_answer
    return can_route and not selection.cost and bool(selection.recovered(corrected=corrected))


def target_verdict(selection: Selection, target: float | None, *, corrected: bool) -> str:
    """The sentence that follows a verdict on the selection that `recover=target` made. Without a target, nothing."""
    if target is None:
        return ""
    return (
        f" The selection should keep {_kept_gain(selection, corrected)} of the gain, enough to keep "
        f"{percent(target)} of it on new questions nine times in ten."
    )


def _kept_gain(selection: Selection, corrected: bool) -> str:
    return " to ".join(f"{share:z.0%}".replace("-", "−") for share in selection.recovered(corrected=corrected))


def payoff_verdict(selection: Selection, *, corrected: bool, target: float | None = None) -> str:
    rule, groups, cost = selection._rule, selection._groups, selection.cost
    evaluation = rule.evaluation(corrected)
    payoff = evaluation.payoff(groups, cost)
    if not selection.n or payoff is None:
        return nothing_selected(selection)
    verb, how = {
        Basis.BIASED: ("measures", ", before any correction"),
        Basis.PREDICTED: ("is predicted to pay", ""),
        Basis.CORRECTED: ("pays", ", corrected"),
        Basis.HELDOUT: ("pays", ", on held-out samples"),
    }.get(evaluation.basis, ("pays", ""))
    per, share = "question", selection.share_of_file
    if share != 1:
        everyone = len(rule.labelled.table)
        over_all = (
            "" if share is None or payoff.readings else f" ({points(payoff.value * share)} over all {everyone:,})"
        )
        per = f"{'scored' if rule.unscored else 'labelled'} question{over_all}"
    using = "Using" if evaluation.basis.as_measured else if_k(distribution_of(rule.labelled), "using")
    opening, (_, teacher) = opening_doubts(selection) + using, sides(rule.labelled.table)
    rows = f"the {count(selection.n)} ({percent(selection.fraction)})"
    pays = f"{verb} {figure(payoff)} accuracy points per {per}{' after cost' if cost else ''}{how}"
    origin = about_origin(rule, evaluation, payoff)
    if saves_calls(selection, corrected=corrected):
        kept = _kept_gain(selection, corrected)
        margin = f", enough to keep {percent(target)} on new questions nine times in ten" if target else ""
        saved = percent(1 - selection.n / len(rule.labelled))
        return (
            f"{opening} {teacher} only where {kept_by(selection)} saves {saved} "
            f"of the calls and keeps {kept} of the gain{margin}. That {pays}.{origin}"
        )
    expected = target_verdict(selection, target, corrected=corrected)
    return f"{opening} {teacher} on {rows} with {kept_by(selection)} {pays}.{expected}{origin}"


def best_threshold_verdict(rule: Rule, cost: float, *, corrected: bool) -> str:
    evaluation = rule.evaluation(corrected)
    best = evaluation.best_threshold(cost)
    origin = about_origin(rule, evaluation, best.cross_validated)
    if best.threshold is None or best.in_sample is None:
        kept = "lowest" if rule.ranking.lower else "highest"
        return (
            f"No threshold that keeps the {kept} scores of {rule.name} pays. The other direction, or another "
            "detector, still might."
        )
    found = f"The best threshold is {rule.in_words(best.threshold)} ({percent(best.fraction)} of rows)"
    if evaluation.basis is Basis.BIASED:
        return (
            f"{found}, worth {figure(best.in_sample)} points as measured. That may be inflated by a bias that "
            "cross-validation does not remove."
        )
    if best.cross_validated is None or best.over_always is None:
        return f"{found}, worth {figure(best.in_sample)} points; there are too few rows to cross-validate it."
    _, teacher = sides(rule.labelled.table)
    outcome = {
        (True, True): f"It beats both never and always using {teacher}.",
        (True, False): f"It beats never using {teacher}, but is not reliably better than always using it.",
        (False, True): f"It beats always using {teacher}, but is not reliably better than never using it.",
        (False, False): f"It is not reliably better than never or always using {teacher}.",
    }[best.cross_validated.above_zero, best.over_always.above_zero]
    return f"{found}, worth {figure(best.cross_validated)} points, cross-validated.{origin} {outcome}"


def curse_verdict(selection: Selection) -> str:
    if selection.measured is None:
        return nothing_selected(selection)
    rule = selection._rule
    rows = f"The {count(selection.n)} with {kept_by(selection)} measured {points(selection.measured.value)} points"
    rows += rounds_behind(rule)
    opening = opening_doubts(selection)
    heldout, curse = selection.heldout, selection.curse
    if heldout is not None and curse is not None and selection.heldout_speaks_for_all:
        who = "they deliver" if selection.n_remeasured == selection.n else f"{selection.n_remeasured:,} of them deliver"
        gap = f": a winner's curse of {points(curse.value, signed=False)} points" if curse.above_zero else ""
        gap = gap or ("" if curse.low is None else ": no clear curse")
        if not opening and curse.low is not None:
            answer = "less than" if curse.above_zero else "more than" if curse.below_zero else "about what"
            opening = f"These rows deliver {answer} they measured. "
        return f"{opening}{rows}. On held-out samples {who} {points(heldout.value)}{gap}."
    predicted = selection.predicted
    if predicted is None or rule.from_original is None:
        return f"{opening}Only fresh samples on both sides can say what these rows will deliver. {rows}."
    expect = if_k(distribution_of(rule.labelled), "expect")
    amount = figure(predicted) if predicted.readings else f"about {figure(predicted)}"
    if predicted.low is not None and not (predicted.readings or predicted.above_zero or predicted.below_zero):
        amount += f" (95% interval {interval(predicted)})"
    origin = about_origin(rule, rule.from_original, predicted)
    least = (1 - _CLEAR_DROP) * selection.measured.value
    if predicted.readings:
        opening += f"That depends on how {rule.name} was computed. "
    elif not opening and least > 0:
        opening = (
            f"These rows should deliver {'less than' if predicted.value < least else 'about what'} they measured. "
        )
    return f"{opening}{rows}. {expect} {amount} when you measure them again.{origin}"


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
