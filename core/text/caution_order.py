"""The order in which cautions are shown. A page has room for two, so the first two must be those that matter most."""

from collections.abc import Iterable

from rarscope.core.data.errors import Notice

# The most serious come first. A code that is not listed comes after all of these.
_ORDER = (
    # There may be nothing here, or the file may not hold what it seems to.
    "nothing_selected",
    "identical_samples",
    "samples_repeat",
    "runs_copied",
    "k_assumed",
    "floor_possible",
    "gate_possible",
    "noise_only",
    "preselected",
    "heldout_spent",
    "runs_mismatched",
    "different_targets",
    "run_order",
    "graded_by_score",
    "grade_scale",
    "accuracy_preferred",
    "rare_conditions",
    "files_left_out",
    "unmatched_ids",
    "coverage_differs",
    "pair_only",
    # The figures shown are too high.
    "origin_overruled",
    "scores_missing_by_result",
    "inflated",
    "gate_uncorrected",
    "input_may_share_noise",
    "texts_span_folds",
    "may_share_noise",
    "no_prediction",
    "sample_order",
    # The figures speak for fewer rows, or less surely, than they seem to.
    "heldout_subset",
    "few_clusters",
    "few_rows",
    "few_common_rows",
    "few_selected",
    "heldout_coverage",
    "tie",
    # A saved detector may not suit the questions that it is applied to.
    "never_beat_random",
    "training_file",
    "vocabulary_differs",
    "share_differs",
)


def most_serious_first(notices: Iterable[Notice]) -> list[Notice]:
    """Each message once. Equally serious ones keep their order."""
    distinct = {notice.message: notice for notice in notices}.values()
    return sorted(distinct, key=lambda notice: _ORDER.index(notice.code) if notice.code in _ORDER else len(_ORDER))
