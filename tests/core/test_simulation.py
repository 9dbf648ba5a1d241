import json

import numpy as np
import pandas as pd
import pytest

from rarscope.core import RarscopeError, simulate
from rarscope.core.simulation import draw_questions
from tests.core.builders import simulated, simulated_analysis


def test_a_seed_fixes_the_table():
    pd.testing.assert_frame_equal(simulate(rows=50, seed=1), simulate(rows=50, seed=1))
    assert not simulate(rows=50, seed=1).equals(simulate(rows=50, seed=2))


def test_the_card_like_world_has_the_cards_figures():
    found = simulated_analysis().distribution
    assert found.skipped / found.total == pytest.approx(9_199 / 30_000, abs=0.01)
    assert found.mean.value == pytest.approx(0.033, abs=0.003)
    assert found.helped / found.n == pytest.approx(0.5, abs=0.02)
    assert found.significance.fisher / found.n == pytest.approx(3_176 / 20_801, abs=0.01)


@pytest.mark.parametrize("remeasure", ["all", "winners", "none"])
def test_lists_rewards_and_skips_agree(remeasure):
    for row in simulated(rows=300, k=8, remeasure=remeasure).itertuples():
        student = json.loads(row.student_samples)
        assert np.mean(student[:8]) == row.student_reward
        assert pd.isna(row.teacher_samples) == (row.student_reward > 0.75) == pd.notna(row.skipped_reason)
        again = {"all": row.student_reward <= 0.75, "winners": row.delta_rar >= 0.25, "none": False}[remeasure]
        assert len(student) == (16 if again else 8)
        if pd.notna(row.teacher_samples):
            assert np.mean(json.loads(row.teacher_samples)[:8]) - row.student_reward == row.delta_rar


def test_the_worlds_are_as_described():
    def drawn(world):
        return draw_questions(np.random.default_rng(0), 60_000, world, 6)

    assert not drawn("no-effect").true_delta.any()
    assert np.mean(drawn("few-helped").true_delta > 0) == pytest.approx(0.08, abs=0.005)
    hard = drawn("hard-helped")
    assert hard.true_delta[hard.ease < -1].mean() > 0 > hard.true_delta[hard.ease > 1].mean()
    assert np.corrcoef(hard.ease[::6], hard.ease[1::6])[0, 1] == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("options", [{"rows": 0}, {"k": 0}, {"world": "mars"}, {"gate": 2}, {"remeasure": "some"}])
def test_bad_options_are_named(options):
    with pytest.raises(RarscopeError, match=next(iter(options))):
        simulate(**options)


def test_text_signal_changes_the_question_alone_and_not_its_length():
    plain, telling = (simulate(rows=2000, seed=4, text_signal=signal) for signal in (False, True))
    assert telling.drop(columns="question").equals(plain.drop(columns="question"))
    assert (telling["question"].str.len() - plain["question"].str.len()).nunique() == 1
    by_word = [
        telling.loc[telling["question"].str.contains(word), "true_delta"].mean() for word in ("unless", "simply")
    ]
    assert by_word[0] > by_word[1] + 0.05
