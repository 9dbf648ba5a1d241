"""One plain sentence for each doubt that only the user can settle, with the step that settles it.

Whatever rarscope can correct, it corrects, and what it cannot compute it leaves out. Neither needs a caution.
"""

from collections.abc import Iterator, Sequence

from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count
from rarscope.core.data.table import Table
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.rules import Rule
from rarscope.core.results.sample_order import sample_order_notices
from rarscope.core.results.selection import Selection
from rarscope.core.text.detectors import some_of
from rarscope.core.text.verdicts import nothing_selected
from rarscope.core.text.wording import p_equals, percent

_FEW_CLUSTERS = 20
_FEW_ROWS = 30


def all_cautions(labelled: LabelledRows, board: Leaderboard, selection: Selection | None) -> list[Notice]:
    """Every caution that applies, each once. A program sees no verdict, so it is also told when there is only noise."""
    notices = [*file_cautions(labelled), *detector_cautions(labelled, board)]
    if labelled.noise_only is not None and labelled.nothing_to_find:
        p_value = p_equals(labelled.noise_only.p_value)
        notices.insert(0, Notice("noise_only", f"The deltas look like noise alone ({p_value}): try a larger k."))
    if selection is not None:
        notices += [*selection_cautions(selection, corrected=board.corrected), *heldout_cautions(selection)]
    return list(dict.fromkeys(notices))


def reading_notices(table: Table) -> list[Notice]:
    """What the reader noticed, except what bears on every figure: `basis_cautions` reports that."""
    return [notice for notice in table.notices if notice.code not in ("preselected", "gate_possible")]


def file_cautions(labelled: LabelledRows) -> list[Notice]:
    table = labelled.table
    notices = [*reading_notices(table), *basis_cautions(labelled)]
    if labelled.why_no_counts and not labelled.breaks_assumptions:
        message = f"Significance tests, the noise-only test and predictions are off. {labelled.why_no_counts}"
        notices.append(Notice("no_counts", message))
    return notices if table.heldout is None else notices + sample_order_notices(table)


def detector_cautions(labelled: LabelledRows, board: Leaderboard) -> list[Notice]:
    rules = [result._rule for result in board.results]
    return [*basis_cautions(labelled), *_score_cautions(rules)] if rules else []


def selection_cautions(selection: Selection, *, corrected: bool) -> list[Notice]:
    rule = selection._rule
    notices = [*basis_cautions(rule.labelled), *_kept_row_cautions(selection), *_score_cautions([rule])]
    if corrected and rule.inflated(corrected=True) and not rule.labelled.why_gate_stays and selection.n:
        message = (
            "These rows were chosen partly by the luck of their samples: re-measure them to see what they deliver."
        )
        notices.append(Notice("inflated" if rule.is_detector else "no_prediction", message))
    return notices


def basis_cautions(labelled: LabelledRows) -> Iterator[Notice]:
    """What qualifies every figure."""
    table = labelled.table
    yield from _assumption_cautions(labelled)
    if labelled.preselected:
        yield Notice(
            "preselected",
            f"These rows were already selected ({labelled.preselected}), which can inflate their deltas, so "
            "predictions and the noise-only test are off: open the full file, or re-measure them.",
        )
        if table.heldout_spent:
            yield Notice("heldout_spent", "The later samples took part in that selection, so they are not held out.")
    elif labelled.pooled_by_result and labelled.staged is not None:
        yield Notice(
            "gate_uncorrected",
            "Some rows got more samples than others, which biases pooled means and tests but not the posterior or its "
            "prediction: list the samples in order with k_original and k_selection, and use the original ones.",
        )
    elif labelled.why_gate_stays and not labelled.breaks_assumptions:
        yield Notice("gate_uncorrected", f"The rows' own luck inflates these figures. {labelled.why_gate_stays}")
    if labelled.samples == "heldout" and not labelled.all_remeasured:
        yield Notice(
            "heldout_subset",
            f"Only {len(labelled):,} of {count(int(table.labelled.sum()), 'labelled row')} have held-out samples: if "
            "those were chosen by their deltas, these figures say nothing of the rest.",
        )
    if table.cluster is not None and labelled.units < _FEW_CLUSTERS:
        yield Notice(
            "few_clusters",
            f"With only {count(labelled.units, 'cluster')}, the intervals are rough: add questions from more.",
        )
    elif len(labelled) < _FEW_ROWS:
        yield Notice("few_rows", f"With only {count(len(labelled))}, the intervals are rough: add more questions.")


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


def _score_cautions(rules: Sequence[Rule]) -> Iterator[Notice]:
    """What the user can do for a detector that gets no verdict, or that scores only some of the rows."""
    found: dict[tuple[str, str], list[str]] = {}
    for rule in rules:
        if doubt := _doubt_about(rule):
            found.setdefault(doubt, []).append(rule.name)
    for (code, message), names in found.items():
        yield Notice(code, f"{some_of(names)}: {message}")


def _doubt_about(rule: Rule) -> tuple[str, str] | None:
    if (noise := rule.noise) is None:
        return None
    if rule.labelled.table.detectors[rule.name].declared_origin not in (None, noise.origin):
        return (
            "origin_overruled",
            f"the values show an origin of {noise.origin}, not the one declared. Check the scores.",
        )
    unfair = rule.inflated(corrected=True)
    if unfair and noise.missing_by_result:
        return (
            "scores_missing_by_result",
            "mostly rows with certain results have a score, which is a second gate, so there is no verdict. Score the "
            "other rows too, or filter to a slice that is all scored.",
        )
    if noise.source == "teacher" and noise.settled_by == "values":
        return (
            "inflated",
            "the values follow the luck of the teacher's samples, as those of a score fitted to these deltas do, so "
            "there is no verdict. Fit it on other questions, or declare it independent if it never saw these samples.",
        )
    if unfair and noise.source == "suspected":
        return (
            "may_share_noise",
            "the values predict the student's samples better than their true rates could, so there is no verdict. "
            "Add held-out samples, which can judge it.",
        )
    if rule.unscored:
        return "unscored_rows", f"no score on {count(rule.unscored)}. Score them too, or they stay out of its figures."
    return None


def _kept_row_cautions(selection: Selection) -> Iterator[Notice]:
    if not selection.n:
        yield Notice("nothing_selected", nothing_selected(selection))
    elif selection.tie_notice:
        yield selection.tie_notice
    if 0 < selection.n < _FEW_ROWS <= len(selection._rule.labelled):
        message = f"With only {count(selection.n)} selected, the intervals are rough: loosen the threshold."
        yield Notice("few_selected", message)


def heldout_cautions(selection: Selection) -> Iterator[Notice]:
    if selection._rule.heldout is not None and selection.n and not selection.heldout_speaks_for_all:
        yield Notice(
            "heldout_coverage",
            f"Held-out samples cover {selection.n_remeasured:,} of the {count(selection.n, 'selected row')} "
            f"({percent(selection.n_remeasured / selection.n)}), which are too few or unlike the others: re-measure "
            "the rest.",
        )
