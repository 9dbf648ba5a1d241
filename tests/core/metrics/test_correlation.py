import numpy as np
import pytest

from rarscope.core.metrics.correlation import correlation


def drawn(rng, rates, k=4):
    """Two deltas against one baseline, with their noise."""
    rewards = rng.binomial(k, rates) / k
    noise = rewards * (1 - rewards) / (k - 1)
    return *(rewards[1:] - rewards[0]), None, (noise[1] + noise[0], noise[2] + noise[0], noise[0])


def test_as_measured_it_is_pearsons_with_the_jackknifes_error():
    first, second = np.random.default_rng(0).exponential(size=(2, 1500)).cumsum(axis=0)
    found = correlation(first, second)
    without = [np.corrcoef(np.delete(first, at), np.delete(second, at))[0, 1] for at in range(1500)]
    assert found.value == pytest.approx(np.corrcoef(first, second)[0, 1])
    assert found.se == pytest.approx(np.sqrt(1499 * np.var(without)), rel=0.03)


def test_a_shared_baselines_luck_is_removed_and_the_interval_covers():
    rng = np.random.default_rng(0)
    found, measured = [], []
    for _ in range(200):
        arguments = drawn(rng, np.vstack([np.full(2000, 0.5), rng.random((2, 2000))]))
        found.append(correlation(*arguments))
        measured.append(correlation(*arguments[:2]).value)
    assert np.mean(measured) == pytest.approx(1 / 3, abs=0.01)  # The true deltas are independent.
    assert np.mean([each.value for each in found]) == pytest.approx(0, abs=0.01)
    assert 0.91 <= np.mean([each.low <= 0 <= each.high for each in found]) <= 0.99


def test_deltas_that_are_only_noise_have_no_corrected_correlation():
    rng = np.random.default_rng(0)
    assert correlation(*drawn(rng, np.tile(rng.random(2000), (3, 1)))) is None


@pytest.mark.parametrize(("first", "second"), [(np.arange(9.0), np.arange(9.0)), (np.full(20, 0.1), np.arange(20.0))])
def test_too_few_or_constant_deltas_have_none(first, second):
    assert correlation(first, second) is None
