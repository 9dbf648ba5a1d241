"""The comparison of several conditions, in sentences and as JSON. Names from the file appear unescaped."""

from collections.abc import Iterator, Sequence

from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count, listed
from rarscope.core.metrics.estimate import count_units
from rarscope.core.results.conditions import ConditionResults, Correlation
from rarscope.core.text.caution_order import most_serious_first
from rarscope.core.text.summary import Json, estimate_json, estimates_json, filters_json
from rarscope.core.text.wording import in_a_sentence, points, ratio

_MOST_NAMED = 4
_FEW_UNITS = 30


def accuracy(share: float) -> str:
    return f"{share:.1%}"


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED + 1
    return listed(names if rest <= 1 else [*names[: _MOST_NAMED - 1], f"{rest} others"])


def ranking_verdict(found: ConditionResults) -> str:
    best, level = found.accuracies[found.best], found.level_with_best
    at = f"{accuracy(best.accuracy.value)} on {count(best.n, 'question')}"
    if unfair := found._checked.why_unfair(found.names):
        return f"No condition can fairly be called best. {unfair} As measured, {best.name} leads, with {at}."
    if beaten := next((pair for pair in found.pairs if pair.a == best.name and pair.is_reversed), None):
        return (
            f"No condition is clearly best, since their order depends on the questions: {best.name} stands highest "
            f"overall, with {at}, but {beaten.b} beats it on the {beaten.n:,} that they share."
        )
    if not level:
        opening = f"{best.name} is the best of the {len(found.names)} conditions, with {at}."
    elif len(level) == len(found.names) - 1:
        opening = f"No condition is clearly best: {best.name} leads, with {at}, but cannot be told from any other."
    else:
        opening = f"{best.name} leads, with {at}, but cannot be told from {_some(level)}."
    return opening + _lead(found)


def _lead(found: ConditionResults) -> str:
    lead, first = found.cross_validated_lead, found.pairs[0]
    if lead is None:
        return ""
    measured = first.difference
    if measured is None:
        return f" Cross-validated, its lead over the runner-up is {in_a_sentence(lead)}."
    shared = f" on {count(first.n, 'common question')}" if first.n < found.accuracies[found.best].n else ""
    # Selection can only have raised the lead. A higher figure comes from near-tied runners-up trading places by fold.
    if lead.value > measured.value or points(lead.value) == points(measured.value):
        return f" Its lead over the runner-up{shared} is {in_a_sentence(measured)}, and no smaller cross-validated."
    return f" Its lead{shared} is {points(measured.value)} as measured, and {in_a_sentence(lead)} cross-validated."


def choice_verdict(found: ConditionResults) -> str:
    choice = found.best_per_question
    if choice is None:
        return "No question has results for every condition, so there is nothing to choose among."
    hindsight = f"{accuracy(choice.hindsight.value)} in hindsight"
    later = ""
    if choice.heldout and choice.heldout_gain:
        later = (
            f" On held-out samples of {count(choice.n_heldout, 'question')} it delivered "
            f"{accuracy(choice.heldout.value)}: {in_a_sentence(choice.heldout_gain)} over {choice.best_name}."
        )
    if choice.predicted is None or choice.predicted_gain is None:
        alone = f"against {accuracy(choice.best_single.value)} for {choice.best_name} alone"
        doubt = later or f" That gap cannot be told from luck. {found._checked.why_no_prediction}"
        return f"The best condition for each question scores {hindsight}, {alone}.{doubt}"
    predicted, gain = accuracy(choice.predicted.value), in_a_sentence(choice.predicted_gain)
    single = "the best single condition"
    if choice.cross_validated_single and (fair := accuracy(choice.cross_validated_single.value)) != accuracy(
        choice.best_single.value
    ):
        single += f", which scores {fair} when cross-validated"
    if choice.predicted_gain.above_zero:
        return (
            f"Choosing per question pays, given graded samples: expect about {predicted}, not the {hindsight}. That is "
            f"{gain} over {single}.{later}"
        )
    doubt = "would do worse" if choice.predicted_gain.below_zero else "is not shown to pay"
    return (
        f"Choosing per question {doubt}: the {hindsight} should fall to about {predicted}, which is {gain} against "
        f"{single}.{later}"
    )


def correlation_verdict(found: ConditionResults, pairs: Sequence[Correlation]) -> str:
    """`pairs` share one baseline."""
    if not pairs:
        return "Choose two or more interventions to compare."
    against = f"Against {pairs[0].first[0]}"
    corrected = {pair: pair.corrected.value for pair in pairs if pair.corrected}
    if not corrected:
        if not any(pair.measured for pair in pairs):
            return f"{against}, no two deltas can be correlated: they share too few questions, or do not vary."
        reasons = [found._checked.why_noise_unknown((*pair.first, *pair.second)) for pair in pairs if pair.measured]
        why = reasons[0] if all(reasons) else "No two deltas clearly vary by more than their noise."
        return f"{against}, all deltas share its luck, which raises their correlations and cannot be removed. {why}"
    low, high = min(corrected, key=corrected.__getitem__), max(corrected, key=corrected.__getitem__)
    if low is high:
        return (
            f"{against}, the deltas of {high.first[1]} and {high.second[1]} correlate at "
            f"{ratio(high.corrected, '.2f')} once noise is removed."
        )
    return (
        f"{against}, and with noise removed, the deltas' correlations run from {ratio(low.corrected, '.2f')} for "
        f"{low.first[1]} and {low.second[1]}, to {ratio(high.corrected, '.2f')} for {high.first[1]} and "
        f"{high.second[1]}."
    )


def ranking_cautions(found: ConditionResults) -> Iterator[Notice]:
    checked = found._checked
    questions = checked.table.questions
    yield from questions.notices
    if checked.gated:
        yield Notice(
            "gate_uncorrected",
            f"The questions seem to be those on which {checked.gated} did badly, so it looks worse here than it is "
            "and is not tested. Choose it as student in a pair, and the Deltas page removes that bias.",
        )
    if questions.preselected:
        yield Notice("preselected", f"Nothing is tested or predicted, since {questions.preselected}.")
    if not checked.present.all():
        yield Notice(
            "coverage_differs",
            f"The conditions cover different questions: {int(checked.present.all(axis=0).sum()):,} of "
            f"{len(questions):,} have them all. Their accuracies are not comparable, so the order and the verdict "
            "follow the paired differences.",
        )
    if checked.not_applied:
        message = f"These settings concern the chosen pair only: {listed(checked.not_applied)}."
        yield Notice("pair_only", f"{message} This comparison does not use them.")
    if (units := count_units(len(questions), questions.cluster)) < _FEW_UNITS:
        code, unit = ("few_rows", "question") if questions.cluster is None else ("few_clusters", "cluster")
        yield Notice(code, f"With only {count(units, unit)}, intervals and tests are rough.")


def choice_cautions(found: ConditionResults) -> Iterator[Notice]:
    checked, choice = found._checked, found.best_per_question
    if checked.repetitions:
        yield Notice(
            "samples_repeat",
            f"A question's samples repeat each other in {_some([each.side for each in checked.repetitions])}, as with "
            "greedy decoding or copies. Sample at a temperature above zero, with a different seed each time.",
        )
    if checked.copies:
        yield Notice(
            "runs_copied",
            f"{listed(checked.copies[0])} agree far better than independent samples could, as when runs share samples "
            "or seeds. Leave one out, or run it again with other seeds.",
        )
    if choice is not None and checked.why_no_prediction:
        yield Notice("no_prediction", "The hindsight figure includes luck, and nothing here predicts how much.")
    if choice is not None and choice.n < min(_FEW_UNITS, len(checked.table.questions)):
        least = min(found.accuracies.values(), key=lambda each: each.n)
        yield Notice(
            "few_common_rows",
            f"Choosing per question is judged on only {count(choice.n, 'question')}, since it needs every condition. "
            f"{least.name} has the fewest, {least.n:,}: leave it out to compare the others on more.",
        )
    if choice is not None and 0 < choice.n_heldout < choice.n:
        yield Notice(
            "heldout_subset",
            f"Only {choice.n_heldout:,} of {count(choice.n, 'question')} have held-out samples of every condition. "
            "Unless they were drawn at random, the held-out figures say nothing of the rest.",
        )


def all_cautions(found: ConditionResults) -> list[Notice]:
    return most_serious_first([*ranking_cautions(found), *choice_cautions(found)])


def comparison_summary(found: ConditionResults, baseline: str) -> Json:
    questions, choice, pairs = found._checked.table.questions, found.best_per_question, found.correlations(baseline)
    figures = (
        "best_single",
        "cross_validated_single",
        "hindsight",
        "predicted",
        "predicted_gain",
        "heldout",
        "heldout_gain",
    )
    return {
        "file": {"name": questions.name, "sha256": questions.digest, "simulated": questions.simulated},
        "settings": {"baseline": baseline, "cluster": questions.cluster_column, "where": filters_json(questions)},
        "conditions": {
            name: {
                "n": each.n,
                "k": each.k and {"min": each.k[0], "max": each.k[1]},
                "accuracy": estimate_json(each.accuracy),
            }
            for name, each in found.accuracies.items()
        },
        "pairs": [
            {"a": pair.a, "b": pair.b, "n": pair.n, **estimates_json(pair, "difference"), "p_adjusted": pair.p_adjusted}
            for pair in found.pairs
        ],
        "best": {
            "name": found.best,
            "level_with_best": found.level_with_best,
            **estimates_json(found, "cross_validated_lead"),
        },
        "best_per_question": {
            "n": choice.n if choice else 0,
            "n_heldout": choice.n_heldout if choice else 0,
            "best_name": choice and choice.best_name,
            **estimates_json(choice, *figures),
            "curve": [
                {"conditions": step.size, **estimates_json(step, "hindsight", "predicted", "heldout")}
                for step in (choice.curve if choice else ())
            ],
        },
        "correlations": [
            {"a": pair.first[1], "b": pair.second[1], "n": pair.n, **estimates_json(pair, "measured", "corrected")}
            for pair in pairs
        ],
        "verdicts": {
            "best": ranking_verdict(found),
            "best_per_question": choice_verdict(found),
            "correlations": correlation_verdict(found, pairs),
        },
        "warnings": [{"code": notice.code, "message": notice.message} for notice in all_cautions(found)],
    }
