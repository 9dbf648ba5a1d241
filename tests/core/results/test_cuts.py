import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarscope.core import analyze
from rarscope.core.results.cuts import amount_for, cut_amounts, scale_of, score_histogram, shortest_between

ROWS = 3000
rng = np.random.default_rng(0)
SCORES = {
    "normal": (rng.standard_normal(ROWS), "linear"),
    "tiny": (1e-20 * rng.random(ROWS), "linear"),
    "five_values": (rng.integers(1, 6, ROWS), "linear"),
    "lognormal": (rng.lognormal(0, 3, ROWS), "log"),
    "cauchy": (rng.standard_cauchy(ROWS), "rank"),
    "sentinel": (np.append(1000 + rng.random(ROWS - 1), -99999), "rank"),
    "mostly_zero": (rng.lognormal(0, 3, ROWS) * (rng.random(ROWS) < 0.3), "rank"),
}
FRAME = pd.DataFrame({"delta": rng.integers(-4, 5, ROWS) / 8, **{name: score for name, (score, _) in SCORES.items()}})


@pytest.fixture(scope="module", params=[False, True], ids=["higher", "lower"])
def analysis(request):
    return analyze(FRAME, detectors=SCORES, lower=SCORES if request.param else ())


@pytest.mark.parametrize("way", ["threshold", "fraction", "rows"])
@pytest.mark.parametrize("name", SCORES)
def test_cuts_run_from_the_tightest_to_all_rows_in_small_steps(analysis, name, way):
    ranking = analysis._rule(name).ranking
    kept = [analysis.select(name, **{way: amount}).n for amount in cut_amounts(analysis._rule(name), way)]
    steps = np.diff(kept)
    assert (kept[0], kept[-1]) == (ranking.sizes[0], ROWS)
    assert len(kept) <= 205
    assert steps.min() > 0
    assert steps.max() <= ranking.sizes.max() + 0.03 * ROWS


def test_thresholds_are_round_numbers():
    inner = cut_amounts(analyze(FRAME)._rule("normal"), "threshold")[1:-1]
    assert {0.0, 0.5, -1.25} <= set(inner)
    assert all(threshold == round(threshold, 2) for threshold in inner)


@pytest.mark.parametrize("name", SCORES)
def test_a_heavy_tail_does_not_crowd_the_scores_together(analysis, name):
    scale, distinct = scale_of(analysis._rule(name)), np.unique(FRAME[name])
    lower_quartile, upper_quartile = scale.places(np.quantile(distinct, [0.25, 0.75]))
    assert scale.kind == SCORES[name][1]
    assert upper_quartile - lower_quartile > 0.1


def test_the_histogram_is_numpy_s(analysis):
    found = score_histogram(analysis._rule("normal"))
    assert found.rows[np.argsort(found.places)].tolist() == np.histogram(FRAME["normal"], 60)[0].tolist()
    found = score_histogram(analysis._rule("five_values"))
    assert dict(zip(1 + 4 * found.places, found.rows, strict=True)) == FRAME["five_values"].value_counts().to_dict()


@given(st.integers(1, ROWS), st.sampled_from(["threshold", "fraction", "rows"]))
def test_an_amount_keeps_exactly_its_rows_and_meets_no_tie(analysis, groups, way):
    selection = analysis.select("cauchy", **{way: amount_for(analysis._rule("cauchy"), groups, way)})
    assert (selection.n, selection.tie_notice) == (groups, None)


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2).map(sorted))
def test_the_shortest_decimal_lies_between(ends):
    assert ends[0] <= shortest_between(*ends) <= ends[1]
