"""One plain sentence for each thing that qualifies a figure, given only when it applies."""

from collections.abc import Iterator, Sequence

from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count
from rarscope.core.data.table import Table
from rarscope.core.results.deltas import distribution_of
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.readings import TwoReadings
from rarscope.core.results.rules import Rule
from rarscope.core.results.sample_order import sample_order_notices
from rarscope.core.results.selection import Selection
from rarscope.core.text.detectors import some_of
from rarscope.core.text.provisos import CASCADE
from rarscope.core.text.verdicts import nothing_selected
from rarscope.core.text.wording import p_equals, percent, points

_FEW_CLUSTERS = 20
_FEW_ROWS = 30
_VISIBLE_GAP = 0.02
# Under these the model's estimates ran high in the simulation study; see docs/accuracy.md.
_MODEL_WANTS_K = 4
_MODEL_WANTS_ROWS = 1000
_K_THAT_UNDERSTATES = 8  # up to it, left-out scoring behind a gate took 9% or more off a real QINI


def all_cautions(labelled: LabelledRows, board: Leaderboard, selection: Selection | None) -> list[Notice]:
    """Every caution that applies, each once."""
    notices = [*_noise_cautions(labelled), *file_cautions(labelled), *detector_cautions(labelled, board)]
    if selection is not None:
        notices += [*selection_cautions(selection, corrected=board.corrected), *heldout_cautions(selection)]
    return list(dict.fromkeys(notices))


def reading_notices(table: Table) -> list[Notice]:
    """What the reader noticed, except what bears on every figure: `basis_cautions` reports that."""
    return [notice for notice in table.notices if notice.code not in ("preselected", "gate_possible")]


def file_cautions(labelled: LabelledRows) -> list[Notice]:
    return [
        *reading_notices(labelled.table),
        *basis_cautions(labelled),
        *_delta_cautions(labelled),
        *_cluster_cautions(labelled),
        *sample_order_notices(labelled.table),
    ]


def detector_cautions(labelled: LabelledRows, board: Leaderboard) -> list[Notice]:
    if not board.results:
        return []
    return [
        *_noise_cautions(labelled),
        *basis_cautions(labelled),
        *sharing_cautions([result.rule for result in board.results], corrected=board.corrected),
        *_auc_cautions(labelled, board.results),
        *_standing_cautions(board),
    ]


def selection_cautions(selection: Selection, *, corrected: bool) -> list[Notice]:
    return [
        *_unscored_cautions([selection.rule]),
        *basis_cautions(selection.rule.labelled),
        *_kept_row_cautions(selection),
        *(_weight_cautions(selection) if corrected else ()),
        *sharing_cautions([selection.rule], corrected=corrected),
    ]


def basis_cautions(labelled: LabelledRows) -> Iterator[Notice]:
    """What qualifies every figure."""
    table = labelled.table
    yield from _assumption_cautions(labelled)
    if labelled.preselected:
        yield Notice(
            "preselected",
            f"These rows were already selected ({labelled.preselected}), which can inflate their deltas and fool the "
            "model and the noise-only test, so those are off.",
        )
        if table.heldout_spent:
            yield Notice("heldout_spent", "The later samples took part in that selection, so they are not held out.")
    elif labelled.why_gate_stays and not labelled.breaks_assumptions:
        yield Notice("gate_uncorrected", f"The rows' own luck inflates these figures. {labelled.why_gate_stays}")
    if labelled.samples == "heldout" and not labelled.all_remeasured:
        yield Notice(
            "heldout_subset",
            f"Only {len(labelled):,} of {count(int(table.labelled.sum()), 'labelled row')} have held-out samples: if "
            "those were chosen by their deltas, these figures say nothing of the rest.",
        )
    if table.cluster is not None and labelled.units < _FEW_CLUSTERS:
        yield Notice("few_clusters", f"With only {count(labelled.units, 'cluster')}, the intervals are rough.")
    elif len(labelled) < _FEW_ROWS:
        yield Notice("few_rows", f"With only {count(len(labelled))}, the intervals are rough.")


def _assumption_cautions(labelled: LabelledRows) -> Iterator[Notice]:
    """Each assumption that is in doubt, with the one step that settles it."""
    if labelled.floor_possible:
        yield Notice(
            "floor_possible",
            "The lowest student rewards are missing, as when questions that were never solved are dropped, so the "
            "corrections and predictions are off: open the full file, or set the gate to 1 if no row was "
            "dropped (--gate).",
        )
    elif labelled.samples != "heldout":
        yield from (notice for notice in labelled.table.notices if notice.code == "gate_possible")
    if labelled.assumed_k:
        yield Notice(
            "k_assumed",
            f"The rewards fit {labelled.assumed_k} right-or-wrong samples a side, which the noise test and predictions "
            "assume: set k to confirm it, or to none if they are scores (--k).",
        )
    if labelled.repetitions:
        first = labelled.repetitions[0]
        both = sum(each.sign == first.sign for each in labelled.repetitions) == 2
        whose = "Each side's" if both else f"The {first.side}'s"
        message = {
            "constant": "samples of a question are nearly always all alike, as under greedy decoding, so they count as "
            "one: sample at a temperature above zero, with a different seed each time.",
            "factor": f"counts are all multiples of {first.factor}, as when every sample is stored that many "
            "times, so whatever rests on k is off: remove the copies.",
            "neighbours": "neighbouring samples agree far more than chance allows, so whatever rests on k is off: "
            "remove any copies, or shuffle each list if it was only grouped by answer.",
        }[first.sign]
        yield Notice("samples_repeat", f"{whose} {message}")
    if labelled.runs_copied:
        yield Notice(
            "runs_copied",
            "The two sides agree far better than independent samples could, as when runs share samples or seeds, so "
            "the corrections and predictions are off: run one side again with other seeds.",
        )


def _cluster_cautions(labelled: LabelledRows) -> Iterator[Notice]:
    table = labelled.table
    if table.cluster is None and table.suggested_cluster:
        yield Notice(
            "cluster_suggested",
            f"Questions come in groups ({table.suggested_cluster}), so intervals may be too narrow until you cluster "
            "by it.",
        )


def _delta_cautions(labelled: LabelledRows) -> Iterator[Notice]:
    found = distribution_of(labelled)
    if labelled.breaks_assumptions:
        return
    if labelled.why_no_counts:
        yield Notice(
            "no_counts", f"Significance tests, the noise-only test and the model are off. {labelled.why_no_counts}"
        )
    elif labelled.why_no_model and not labelled.preselected:
        yield Notice("no_model", f"Nothing is predicted. {labelled.why_no_model}")
    if found.corrected_mean is not None and not found.unbiased:
        yield Notice(
            "gate_bias",
            f"The gate keeps unlucky student draws, which inflates deltas: the mean is {points(found.mean.value)} "
            f"points as measured and {points(found.corrected_mean.value)} corrected.",
        )


def _noise_cautions(labelled: LabelledRows) -> Iterator[Notice]:
    found = distribution_of(labelled)
    if found.noise_only is not None and found.noise_only.finds_nothing:
        yield Notice(
            "noise_only",
            f"The deltas look like noise alone ({p_equals(found.noise_only.p_value)}), so there may be nothing to "
            "find.",
        )


def _names(results: Sequence[DetectorResult | Rule], singular: str, plural: str) -> str:
    return f"{some_of([result.name for result in results])} {singular if len(results) == 1 else plural}"


def sharing_cautions(rules: Sequence[Rule], *, corrected: bool) -> Iterator[Notice]:
    """What to know of detectors that share the samples' noise."""
    noises = {rule: rule.noise for rule in rules if rule.noise is not None}

    def coming_from(*sources: str) -> list[Rule]:
        return [rule for rule, noise in noises.items() if noise.source in sources and not noise.missing_by_result]

    if missing := [rule for rule, noise in noises.items() if noise.missing_by_result]:
        yield Notice(
            "scores_missing_by_result",
            f"{_names(missing, 'has', 'have')} scores mostly on rows with certain results, which is a second gate, so "
            "no claim is made: score the other rows too, or filter to a slice that is all scored.",
        )
    yield from _student_cautions(coming_from("student_count", "student_samples"), corrected=corrected)
    if seen := coming_from("teacher"):
        yield Notice(
            "inflated",
            f"{_names(seen, 'is', 'are')} taken to come from the teacher's samples, so the figures shown are inflated.",
        )
    for rule in coming_from("confirmed"):
        inflation = noises[rule].inflation
        off_by = points(inflation.value if inflation else None)
        yield Notice(
            "inflated",
            f"{rule.name} shares the samples' noise: its QINI is off by {off_by} "
            "points against held-out samples, so score it on those.",
        )
    if suspects := coming_from("suspected"):
        yield Notice(
            "may_share_noise",
            f"{_names(suspects, 'predicts', 'predict')} the samples better than their true rates could, so the "
            "figures shown may be inflated; only held-out samples can tell.",
        )
    for rule, noise in noises.items():
        declared = rule.labelled.table.detectors[rule.name].declared_origin
        if declared is not None and noise.origin != declared:
            yield Notice(
                "origin_overruled",
                f"You declared the origin of {rule.name} as {declared}, but its values or the way it is made show "
                f"that it is {noise.origin}, so it is judged as that.",
            )


def _student_cautions(rules: Sequence[Rule], *, corrected: bool) -> Iterator[Notice]:
    """For detectors known to come from the student's samples."""
    if exact := [rule for rule in rules if rule.evaluation(corrected).basis is Basis.CORRECTED]:
        yield Notice(
            "shares_noise",
            f"{_names(exact, 'shares', 'share')} the student's sampling noise, so the corrected payoff is scored on "
            "a left-out sample.",
        )
        labelled = exact[0].labelled
        if labelled.gate is not None and labelled.k_range is not None and labelled.k_range[1] <= _K_THAT_UNDERSTATES:
            message = "With a gate and so few samples, scoring on a left-out sample can miss a third of a real gain."
            yield Notice("correction_understates", message)
    if inflated := [rule for rule in rules if rule.inflated(corrected=corrected)]:
        but = f", and hold only for {CASCADE}" if inflated[0].labelled.k_range == (1, 1) else ""
        yield Notice(
            "inflated",
            f"{_names(inflated, 'shares', 'share')} the student's sampling noise, so the figures shown are "
            f"inflated{but}.",
        )


def _auc_cautions(labelled: LabelledRows, results: Sequence[DetectorResult]) -> Iterator[Notice]:
    def may_share(result: DetectorResult) -> bool:
        evaluation = result.rule.evaluation(True)
        return not result.rule.is_independent or (isinstance(evaluation, TwoReadings) and evaluation.leads_with_shared)

    if sharing := [result for result in results if may_share(result)]:
        surely = "is" if all(result.shares_noise for result in sharing) else "may be"
        yield Notice(
            "auc_inflated",
            f"AUC cannot be corrected for shared noise: it {surely} inflated for "
            f"{some_of([result.name for result in sharing])}.",
        )
    if distribution_of(labelled).looks_like_noise:
        yield Notice(
            "auc_noise",
            "With no real effect, an AUC away from 0.5 only shows that a score knows which questions are noisiest.",
        )
    elif labelled.gate is not None:
        yield Notice(
            "auc_gate",
            "AUC is as measured: the gate's bias stays in it, and favours scores that pick easier questions.",
        )


def _standing_cautions(board: Leaderboard) -> Iterator[Notice]:
    results = board.results
    if backwards := [entry.detector for entry in board.standings if entry.backwards]:
        yield Notice(
            "flip_suggested",
            f"{_names(backwards, 'does', 'do')} reliably worse than random, so the opposite direction may be the right "
            "one.",
        )
    if graded := [result for result in results if result.needs_answer and result.origin != "teacher"]:
        yield Notice(
            "needs_answer", f"{_names(graded, 'needs', 'need')} the gold answer, and so cannot route a new question."
        )
    if late := [result for result in results if result.needs_rewrite]:
        yield Notice("needs_rewrite", f"{_names(late, 'needs', 'need')} the rewrite first, which saves less compute.")
    yield from _unscored_cautions([result.rule for result in results])


def _unscored_cautions(rules: Sequence[Rule]) -> Iterator[Notice]:
    for rule in rules:
        if rule.unscored:
            yield Notice(
                "unscored_rows", f"{rule.name} has no score on {count(rule.unscored)}, which its figures leave out."
            )


def _kept_row_cautions(selection: Selection) -> Iterator[Notice]:
    if not selection.n:
        yield Notice("nothing_selected", nothing_selected(selection))
        return
    rule, labelled = selection.rule, selection.rule.labelled
    if selection.tie_notice:
        yield selection.tie_notice
    if selection.n < _FEW_ROWS <= len(labelled):
        yield Notice("few_selected", f"With only {count(selection.n)} selected, the intervals are rough.")
    if rule.is_detector:
        return
    if labelled.why_no_model:
        yield Notice(
            "no_prediction",
            "Rows chosen by their own deltas look better than they are, and by how much cannot be predicted. "
            f"{labelled.why_no_model}",
        )
    yield from model_cautions(labelled)


def _weight_cautions(selection: Selection) -> Iterator[Notice]:
    share = selection.corrected_fraction
    if share is not None and abs(share - selection.fraction) > max(_VISIBLE_GAP * selection.fraction, 0.001):
        yield Notice(
            "reweighted",
            f"The correction reweights rows, so the kept ones count as {percent(share)} of the corrected payoff's "
            f"questions, not {percent(selection.fraction)}.",
        )


def model_cautions(labelled: LabelledRows) -> Iterator[Notice]:
    if labelled.why_no_model:
        return
    if distribution_of(labelled).looks_like_noise:
        yield Notice(
            "prediction_high",
            "On deltas that look like noise alone, the model's estimates run high: go by the interval.",
        )
    elif labelled.k_range is not None and (labelled.k_range[1] < _MODEL_WANTS_K or len(labelled) < _MODEL_WANTS_ROWS):
        few = f"{_MODEL_WANTS_ROWS:,} rows" if len(labelled) < _MODEL_WANTS_ROWS else f"{_MODEL_WANTS_K} samples a side"
        message = f"With under {few}, the model's estimates tend to run high: go by the interval."
        yield Notice("prediction_rough", message)


def heldout_cautions(selection: Selection) -> Iterator[Notice]:
    if selection.rule.heldout is None or selection.n_remeasured == selection.n:
        return
    covered = (
        f"{selection.n_remeasured:,} of the {count(selection.n, 'selected row')} "
        f"({percent(selection.n_remeasured / selection.n)})"
    )
    if not selection.n_remeasured:
        yield Notice("heldout_coverage", "None of the selected rows was re-measured on both sides.")
    elif selection.heldout_speaks_for_all:
        yield Notice("heldout_coverage", f"Held-out and curse rest on {covered}.")
    else:
        yield Notice(
            "heldout_coverage",
            f"Held-out and curse rest on {covered}, which are too few or unlike the others, so they say nothing of "
            "the rest.",
        )
