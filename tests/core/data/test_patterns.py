import numpy as np
import pytest

from rarscope.core.data.patterns import distinct


@pytest.mark.parametrize("scale", [1, 10**6])
def test_distinct_rows_are_numbered_in_sorted_order_even_where_one_key_would_overflow(scale):
    rows = scale * np.random.default_rng(0).integers(3, size=(200, 4))
    codes, example = distinct(*rows.T)
    expected, inverse = np.unique(rows, axis=0, return_inverse=True)
    np.testing.assert_array_equal(rows[example], expected)
    np.testing.assert_array_equal(codes, inverse)
