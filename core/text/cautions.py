"""One plain sentence for each thing that qualifies a figure, given only when it applies."""

from collections.abc import Iterator, Sequence

from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count, listed
from rarscope.core.results.deltas import Distribution
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.labelled import Evidence
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.selection import Selection
from rarscope.core.text.verdicts import nothing_selected
from rarscope.core.text.wording import p_equals, percent, points

_FEW_CLUSTERS = 20
_FEW_ROWS = 30
_VISIBLE_GAP = 0.02
# Under these the model's intervals fell short in the simulation study; see docs/accuracy.md.
_MODEL_WANTS_K = 4
_MODEL_WANTS_ROWS = 1000
_K_THAT_UNDERSTATES = 8  # up to it, left-out scoring behind a gate took 9% or more off a real QINI


def basis_cautions(evidence: Evidence) -> Iterator[Notice]:
    """What qualifies every figure."""
    table = evidence.table
    if evidence.preselected:
        yield Notice(
            "preselected",
            f"These rows were already selected ({evidence.preselected}), which can inflate their deltas and fool the "
            "model and the noise-only test, so those are off.",
        )
        if evidence.later_spent:
            yield Notice("heldout_spent", "The later samples took part in that selection, so they are not held out.")
    elif evidence.why_gate_stays:
        yield Notice("gate_uncorrected", f"The rows' own luck inflates these figures. {evidence.why_gate_stays}")
    if evidence.samples == "heldout" and not evidence.all_remeasured:
        yield Notice(
            "heldout_subset",
            f"Only {len(evidence):,} of {count(int(table.labelled.sum()), 'labelled row')} have held-out samples: if "
            "those were chosen by their deltas, these figures say nothing of the rest.",
        )
    if table.cluster is not None and evidence.units < _FEW_CLUSTERS:
        yield Notice("few_clusters", f"With only {count(evidence.units, 'cluster')}, the intervals are rough.")
    elif len(evidence) < _FEW_ROWS:
        yield Notice("few_rows", f"With only {count(len(evidence))}, the intervals are rough.")


def cluster_cautions(evidence: Evidence) -> Iterator[Notice]:
    table = evidence.table
    if table.cluster is None and table.suggested_cluster:
        yield Notice(
            "cluster_suggested",
            f"Questions come in groups ({table.suggested_cluster}), so intervals may be too narrow until you cluster "
            "by it.",
        )


def delta_cautions(evidence: Evidence, found: Distribution) -> Iterator[Notice]:
    if evidence.why_no_counts:
        yield Notice(
            "no_counts", f"Significance tests, the noise-only test and the model are off. {evidence.why_no_counts}"
        )
    elif evidence.why_no_model and not evidence.preselected:
        yield Notice("no_model", f"Nothing is predicted. {evidence.why_no_model}")
    if found.corrected_mean is not None and found.corrected_mean is not found.mean:
        yield Notice(
            "gate_bias",
            f"The gate keeps unlucky student draws, which inflates deltas: the mean is {points(found.mean.value)} "
            f"points as measured and {points(found.corrected_mean.value)} corrected.",
        )


def noise_cautions(found: Distribution) -> Iterator[Notice]:
    if found.noise_only is not None and found.noise_only.finds_nothing:
        yield Notice(
            "noise_only",
            f"The deltas look like noise alone ({p_equals(found.noise_only.p_value)}), so there may be nothing to "
            "find.",
        )


def _names(results: Sequence[DetectorResult], singular: str, plural: str) -> str:
    return f"{listed([result.name for result in results])} {singular if len(results) == 1 else plural}"


def sharing_cautions(results: Sequence[DetectorResult], *, corrected: bool) -> Iterator[Notice]:
    def coming_from(source: str) -> list[DetectorResult]:
        return [result for result in results if result.noise.source == source]

    counted = coming_from("student_count")
    if fixed := [result for result in counted if not result.inflated(corrected=corrected)]:
        yield Notice(
            "shares_noise",
            f"{_names(fixed, 'shares', 'share')} the student's sampling noise, so the corrected payoff is scored on "
            "a left-out sample.",
        )
        evidence = fixed[0].rule.evidence
        if evidence.gate is not None and evidence.k_range is not None and evidence.k_range[1] <= _K_THAT_UNDERSTATES:
            message = "With a gate and so few samples, scoring on a left-out sample can miss a third of a real gain."
            yield Notice("correction_understates", message)
    if inflated := [result for result in counted if result.inflated(corrected=corrected)]:
        yield Notice(
            "inflated",
            f"{_names(inflated, 'shares', 'share')} the student's sampling noise, so the figures shown are inflated.",
        )
    if seen := coming_from("teacher"):
        yield Notice(
            "inflated",
            f"{_names(seen, 'is', 'are')} computed from the teacher's samples, so the figures shown are inflated.",
        )
    for result in coming_from("confirmed"):
        assert result.noise.inflation is not None
        yield Notice(
            "inflated",
            f"{result.name} shares the samples' noise: its QINI is off by {points(result.noise.inflation.value)} "
            "points against held-out samples, so score it on those.",
        )
    if suspects := coming_from("suspected"):
        tested = all(result.noise.inflation is not None for result in suspects)
        advice = (
            "held-out samples show no clear sign of it, and can score it fairly"
            if tested
            else "only held-out samples can tell"
        )
        yield Notice(
            "may_share_noise",
            f"{_names(suspects, 'seems', 'seem')} to come from the student's own samples, so the figures shown may be "
            f"inflated; {advice}.",
        )


def auc_cautions(evidence: Evidence, results: Sequence[DetectorResult], found: Distribution) -> Iterator[Notice]:
    if sharing := [result for result in results if result.noise.source != "independent"]:
        surely = "is" if all(result.shares_noise for result in sharing) else "may be"
        yield Notice(
            "auc_inflated",
            f"AUC cannot be corrected for shared noise: it {surely} inflated for "
            f"{listed([result.name for result in sharing])}.",
        )
    if found.noise_only is not None and found.noise_only.finds_nothing:
        yield Notice(
            "auc_noise",
            "With no real effect, an AUC away from 0.5 only shows that a score knows which questions are noisiest.",
        )
    elif evidence.gate is not None:
        yield Notice(
            "auc_gate",
            "AUC is as measured: the gate's bias stays in it, and favours scores that pick easier questions.",
        )


def detector_cautions(board: Leaderboard) -> Iterator[Notice]:
    results = board.detectors
    if backwards := [entry.detector for entry in board.standings if entry.backwards]:
        yield Notice(
            "flip_suggested",
            f"{_names(backwards, 'does', 'do')} reliably worse than random, so the opposite direction may be the right "
            "one.",
        )
    if late := [result for result in results if result.needs_rewrite]:
        yield Notice("needs_rewrite", f"{_names(late, 'needs', 'need')} the rewrite first, which saves less compute.")
    yield from unscored_cautions(results)


def unscored_cautions(results: Sequence[DetectorResult]) -> Iterator[Notice]:
    for result in results:
        if result.unscored:
            yield Notice(
                "unscored_rows", f"{result.name} has no score on {count(result.unscored)}, which its figures leave out."
            )


def selection_cautions(selection: Selection, found: Distribution) -> Iterator[Notice]:
    if not selection.n:
        yield Notice("nothing_selected", nothing_selected(selection))
        return
    rule, evidence = selection.rule, selection.rule.evidence
    if selection.tie_notice:
        yield selection.tie_notice
    if selection.n < _FEW_ROWS <= len(evidence):
        yield Notice("few_selected", f"With only {count(selection.n)} selected, the intervals are rough.")
    if rule.is_detector:
        return
    if evidence.why_no_model:
        yield Notice(
            "no_prediction",
            "Rows chosen by their own deltas look better than they are, and by how much cannot be predicted. "
            f"{evidence.why_no_model}",
        )
    yield from model_cautions(evidence, found)


def weight_cautions(selection: Selection) -> Iterator[Notice]:
    share = selection.corrected_fraction
    if share is not None and abs(share - selection.fraction) > max(_VISIBLE_GAP * selection.fraction, 0.001):
        yield Notice(
            "reweighted",
            f"The correction reweights rows, so the kept ones count as {percent(share)} of the corrected payoff's "
            f"questions, not {percent(selection.fraction)}.",
        )


def model_cautions(evidence: Evidence, found: Distribution) -> Iterator[Notice]:
    if evidence.why_no_model:
        return
    if found.noise_only is not None and found.noise_only.finds_nothing:
        yield Notice(
            "prediction_high",
            "On deltas that look like noise alone, the model's estimates run high and its intervals often miss.",
        )
    elif evidence.k_range is not None and (evidence.k_range[1] < _MODEL_WANTS_K or len(evidence) < _MODEL_WANTS_ROWS):
        few = f"{_MODEL_WANTS_ROWS:,} rows" if len(evidence) < _MODEL_WANTS_ROWS else f"{_MODEL_WANTS_K} samples a side"
        message = f"With under {few}, the model's estimates are rough and its intervals can be too narrow."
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
            f"Held-out and curse rest on {covered}, which are unlike the others, so they say nothing of the rest.",
        )
