import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarscope.core import RarscopeError
from rarscope.core.learn.folds import deal_folds

ROWS = 600
EVERY = np.ones(ROWS, dtype=bool)
IDS = pd.Series([f"q{row}" for row in range(ROWS)])


def folds_spanned(folds, label):
    return pd.Series(folds.of_row).groupby(label).nunique().max()


@given(st.integers(0, 1000))
def test_clusters_and_equal_texts_share_a_fold_whatever_the_row_order(seed):
    rng = np.random.default_rng(seed)
    theory, text = rng.integers(200, size=ROWS), rng.integers(10_000, size=ROWS)
    folds = deal_folds(EVERY, {"theory": theory, "text": text}, cluster="theory", ids=IDS)
    assert (folds.together, folds_spanned(folds, theory), folds_spanned(folds, text)) == (("theory", "text"), 1, 1)
    assert np.bincount(folds.of_row).max() <= ROWS / 4
    order = rng.permutation(ROWS)
    shuffled = deal_folds(EVERY, {"theory": theory[order], "text": text[order]}, cluster="theory", ids=IDS[order])
    assert (shuffled.of_row == folds.of_row[order]).all()


def test_a_text_that_would_chain_all_clusters_together_is_passed_over():
    theory, statement = np.arange(ROWS) // 6, np.arange(ROWS) % 41
    folds = deal_folds(EVERY, {"theory": theory, "statement": statement}, cluster=None, ids=IDS)
    assert (folds.together, folds.apart, folds_spanned(folds, theory)) == (("theory",), ("statement",), 1)


def test_folds_do_not_follow_a_sorted_file():
    """Dealt in file order, a file sorted by delta would give every fold the same deltas, and flatter the scores."""
    fold = deal_folds(EVERY, {}, cluster=None, ids=None).of_row
    assert np.bincount(fold).tolist() == [120] * 5
    assert np.bincount(fold[:100]).tolist() != [20] * 5


def test_a_share_of_the_order_takes_that_share_of_every_fold():
    folds = deal_folds(EVERY, {}, cluster=None, ids=IDS)
    assert np.bincount(folds.of_row[folds.order < 0.25]).tolist() == [30] * 5


def test_too_few_clusters_are_refused():
    with pytest.raises(RarscopeError, match="4 clusters, and learning needs 8"):
        deal_folds(EVERY, {"depth": np.arange(ROWS) % 4}, cluster="depth", ids=IDS)
