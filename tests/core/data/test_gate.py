import numpy as np
import pandas as pd
import pytest

from rarscope.core import RarscopeError, analyze, read_table
from rarscope.core.data.gate import largest_passing_count, with_gate
from tests.core.builders import frame_of, simulated, warning_codes


def without_skipped_rows():
    frame = simulated(rows=6000)
    return frame[frame["skipped_reason"].isna()]


def test_the_gate_is_inferred_from_the_skips_or_from_a_cliff():
    for frame in (simulated(rows=6000), without_skipped_rows()):
        table = read_table(frame)
        assert (table.gate, table.gate_inferred) == (0.75, True)


@pytest.mark.parametrize("skips_deleted", [False, True])
def test_a_few_lost_teachers_do_not_hide_the_gate(skips_deleted):
    frame = (without_skipped_rows() if skips_deleted else simulated(rows=6000))[["student_reward", "teacher_reward"]]
    frame.loc[frame.index[::50], "teacher_reward"] = np.nan
    assert read_table(frame, k=32).gate == 0.75


def test_a_gate_that_some_rows_slipped_through_is_not_taken_for_none():
    frame, ungated = (simulated(rows=6000, world="no-effect", k=8, gate=gate) for gate in (0.75, 1.0))
    intact = analyze(frame.copy()).distribution.corrected_mean
    slipped = frame.index[frame["student_reward"] == 1][:3]
    frame.loc[slipped] = ungated.loc[slipped]
    analysis = analyze(frame)
    assert analysis.distribution.mean.above_zero
    assert (analysis.distribution.corrected_mean, analysis.distribution.noise_only) == (None, None)
    assert "gate_uncorrected" in warning_codes(analysis)
    assert analysis._labelled.posterior_delta.mean() == pytest.approx(0, abs=0.008)
    assert analyze(read_table(frame, gate=0.75)).distribution.corrected_mean == intact


def test_teachers_lost_at_random_leave_no_bias_to_remove():
    frame = simulated(rows=2000, gate=1.0)[["student_reward", "teacher_reward"]]
    frame.loc[::5, "teacher_reward"] = np.nan
    found = analyze(frame).distribution
    assert found.corrected_mean == found.mean


def test_no_gate_is_invented():
    assert read_table(frame_of([0, 1, 2, 3, 4], [1, None, 3, 3, None], 4)).gate is None
    assert read_table(simulated(rows=2000, gate=1.0)).gate is None
    assert read_table(frame_of([0, 1, 2, 3], [1, None, 3, 4], 4)).gate is None


def test_lowering_equals_annotating_under_the_lower_gate():
    lowered = analyze(read_table(simulated(rows=2000), gate=0.5))
    direct = analyze(simulated(rows=2000, gate=0.5))
    mine, theirs = (analysis.to_dict(analysis.select("delta", 0.25)) for analysis in (lowered, direct))
    for key in ("rows", "delta", "selection"):
        assert mine[key] == theirs[key]


def test_raising_says_how_many_rows_wait():
    frame = simulated(rows=2000)
    table = read_table(frame, gate=0.9)
    waiting = frame["student_reward"].between(0.76, 0.9).sum()
    assert table.gate == 0.75
    assert f"{waiting} skipped rows" in next(n.message for n in table.notices if n.code == "gate_raised")


def test_raising_keeps_the_correction_when_the_skipped_rows_were_deleted():
    table = read_table(without_skipped_rows(), gate=0.9)
    assert table.gate == 0.75
    assert "gate_raised" in {notice.code for notice in table.notices}
    assert read_table(without_skipped_rows(), gate=1.0).gate == 1


@pytest.mark.parametrize(("gate", "message"), [(1.5, "from 0 to 1"), (0.1, "skips every row")])
def test_impossible_gates_are_refused(gate, message):
    with pytest.raises(RarscopeError, match=message):
        with_gate(read_table(frame_of([1, 2], [3, 4], 4)), gate)


def test_the_largest_passing_count_survives_float_noise():
    assert largest_passing_count(np.array([32, 5, 1]), 0.75).tolist() == [24, 3, 0]
    assert largest_passing_count(np.array([100]), 0.29).tolist() == [29]


def test_a_gate_that_passes_only_zeros_cannot_be_corrected():
    assert analyze(simulated(rows=300, k=1)).distribution.corrected_mean is None


def test_counts_that_fall_away_by_themselves_are_no_gate():
    def gate_of(student):
        return read_table(pd.DataFrame({"student_correct": student, "teacher_correct": 1, "k": 2})).gate

    assert gate_of([0] * 2949 + [1] * 51) is None
    assert gate_of([0] * 1500 + [1] * 1500) == 0.5
