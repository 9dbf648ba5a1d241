"""Which samples of a staged file each figure rests on."""

import numpy as np
import pandas as pd
import pytest

from rarscope.core import analyze
from rarscope.core.metrics.staging import predicted_gain
from rarscope.core.text.verdicts import curse_verdict
from tests.core.builders import warning_codes
from tests.core.staged_runs import KEEP, counts_at, staged_frame, staged_run


@pytest.fixture(scope="module")
def staged():
    return analyze(staged_frame())


def test_figures_of_the_whole_file_are_those_of_the_first_round(staged):
    whole, first = staged.to_dict(), analyze(staged_frame(rounds=1)).to_dict()
    for key in ("delta", "detectors"):
        assert whole[key] == first[key]
    by_delta = staged.select("delta", 0.5)
    assert "in the first round" in curse_verdict(by_delta)


def test_the_posterior_selects_and_predicts_on_every_round(staged):
    truth, grades, rounds = staged_run()
    counts, kept = counts_at(grades, rounds.sum(axis=0)), staged.select("posterior", rows=KEEP)
    on_first = analyze(staged_frame(rounds=1)).select("posterior", rows=KEEP)
    delivered = truth[kept.members].mean()
    assert delivered > truth[on_first.members].mean() + 0.04
    assert kept.measured.value == pytest.approx(counts.delta[kept.members].mean())
    assert kept.predicted.low < delivered < kept.predicted.high < kept.predicted.low + 0.08 < kept.measured.value + 0.08
    assert kept.predicted.value == pytest.approx(predicted_gain(counts, keep=kept.n))
    assert "over all the staged rounds" in curse_verdict(kept)
    assert not warning_codes(staged, kept) - {"tie"}
    assert staged.to_frame(kept)["posterior_delta"].min() == pytest.approx(kept.threshold, abs=1e-3)


def test_later_samples_are_held_out(staged):
    _, grades, rounds = staged_run()
    kept, k = staged.select("posterior", rows=KEEP), rounds.sum(axis=0)
    more = 16 * np.isin(np.arange(len(k)), kept.members)
    again = analyze(staged_frame(heldout=more)).select("posterior", rows=KEEP)
    later = [np.diff(grades[:, row, k[row] : k[row] + 16].mean(axis=1))[0] for row in kept.members]
    assert (again.members.tolist(), again.predicted) == (kept.members.tolist(), kept.predicted)
    assert again.heldout_speaks_for_all
    assert again.heldout.value == pytest.approx(np.mean(later))
    assert again.curse.value == pytest.approx(kept.measured.value - np.mean(later))


def test_pooling_a_file_without_k_selection_predicts_the_same_and_does_not_call_that_inflated(staged):
    pooled = analyze(staged_frame().drop(columns="k_selection"), samples="pooled")
    kept = pooled.select("posterior", rows=KEEP)
    assert kept.predicted == staged.select("posterior", rows=KEEP).predicted
    assert pooled.distribution.noise_only is None
    assert not any("inflates" in notice.message for notice in pooled.warnings(kept))


def test_a_staged_file_of_bare_counts_is_not_taken_for_a_flat_one(staged):
    _, grades, rounds = staged_run()
    counts = counts_at(grades, rounds.sum(axis=0))
    bare = analyze(
        pd.DataFrame({"student_correct": counts.student, "teacher_correct": counts.teacher, "k": counts.student_k})
    )
    assert bare.select("posterior", rows=KEEP).predicted == staged.select("posterior", rows=KEEP).predicted
    assert (bare.distribution.noise_only, bare.distribution.corrected_mean) == (None, None)


def test_a_staged_file_with_no_effect_claims_none():
    analysis = analyze(staged_frame("no-effect"))
    predicted = analysis.select("posterior", rows=KEEP).predicted
    assert analysis.distribution.looks_like_noise
    assert predicted.low < 0 < predicted.high
    assert abs(predicted.value) < 0.02
