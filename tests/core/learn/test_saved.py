import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from rarscope.core import RarscopeError, analyze, apply_detector, load_detector, save_detector, simulate
from rarscope.core.reading import Upload
from rarscope.core.text.learning import saved_verdict
from tests.core.learn.helpers import learned_from_text, questions

STORED = Path(__file__).parent / "fixtures" / "detector_format_1.json"


def test_a_stored_detector_gives_the_scores_worked_out_by_hand():
    new = pd.DataFrame(
        {"question": ["Unless it's red", "simply", None], "depth": ["D5", "D9", "d2"], "probe": [0.5, 9, None]}
    )
    routed = apply_detector(load_detector(STORED), new)
    # The first text has five words and four pairs, so each of its terms counts a third.
    first = 0.02 + (0.3 + 0.06) / 3 + 0.01 + 0.025
    assert routed.frame["learned"].tolist() == pytest.approx([first, 0.02 - 0.12 + 0.05, 0.02 - 0.03])
    assert routed.frame["use_teacher"].tolist() == [True, False, False]


def test_a_detector_is_saved_whole_with_its_figures(tmp_path):
    analysis = learned_from_text()
    selection = analysis.select("learned", fraction=0.3)
    detector = analysis.to_detector(selection)
    save_detector(detector, tmp_path / "saved.json")
    assert load_detector(tmp_path / "saved.json") == detector
    stored = json.loads((tmp_path / "saved.json").read_text())
    assert (stored["threshold"], stored["training"]["sha256"]) == (selection.threshold, analysis.table.digest)
    assert stored["training"]["qini"]["value"] == analysis.detector("learned").corrected.qini.value
    assert stored["training"]["payoff"]["low"] == selection.corrected_payoff.low


def test_a_file_saved_again_by_a_windows_editor_opens():
    data = b"\xef\xbb\xbf" + STORED.read_bytes().replace(b"\n", b"\r\n")
    assert load_detector(Upload("edited.json", data)) == load_detector(STORED)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"detector_format": 1', '"detector_format": 3', "newer rarscope"),
        ('"detector_format": 1', '"detector_format": 0', "not a saved detector"),
        ('"detector_format": 1', '"detector_format": true', "not a saved detector"),
        ('"detector_format": 1,', "", "not a saved detector"),
        ("]\n }\n}", "", "cut short"),
        ('"threshold": 0.05', '"threshold": NaN', "damaged at threshold"),
        ('"threshold": 0.05', '"threshold": "0.05"', "damaged at threshold"),
        ('"unless": 0.3', '"unless": null', r"damaged at score\..*unless"),
        ("[-1.0, 0.0, 1.0]", "[1.0, 0.0, -1.0]", "knots must ascend"),
        ('"kind": "text"', '"kind": "number"', "needs knots"),
        ('"rows": ', '"rows": -', "damaged at training.*rows must be"),
        ('"fraction_with_skipped": 0', '"fraction_with_skipped": 7', "damaged at training.*from 0 to 1"),
    ],
)
def test_damage_is_named(old, new, message):
    text = STORED.read_text()
    assert old in text
    with pytest.raises(RarscopeError, match=message):
        load_detector(Upload("detector.json", text.replace(old, new).encode()))


def test_what_is_no_detector_is_refused(tmp_path):
    for source, message in [(tmp_path, "Cannot read"), (tmp_path / "absent", "Cannot read"), (3, "Cannot open")]:
        with pytest.raises(RarscopeError, match=message):
            load_detector(source)
    with pytest.raises(RarscopeError, match="not a saved detector"):
        load_detector(Upload("model.bin", bytes(range(256))))


def test_a_rule_that_needs_the_teacher_cannot_be_saved():
    frame = questions(300)
    analysis = analyze(frame.assign(teacher_tokens=range(300)), detectors=["teacher_tokens"])
    for by, message in (("delta", "New questions have no delta"), ("teacher_tokens", "teacher's samples")):
        with pytest.raises(RarscopeError, match=message):
            analysis.to_detector(analysis.select(by, fraction=0.5))
    with pytest.raises(RarscopeError, match="Nothing has been learned"):
        analysis.to_detector()


def test_the_learned_detector_cannot_be_saved_upside_down():
    with pytest.raises(RarscopeError, match="lower is not better"):
        replace(learned_from_text(), lower=frozenset(["learned"])).to_detector()


def test_a_payoff_that_owes_something_to_luck_is_not_saved():
    analysis = analyze(questions(300, k=1, gate=1))
    selection = analysis.select("headroom", 1)
    assert selection.payoff.above_zero
    training = analysis.to_detector(selection).training
    assert (training.payoff, training.beats_random) == (None, False)


def test_saving_says_when_the_saved_model_would_route_another_share():
    frame = simulate(rows=500, seed=3, k=8, text_signal=True, remeasure="all")
    analysis = analyze(frame).learn(["depth"])
    detector = analysis.to_detector(analysis.select("learned", fraction=0.3))
    routed = apply_detector(detector, frame.dropna(subset="teacher_reward")[["depth"]])
    assert routed.fraction < detector.training.fraction - 0.2
    assert detector.training.fraction_as_saved == pytest.approx(routed.fraction, abs=0.05)
    assert "the saved model" in saved_verdict(detector)
    analysis = learned_from_text()
    assert "the saved model" not in saved_verdict(analysis.to_detector(analysis.select("learned", fraction=0.3)))
