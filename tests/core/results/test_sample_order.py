import json

import numpy as np
import pandas as pd

from rarscope.core import read_table
from rarscope.core.results.sample_order import sample_order_notices
from tests.core.builders import simulated_analysis

CODELLAMA = "cruxeval_output_codellama34b_cot_t08.csv"


def test_codellamas_stored_order_is_not_random(real_data):
    message = sample_order_notices(read_table(real_data / "tables" / CODELLAMA))[0].message
    assert all(part in message for part in ("student", "43.3%", "35.3%"))


def test_shuffled_lists_raise_no_warning(real_data):
    frame, rng = pd.read_csv(real_data / "tables" / CODELLAMA), np.random.default_rng(0)
    for side in ("student_samples", "teacher_samples"):
        frame[side] = [rng.permutation(json.loads(samples)).tolist() for samples in frame[side]]
    assert not sample_order_notices(read_table(frame))


def test_a_gate_is_not_mistaken_for_order():
    assert not sample_order_notices(simulated_analysis().table)
