"""Each analysis's answer, in a plain sentence or two. Names from the file appear in them unescaped."""

from rarscope.core.data.phrases import count
from rarscope.core.metrics.plan import Plan
from rarscope.core.results.deltas import Distribution, distribution_of
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.core.text.provisos import about_origin, if_k, luck_first
from rarscope.core.text.thresholds import kept_by
from rarscope.core.text.wording import figure, in_a_sentence, interval, p_equals, percent, points


def deltas_verdict(found: Distribution, *, corrected: bool) -> str:
    mean, basis = found.shown_mean(corrected=corrected)
    how = ", once the gate's bias is removed" if basis is Basis.CORRECTED else ""
    how += f", with questions grouped by {found.cluster}" if found.cluster else ""
    effect = "helps" if mean.above_zero else "hurts" if mean.below_zero else None
    trusted = basis is not Basis.BIASED
    some = f"{count(found.n, 're-measured row')} alone" if found.n < found.labelled else ""
    if effect and trusted:
        where = f"on the {some}" if some else "on average"
        opening = if_k(found, where) if basis is Basis.CORRECTED else where.capitalize()
        average = f"{opening} the teacher {effect}: {in_a_sentence(mean)}{how}."
    else:
        average = (
            f"The mean delta{some and f' of the {some}'}{'' if trusted else ', as measured,'} is "
            f"{in_a_sentence(mean)}{how}."
        )
    noise = found.noise_only
    if noise is None or noise.p_value is None:
        return average
    if not noise.finds_nothing:
        spread = f"deltas spread wider than noise alone can explain ({p_equals(noise.p_value)})"
        return f"{average} {if_k(found, 'the')} {spread}."
    if effect and trusted:
        return f"The deltas spread no wider than noise alone ({p_equals(noise.p_value)}). {average}"
    return (
        f"No sign that any question is affected: the deltas look like noise alone ({p_equals(noise.p_value)}). "
        f"{average}"
    )


def nothing_selected(selection: Selection) -> str:
    rule = selection.rule
    if rule.is_test and not rule.groups_at(1.0):
        return f"No row has {kept_by(selection)}, nor would at any level: k is too small. Select by another rule."
    return (
        f"No row has {kept_by(selection)}. Loosen the threshold: {rule.in_words(rule.threshold_for(1))} keeps the "
        "first."
    )


def luck_proviso(selection: Selection) -> str:
    so = "there may be nothing to find" if selection.rule.is_detector else "the winners may be pure luck"
    return luck_first(selection.rule.labelled, so)


def payoff_verdict(selection: Selection, *, corrected: bool) -> str:
    rule, groups, cost = selection.rule, selection.groups, selection.cost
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
    return (
        f"{luck_proviso(selection)}{using} the teacher on the {count(selection.n)} ({percent(selection.fraction)}) "
        f"with {kept_by(selection)} {verb} {figure(payoff)} accuracy points per {per}"
        f"{' after cost' if cost else ''}{how}."
        f"{about_origin(rule, evaluation, payoff)}"
    )


def best_threshold_verdict(rule: Rule, cost: float, *, corrected: bool) -> str:
    evaluation = rule.evaluation(corrected)
    best = evaluation.best_threshold(cost)
    proviso = about_origin(rule, evaluation, best.cross_validated)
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
    outcome = {
        (True, True): "It beats both never and always using the teacher.",
        (True, False): "It beats never using the teacher, but is not reliably better than always using it.",
        (False, True): "It beats always using the teacher, but is not reliably better than never using it.",
        (False, False): "It is not reliably better than never or always using the teacher.",
    }[best.cross_validated.above_zero, best.over_always.above_zero]
    return f"{found}, worth {figure(best.cross_validated)} points, cross-validated.{proviso} {outcome}"


def curse_verdict(selection: Selection) -> str:
    if selection.measured is None:
        return nothing_selected(selection)
    rule = selection.rule
    rows = f"The {count(selection.n)} with {kept_by(selection)} measured {points(selection.measured.value)} points"
    opening = luck_proviso(selection)
    heldout, curse = selection.heldout, selection.curse
    if heldout is not None and curse is not None and selection.heldout_speaks_for_all:
        who = "they deliver" if selection.n_remeasured == selection.n else f"{selection.n_remeasured:,} of them deliver"
        gap = f": a winner's curse of {points(curse.value, signed=False)} points" if curse.above_zero else ""
        gap = gap or ("" if curse.low is None else ": no clear curse")
        return f"{opening}{rows}. On held-out samples {who} {points(heldout.value)}{gap}."
    predicted = selection.predicted
    if predicted is None or rule.from_original is None:
        return f"{opening}{rows}; only fresh samples on both sides can say what they will deliver."
    expect = if_k(distribution_of(rule.labelled), "expect")
    amount = figure(predicted) if predicted.readings else f"about {figure(predicted)}"
    if predicted.low is not None and not (predicted.readings or predicted.above_zero or predicted.below_zero):
        amount += f" (95% interval {interval(predicted)})"
    proviso = about_origin(rule, rule.from_original, predicted)
    return f"{opening}{rows}. {expect} {amount} when you measure them again.{proviso}"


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
