"""Row order, column order and the other detectors present change no figure."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarscope.core import analyze, read_table, simulate

seeds = st.integers(0, 10**6)
DETECTORS = ("probe_strong", "difficulty", "headroom")


def flattened(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf: found for key, child in children for leaf, found in flattened(child, f"{path}/{key}").items()}


def table_of(seed, tied):
    frame = simulate(rows=150, seed=seed, k=6, remeasure="all" if seed % 2 else "winners")
    frame.loc[::7, "difficulty"] = np.nan
    return frame.round({"probe_strong": 1, "difficulty": 0}) if tied else frame


def figures(frame, clustered, by, detectors=DETECTORS):
    analysis = analyze(read_table(frame, cluster="theory_id" if clustered else "none"), detectors=detectors, cost=0.01)
    found = analysis.to_dict(analysis.first_selection(by))
    for name in DETECTORS:
        result = analysis.detector(name)
        evaluation = result._rule.evaluation(True)
        band = evaluation.band(analysis.cost)
        found["detectors"][name]["curves"] = [
            evaluation.curve(analysis.cost).payoff.tolist(),
            result.auc_curve.auc.tolist(),
            band and band.margin.tolist(),
        ]
    del found["file"]
    return found


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("by", ["posterior", "headroom"])
@settings(max_examples=3)
@given(seeds, st.booleans())
def test_shuffling_rows_and_columns(by, clustered, seed, tied):
    frame = table_of(seed, tied)
    shuffled = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    expected = flattened(figures(frame, clustered, by))
    assert flattened(figures(shuffled, clustered, by)) == pytest.approx(expected, abs=1e-9)


@settings(max_examples=4)
@given(seeds, st.booleans(), st.booleans())
def test_adding_detectors(seed, tied, clustered):
    frame = table_of(seed, tied)
    alone = figures(frame.drop(columns=["probe_weak", "random_score"]), clustered, "difficulty")
    crowded = figures(frame.assign(sparse=frame["probe_weak"][::2]), clustered, "difficulty", detectors=None)
    for found in (*alone["detectors"].values(), *crowded["detectors"].values()):
        del found["beats_random"], found["better_reversed"]  # These tests allow for the number of detectors.
    assert {name: crowded["detectors"][name] for name in DETECTORS} == alone["detectors"]
    assert crowded["delta"] == alone["delta"]
