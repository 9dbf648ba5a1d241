import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarscope.core import analyze, simulate
from rarscope.core.reading import Upload
from rarscope.dashboard.state import link
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.link import Link
from rarscope.dashboard.state.pipeline import Inputs, load
from rarscope.dashboard.state.session import Session
from rarscope.dashboard.state.startup import SAMPLES, Start


def upload(frame, name="file.csv"):
    return Inputs(Upload(name, frame.to_csv(index=False).encode()))


@pytest.fixture(scope="module")
def start():
    inputs = upload(simulate(rows=300, seed=1), "start.csv")
    return Start(inputs, Choices(), load(inputs, Choices()))


def opened(session, inputs):
    session.open(inputs)
    session.settle()
    return session.view


def changed(session, **changes):
    session.change(**changes)
    session.settle()
    return session.view


def test_a_new_file_keeps_only_the_choices_that_still_apply(start):
    session = Session(start, {})
    changed(session, cost=0.01, cluster="theory_id", samples="heldout", gate=0.5, where=("depth=D5",))
    changed(
        session,
        detector=("difficulty", "probe_weak"),
        lower=("difficulty", "probe_weak"),
        by="probe_weak",
        threshold=0.2,
    )
    other = simulate(rows=200, seed=2, remeasure="none").drop(columns=["probe_weak", "depth"])
    view = opened(session, upload(other))
    assert view.choices == Choices(cost=0.01, cluster="theory_id", detector=("difficulty",), lower=("difficulty",))
    assert view.selection.by == "delta"


def test_a_failure_changes_nothing(start):
    session = Session(start, {})
    before = changed(session, by="delta", threshold=0.1)
    assert opened(session, Inputs(Upload("empty.csv", b""))) is before
    assert "empty.csv" in session.error
    assert changed(session, where=("depth=D9",)) is before
    assert "D9" in session.error
    assert changed(session, threshold=None, fraction=0.0) is before
    assert "fraction is 0" in session.error
    assert changed(session, threshold=0.2).selection.threshold == 0.2
    assert session.error is None


def test_unknown_roles_are_a_question(start):
    session = Session(start, {})
    assert opened(session, Inputs(Upload("odd.csv", b"a,b\n0,1\n1,1\n"))).table is start.table
    assert session.question.unclear.reading.pair == ("a", "b")


def test_one_changed_cell_in_100_000_rows_gives_new_results(start):
    session = Session(start, {})
    rows = ["0.25"] * 100_000
    means = []
    for cell in ("0.25", "0.5"):
        rows[54_321] = cell
        view = opened(session, Inputs(Upload("same name.csv", "\n".join(["delta", *rows]).encode())))
        means.append(view.analysis.distribution.mean.value)
    assert means == pytest.approx([0.25, 0.25 + 0.25 / 100_000], abs=1e-12)


def test_the_last_file_is_let_go(start):
    session = Session(start, {})
    gc.disable()
    try:
        view = opened(session, upload(simulate(rows=200, seed=2)))
        view.analysis.to_dict(view.selection)
        last = weakref.ref(view.table)
        del view
        opened(session, upload(simulate(rows=200, seed=3)))
        assert last() is None
    finally:
        gc.enable()


def test_a_threshold_move_needs_no_file_and_gives_a_fresh_analysis_s_figures(start, tmp_path):
    def figures(selection):
        names = ("payoff", "corrected_payoff", "predicted", "heldout", "split_half")
        return [getattr(selection, name) for name in names]

    path = tmp_path / "mine.csv"
    simulate(rows=300, seed=4).to_csv(path, index=False)
    fresh = analyze(path, cost=0.01).select("delta", 0.2)
    session = Session(start, {})
    opened(session, Inputs(path))
    first = changed(session, by="delta", threshold=0.1).selection
    before = figures(first)
    path.unlink()
    moved = changed(session, threshold=0.2, cost=0.01).selection
    assert figures(moved) == figures(fresh) != before
    assert moved._rule is first._rule


def test_a_link_waits_for_its_file_and_reads_it_the_same_way(start):
    inputs = Inputs(Upload("odd.csv", b"a,b\n0,1\n0.5,1\n0.5,0.5\n"))
    first = Session(start, {})
    first.open(inputs)
    view = changed(first, column=("student_reward=a", "teacher_reward=b"), k=2, by="delta", threshold=0.5)
    second = Session(start, first.query)
    second.settle()
    assert second.view.table is start.table
    assert second.query == first.query
    assert opened(second, inputs).choices == view.choices


def followed(session, query):
    session.follow({name: value if isinstance(value, list) else [value] for name, value in query.items()})
    session.settle()
    return session.view


@pytest.mark.parametrize(
    "bad",
    [
        {"by": "probe_strng"},
        {"cost": "2"},
        {"cost": "x"},
        {"samples": "all"},
        {"cluster": "nope"},
        {"where": "depth=D9"},
        {"detector": "nope"},
        {"fraction": "7"},
        {"gate": "2"},
        {"origin": "difficulty=nowhere"},
        {"as_measured": "maybe"},
        {"treshold": "0.1"},
    ],
)
def test_a_bad_value_in_a_link_is_named_and_the_good_ones_are_kept(start, bad):
    session = Session(start, {})
    view = followed(session, {"lower": "difficulty", "oracle_fraction": "0.2", **bad})
    assert view.choices == Choices(lower=("difficulty",), oracle_fraction=0.2)
    ((name, value),) = bad.items()
    assert [each.setting.removesuffix(".0") for each in session.left_out] == [f"{name}={value}"]
    changed(session, cost=0.01)
    assert not session.left_out


def test_a_threshold_is_not_applied_to_another_rule_than_its_own(start):
    view = followed(Session(start, {}), {"by": "nope", "threshold": "0.1", "where": ["depth=D9", "depth=D5"]})
    assert view.choices == Choices(where=("depth=D5",))


def test_a_link_names_its_second_files_and_waits_for_them_all(start):
    frame = simulate(rows=200, seed=2, remeasure="none")
    main, scores = upload(frame, "main.csv"), upload(frame[["id"]].assign(mine=range(200)), "scores.csv").file
    fresh = upload(
        simulate(rows=200, seed=3, gate=1, remeasure="none")[["id", "student_samples", "teacher_samples"]], "fresh.csv"
    ).file
    first = Session(start, {})
    opened(first, replace(main, scores=scores, remeasured=fresh))
    view = changed(first, samples="heldout", by="mine", threshold=50.0)

    second = Session(start, first.query)
    assert {file.name for file in second.missing_files} == {"main.csv", "scores.csv", "fresh.csv"}
    assert opened(second, Inputs((scores, main.file))).table is start.table
    assert ([file.name for file in second.missing_files], second.query) == (["fresh.csv"], first.query)
    assert opened(second, Inputs(fresh)).choices == view.choices
    assert second.view.selection.measured == view.selection.measured

    without_names = {"file": first.query["file"], "samples": "pooled"}
    assert followed(second, without_names).choices == Choices(samples="pooled")

    third = Session(start, first.query)
    opened(third, main)
    third.go_on()
    third.settle()
    assert [each.setting for each in third.left_out] == ["samples=heldout", "by=mine"]
    assert third.view.table.name == "main.csv"


def test_every_earlier_query_brings_its_view_back(start):
    session, history = Session(start, {}), []
    for step in (
        lambda: None,
        lambda: session.change(by="probe_weak", fraction=0.3),
        lambda: session.open(upload(simulate(rows=200, seed=2), "second.csv")),
        lambda: session.change(where=("depth=D5",), gate=0.5),
        lambda: session.open(SAMPLES["A small file, 120 rows"]),
    ):
        step()
        session.settle()
        history.append((session.query, session.view.table.digest, session.view.choices))
    for query, digest, choices in (*history[::-1], *history):
        view = followed(session, query)
        assert (session.query, view.table.digest, view.choices) == (query, digest, choices)
    assert followed(Session(start, {}), history[-1][0]).table.name == "simulated_small.csv"


def test_old_uploads_are_forgotten_when_they_take_too_much_memory(start, monkeypatch):
    monkeypatch.setattr(link, "_MOST_BYTES_KEPT", 10)
    session = Session(start, {})
    opened(session, upload(simulate(rows=50, seed=2), "old.csv"))
    query = session.query
    opened(session, upload(simulate(rows=50, seed=3)))
    followed(session, query)
    assert [file.name for file in session.missing_files] == ["old.csv"]


def test_detectors_that_arrive_after_the_list_was_edited_are_shown(start):
    session = Session(start, {})
    changed(session, detector=("difficulty",))
    session.attach(scores=upload(start.table.frame[["id"]].assign(attached=range(300))).file)
    session.settle()
    assert session.view.analysis.detectors == ("difficulty", "attached")
    view = opened(session, upload(simulate(rows=200, seed=2).assign(own=np.sin(range(200)))))
    assert view.analysis.detectors == ("difficulty", "own")


names = st.text(min_size=1)
many = st.lists(names, unique=True, max_size=3).map(tuple)


@given(
    st.builds(
        Choices,
        detector=st.none() | many,
        lower=many,
        by=st.none() | names,
        threshold=st.none() | st.floats(allow_nan=False),
        as_measured=st.booleans(),
        rows=st.none() | st.integers(1),
    )
)
def test_choices_survive_the_url(choices):
    assert Link.from_query(choices.to_query()).choices == choices
