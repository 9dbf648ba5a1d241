"""Real tables against the answers of grf, scikit-learn and SciPy."""

import json

import pytest

from rarscope.core import analyze

TABLES = (
    "cruxeval_output_codellama34b_cot_t08.csv",
    "cruxeval_output_gpt35_cot_t02.csv",
    "game24_gpt4_cot_k100.csv",
    "routellm_gsm8k_k1.csv",
)


@pytest.fixture(scope="module")
def answers(real_data):
    return json.loads((real_data / "expected.json").read_text())


def exactly(value):
    return pytest.approx(value, abs=1e-9, rel=0)


@pytest.mark.parametrize("name", TABLES)
def test_counts_areas_and_errors(real_data, answers, name):
    expected, found = answers[name], analyze(real_data / "tables" / name).to_dict()
    assert found["rows"]["labelled"] == expected["labelled"]
    assert found["delta"]["mean"]["value"] == exactly(expected["mean_delta"])
    for test in ("fisher", "bonferroni", "bh"):
        assert found["delta"][f"{test}_significant"] == expected[f"{test}_significant"]
    for detector, theirs in expected["detectors"].items():
        ours = found["detectors"][detector]
        assert ours["auc"]["value"] == exactly(theirs["auc_top_tenth"])
        assert ours["auc_fraction"] == exactly(expected["top_tenth_realised"])
        for area in ("autoc", "qini"):
            assert ours[area]["value"] == exactly(theirs[area])
            if expected["labelled"] >= 800:
                assert ours[area]["se"] == pytest.approx(theirs[f"{area}_se"], rel=0.1)


def test_the_remeasured_table(real_data, answers):
    expected, analysis = answers["cruxeval_remeasured.csv"], analyze(real_data / "tables" / "cruxeval_remeasured.csv")
    found, winners = analysis.distribution, analysis.select("delta", 0.4)
    assert (found.total, found.labelled, found.skipped) == tuple(expected[k] for k in ("total", "labelled", "skipped"))
    assert found.mean.value == exactly(expected["mean_delta"])
    assert winners.measured.value == exactly(expected["selection"]["measured"])
    assert winners.heldout.value == exactly(expected["selection"]["heldout"])
    assert (winners.n, round(winners.measured.value, 4), round(winners.heldout.value, 4)) == (118, 0.5407, 0.3034)
    assert winners.predicted.low < winners.heldout.value < winners.predicted.high
