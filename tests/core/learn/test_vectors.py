import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from benchmarks.study.vectors import INFORMATIVE, draw, learned_from
from rarscope.core import RarscopeError, analyze, apply_detector, load_detector, read_table
from rarscope.core.learn import layers
from rarscope.core.learn.fitting import PAIRS
from rarscope.core.learn.inputs import choose_inputs, offers
from rarscope.core.learn.learned import learn, learned_sweeps
from rarscope.core.reading import Upload
from rarscope.core.results.layers import column_sweeps
from rarscope.core.text.learning import sweep_verdict
from tests.core.learn.helpers import codes

FRAME, _ALL = draw(np.random.default_rng(0), 200, 16, 3)
FRAME = FRAME.drop(columns="true_delta")
STATES = _ALL[:, INFORMATIVE - 2 : INFORMATIVE + 2]  # Layer 2 of these is the informative one.
IDS = np.array(FRAME["id"], dtype=str)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def npz(save=np.savez, **arrays):
    save("states.npz", **{"id": IDS} | arrays)
    return "states.npz"


def parquet(**columns):
    pd.DataFrame({"id": IDS} | columns)[::-1].to_parquet("states.parquet")
    return "states.parquet"


def as_csv(frame):
    return Upload("file.csv", frame.to_csv(index=False).encode())


def learned(source=FRAME, use=None, **reading):
    return analyze(read_table(source, k=8, **reading), detectors=[]).learn(use)


@pytest.mark.parametrize("width", [5, 70])
def test_each_fit_is_scikit_learn_s_ridge_on_the_other_three_folds(width):
    rng = np.random.default_rng(0)
    design, delta, weight = rng.normal(size=(60, width)), rng.normal(1, 1, 60), rng.random(60)
    fold = np.repeat(np.arange(5), 12)
    for pair, found in zip(PAIRS, layers._ridges(design.copy(), delta, weight, fold), strict=True):
        rows = ~np.isin(fold, pair)
        centred = delta[rows] - np.average(delta[rows], weights=weight[rows])
        ridge = Ridge(layers.PENALTIES[1] * width, fit_intercept=False).fit(design[rows], centred, weight[rows])
        assert found[1] == pytest.approx(ridge.coef_)


def test_the_informative_layer_is_found_and_the_others_show_nothing():
    analysis = learned_from(*draw(np.random.default_rng(1), 600, 16, 1.5))
    (sweep,) = learned_sweeps(analysis._store, True)
    assert analysis.learned.layers == {"hidden": INFORMATIVE}
    assert (sweep.winners, sweep.chosen) == ([INFORMATIVE], INFORMATIVE)
    assert analysis.leaderboard.best.name == "learned"


def test_a_fold_has_no_say_in_its_own_layer_or_penalty():
    problem = learned(vectors=npz(hidden=_ALL[:, :8])).learned._problem  # On noise, any change moves the choice.
    own, examples = problem.folds.of_row == 2, problem.examples
    spoiled = replace(examples, delta=np.where(own, -examples.delta, examples.delta))
    before, after = (problem.cross_fit(each, {}).scores for each in (examples, spoiled))
    assert np.corrcoef(before[own], after[own])[0, 1] == pytest.approx(1)
    assert np.corrcoef(before[~own], after[~own])[0, 1] < 0.9


def test_every_way_of_giving_layers_gives_the_same_scores():
    expected = learned(vectors=npz(hidden=STATES)).learned.scores
    by_layer = {f"layer_{number + 1}": STATES[:, number] for number in (3, 0, 2, 1)}
    ways = [
        lambda: learned(vectors=npz(np.savez_compressed, id=IDS[::-1].astype("S"), hidden=STATES[::-1].astype(">f8"))),
        lambda: learned(vectors=Upload("dropped.npz", Path(npz(hidden=np.asfortranarray(STATES))).read_bytes())),
        lambda: learned(vectors=npz(**by_layer)),
        lambda: learned(vectors=parquet(hidden=STATES.tolist())),
        lambda: learned(vectors=parquet(**{name: list(each) for name, each in by_layer.items()})),
        lambda: learned(FRAME.assign(hidden=STATES.tolist()), ["hidden"]),
        lambda: learned(as_csv(FRAME.assign(hidden=STATES.tolist())), ["hidden"]),
    ]
    for way in ways:
        assert way().learned.scores == pytest.approx(expected, abs=1e-6)
    assert ways[2]().learned.layers == {"layer_*": 3}


def test_an_embedding_is_read_as_numbers_in_a_list_or_in_numbered_columns():
    vectors = STATES[:, 2]
    expected = learned(vectors=npz(embedding=vectors)).learned.scores
    wide = FRAME.join(pd.DataFrame(vectors).add_prefix("emb_").iloc[:, ::-1])
    for analysis in (learned(as_csv(FRAME.assign(embedding=list(vectors)))), learned(wide, ["emb_*"])):
        assert analysis.learned.scores == pytest.approx(expected, abs=1e-6)
        assert analysis.detector("learned").measured.qini.above_zero


def test_vectors_are_of_unknown_origin_until_declared():
    table = read_table(FRAME.assign(embedding=STATES[:, 2].tolist()), k=8)
    asked, told = (analyze(table, origins=origins).learn() for origins in ({}, {"emb*": "independent"}))
    assert (asked.detector("learned").origin, told.detector("learned").origin) == ("unknown", "independent")
    assert "input_may_share_noise" in codes(asked.table.notices) - codes(told.table.notices)
    with pytest.raises(RarscopeError, match="comes from the graded samples"):
        analyze(table, origins={"embedding": "student"}).learn(["embedding"])


def test_lists_that_are_no_embedding_are_not_learned_from_by_default():
    rng = np.random.default_rng(0)
    lists = {
        "scores": rng.random((200, 32)).tolist(),  # One for each sample.
        "token_logprobs": [rng.random(20 + row % 7).tolist() for row in range(200)],
        "input_ids": rng.integers(999, size=(200, 64)).tolist(),
        "teacher_hidden": STATES[:, 2].tolist(),
        "student_hidden": STATES[:, 2].tolist(),
    }
    found = offers(read_table(FRAME.assign(**lists), k=32))
    assert [name for name in lists if name in found and found[name].usual] == ["student_hidden"]
    assert "teacher_hidden" not in found


class _Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def _with_nan():
    return np.where(np.arange(200)[:, None, None] == 7, np.nan, STATES)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (lambda: npz(id=IDS[1:], hidden=STATES[1:]), "no vector.* for 1 of 200 questions, starting with question 1 "),
        (lambda: npz(hidden=_with_nan()), "NaN or infinity, for 1 of 200 questions, starting with question 8 "),
        (lambda: npz(id=np.array([_Trap()] * 200), hidden=STATES), r"pickled.*dtype=str"),
        (lambda: npz(hidden=np.array([_Trap()] * 200)), "must hold plain numbers"),
        (lambda: npz(hidden=STATES.transpose(1, 0, 2)), r"\(4, 200, 16\).*\(200, layers, width\)"),
        (lambda: npz(id=np.resize(IDS[:100], 200), hidden=STATES), "row 101: 'q0' appears twice"),
        (lambda: npz(id=np.arange(200), hidden=STATES), "share no id"),
        (lambda: npz(), "holds no vectors"),
        (lambda: parquet(hidden=[[0.5] * (3 + (row == 0)) for row in range(200)]), "ragged: row 200 holds 4 numbers"),
        (lambda: Upload("cut.npz", Path(npz(hidden=STATES)).read_bytes()[:9000]), "cut.npz is damaged or incomplete"),
        (lambda: Upload("v.csv", b"id,x\n"), "as vectors in a .npz or Parquet file"),
    ],
)
def test_bad_vectors_are_refused_with_the_cause(file, message):
    with pytest.raises(RarscopeError, match=message):
        learned(vectors=file())
    assert not Path("unpickled").exists()


def test_a_vector_that_numpy_shortened_is_refused():
    with pytest.raises(RarscopeError, match="shortened"):
        learned(as_csv(FRAME.assign(embedding=list(np.ones((200, 1024))))), ["embedding"])


def test_a_skipped_question_needs_no_vector():
    kept = (FRAME["student_reward"] <= 0.75).to_numpy()
    analysis = learned(vectors=npz(id=IDS[kept], hidden=STATES[kept]), gate=0.75)
    assert analysis.learned.n == kept.sum() < 200


def test_progress_is_reported_for_each_layer():
    table, seen = read_table(FRAME, k=8, vectors=npz(hidden=STATES)), []
    learn(table, choose_inputs(table, ["hidden"]), lambda fraction, message: seen.append(fraction))
    assert len(seen) == 5
    assert seen == sorted(set(seen))


def test_a_saved_detector_carries_its_weights_and_checks_the_shape():
    analysis = learned(vectors=npz(hidden=STATES + 50))
    text = analysis.to_detector().to_json()
    saved, detector = json.loads(text), load_detector(Upload("detector.json", text.encode()))
    assert (saved["detector_format"], detector) == (2, analysis.to_detector())
    scores = apply_detector(detector, FRAME[["id"]], vectors="states.npz").frame["learned"]
    by_hand = saved["score"]["intercept"] + (STATES[:, 2] + 50) @ np.array(saved["score"]["vectors"][0]["weights"])
    assert scores.to_numpy() == pytest.approx(by_hand, abs=1e-6)
    assert scores.mean() == pytest.approx(analysis.distribution.mean.value, abs=0.02)
    assert np.corrcoef(scores, analysis.learned.scores)[0, 1] > 0.9
    for states, message in (
        (STATES[..., :9], "4 layers of 9 numbers.*4 layers of 16"),
        (STATES[:, 2], "reads layer 2"),
    ):
        with pytest.raises(RarscopeError, match=message):
            apply_detector(detector, FRAME[["id"]], vectors=npz(hidden=states))
    with pytest.raises(RarscopeError, match="reads the vectors 'hidden'"):
        apply_detector(detector, FRAME[["id"]])


def test_a_stored_detector_of_format_2_gives_the_scores_worked_out_by_hand():
    detector = load_detector(Path(__file__).parent / "fixtures" / "detector_format_2.json")
    routed = apply_detector(detector, pd.DataFrame({"hidden": [[[9, 9, 9], [1, 0, 2]], [[9, 9, 9], [0, 1, 0]]]}))
    assert routed.frame["learned"].tolist() == pytest.approx([0.02 + 0.1 + 2 * 0.05, 0.02 - 0.2])


def test_columns_named_for_layers_make_a_sweep_in_their_order():
    delta, rng = FRAME["teacher_reward"] - FRAME["student_reward"], np.random.default_rng(0)
    probes = {
        f"{stem}_{n}": rng.normal(size=200) + 5 * delta * (n == 10) for n in (10, 2, 1, 0) for stem in ("layer", "try")
    }
    board = analyze(FRAME.assign(**probes), origins={"layer_*": "independent"}).leaderboard
    (sweep,) = column_sweeps(board)
    assert (sweep.name, list(sweep.standings), sweep.winners) == ("layer_*", [0, 1, 2, 10], [10])
    assert sweep_verdict(sweep).endswith("Layer 10 gains most.")


def test_a_flat_sweep_names_no_layer_as_the_best():
    rng = np.random.default_rng(0)
    delta = rng.uniform(-0.5, 0.5, 500)
    frame = pd.DataFrame({"delta": delta} | {f"layer_{at}": delta + rng.normal(0, 1, 500) for at in range(4)})
    (sweep,) = column_sweeps(analyze(frame).leaderboard)
    assert sweep_verdict(sweep).endswith("looks best, but cannot be told from 3 others.")
