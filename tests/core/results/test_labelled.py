import pytest

from rarscope.core import analyze
from tests.core.builders import labelled_column, simulated


@pytest.mark.parametrize("samples", ["original", "pooled"])
def test_deleting_the_skipped_rows_leaves_no_bias(samples):
    frame = simulated(rows=12_000, k=8)
    analysis = analyze(frame[frame["skipped_reason"].isna()], samples=samples)
    error = analysis._labelled.posterior_delta - labelled_column(analysis, "true_delta")
    assert error.mean() == pytest.approx(0, abs=0.005)


def test_one_sample_a_side_has_no_model():
    labelled = analyze(simulated(rows=300, k=1, gate=1.0))._labelled
    assert labelled.model is None
    assert "k = 1" in labelled.why_no_model
