import json

import numpy as np
import pandas as pd

from rarscope.core import analyze
from tests.core.builders import simulated_analysis

CODELLAMA = "cruxeval_output_codellama34b_cot_t08.csv"


def test_codellamas_stored_order_is_not_random(real_data):
    message = analyze(real_data / "tables" / CODELLAMA).order_notices[0].message
    assert all(part in message for part in ("student", "43.3%", "35.3%"))


def test_shuffled_lists_raise_no_warning(real_data):
    frame, rng = pd.read_csv(real_data / "tables" / CODELLAMA), np.random.default_rng(0)
    for side in ("student_samples", "teacher_samples"):
        frame[side] = [rng.permutation(json.loads(samples)).tolist() for samples in frame[side]]
    assert not analyze(frame).order_notices


def test_a_gate_is_not_mistaken_for_order():
    assert not simulated_analysis().order_notices
