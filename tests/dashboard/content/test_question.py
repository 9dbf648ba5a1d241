import re
from pathlib import Path

import pandas as pd
import pytest

from rarscope.core import analyze
from rarscope.dashboard.content.questions import question_html

WITHOUT_TEXTS = Path(__file__).parents[2] / "core" / "annotate" / "format_2.jsonl"


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (
            WITHOUT_TEXTS,
            ["Teacher: 3 of 4 right, then 1 of 2 in later rounds", "Right: true 4 answers", "--keep-texts"],
        ),
        (pd.DataFrame({"delta": [0.5, 0]}), ["row 1: delta +50.0 points", "Add a question column", "--keep-texts"]),
        (
            pd.DataFrame(
                {"student_reward": [0.31, 0], "teacher_reward": [0.9, 0], "teacher_response": ["Yes.", "No."]}
            ),
            ["No grade of its own 1 answer Yes."],
        ),
    ],
)
def test_a_question_shows_as_much_as_its_file_holds(source, shown):
    text = " ".join(re.sub("<.*?>", "", question_html(analyze(source)._rule("delta"), 0)).split())
    assert [phrase for phrase in shown if phrase not in text] == []
