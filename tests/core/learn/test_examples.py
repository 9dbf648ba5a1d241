import numpy as np
import pandas as pd
import pytest

from rarscope.core import read_table
from rarscope.core.data.detector import left_out_grades
from rarscope.core.learn.examples import leaving_out, whole_rows
from rarscope.core.results.labelled import LabelledRows


def test_leaving_out_by_hand():
    """With a gate of 3 in 4, a row at 3 passes only when a right sample is left out."""
    frame = pd.DataFrame({"student_correct": [1, 3], "teacher_correct": [2, 2], "k": 4})
    labelled = LabelledRows(read_table(frame, gate=0.75))
    found = leaving_out(labelled, left_out_grades(labelled.table.original.counts))
    assert found.delta.tolist() == [[-0.5, -0.5], [0.5, 0.5]]
    assert found.weight.tolist() == [[0.25, 0.75], [0.75, 0]]
    for examples in (found, whole_rows(labelled)):
        assert [part.tolist() for part in examples.by_row] == [[0.25, -0.5], [1, 0.75]]


@pytest.mark.parametrize("spread", [0.0, 0.3])
def test_rows_weigh_one_over_their_variance(spread):
    rng, k = np.random.default_rng(0), np.resize([2, 32], 20_000)
    shift = rng.choice([-spread, spread], len(k))
    student, teacher = rng.binomial(k, 0.5), rng.binomial(k, 0.5 + shift)
    frame = pd.DataFrame({"student_correct": student, "teacher_correct": teacher, "k": k})
    precision = whole_rows(LabelledRows(read_table(frame))).precision
    noise = 0.5 - spread**2  # of one sample a side
    assert precision[1] / precision[0] == pytest.approx((spread**2 + noise / 2) / (spread**2 + noise / 32), rel=0.12)
