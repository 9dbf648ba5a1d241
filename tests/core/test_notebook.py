import pandas as pd

from rarscope.core import analyze, simulate


def test_results_show_their_figures_and_that_they_are_simulated():
    analysis = analyze(simulate(rows=300, seed=1, k=8), detectors=["probe_strong"])
    selection, detector = analysis.select("delta", 0.25), analysis.detector("probe_strong")
    best, curve = analysis.best_threshold("probe_strong"), analysis.curse_curve("delta")
    labelled = {
        analysis: detector.corrected.qini,
        analysis.leaderboard: detector.corrected.qini,
        detector: detector.measured.autoc,
        selection: selection.heldout,
    }
    bare = [(analysis.distribution, analysis.distribution.mean), (best, best.in_sample), (best.always, best.always)]
    for result, figure in (*labelled.items(), *bare):
        assert f"{figure.value:.4f} ({figure.low:.4f} to {figure.high:.4f})".replace("-", "−") in result._repr_html_()
    assert all("Simulated data" in result._repr_html_() for result in labelled)
    assert f"<td>{curve.measured[0]:.4g}</td>" in curve._repr_html_()


def test_a_transfer_and_a_budget_show_their_verdicts():
    analysis = analyze(simulate(rows=1500, seed=1, k=8, remeasure="none"), detectors=["probe_strong"])
    transfer, budget = analysis.transfer("depth", fraction=0.3), analysis.budget(100)
    assert "probe_strong leads" in transfer._repr_html_()
    assert f"<td>{transfer.crossings[0].threshold:.4g}</td>" in transfer._repr_html_()
    assert f"<td>{budget.staged.generations}</td>" in budget._repr_html_()
    assert all("Simulated data" in result._repr_html_() for result in (transfer, budget))


def test_names_stay_text_and_a_bare_file_shows():
    name, deltas = "<img src=x>", {"delta": [0.5, 0.25, 0, -0.25]}
    analysis = analyze(pd.DataFrame({**deltas, name: [4, 3, 2, 1]}))
    for result in (analysis, analysis.detector(name), analysis.select(name, 3)):
        assert "&lt;img src=x&gt;" in result._repr_html_()
        assert name not in result._repr_html_()
    assert "<table" not in analyze(pd.DataFrame(deltas))._repr_html_()


def test_python_as_people_type_it():
    frame = pd.DataFrame({"bare": [0, 0.5, 0.25, 1], "hinted": [0.5, 0.75, 0.25, 1], "probe": [4, 3, 2, 1]})
    analysis = analyze(frame, pair=("bare", "hinted"), k=4)
    mean = analysis.distribution.mean
    assert (f"{mean:.3f}", float(mean)) == ("0.188", 0.1875)
    assert analysis.leaderboard.to_frame().set_index("name").loc["probe", "qini"] == 0.0546875
