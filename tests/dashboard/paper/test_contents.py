import re
from pathlib import Path

import pandas as pd
import pytest

from rarscope.core import RarscopeError, analyze, compare, read_table, simulate
from rarscope.core.results.slices import filter_table, slice_labels
from rarscope.dashboard.content.deltas import DeltasSection
from rarscope.dashboard.paper import Paper

DOCS = (Path(__file__).parents[3] / "docs" / "paper.md").read_text()


def in_points(estimate):
    return pytest.approx([100 * estimate[part] for part in ("value", "low", "high")], rel=1e-12)


def figure_in(frame, row, column):
    found = frame.set_index(frame.columns[0]).loc[row]
    return [found[column + part] for part in ("", ", low", ", high")]


@pytest.fixture(scope="module")
def summary(analysis):
    return analysis.to_dict(analysis.select("delta", 0.25))


def test_tables_hold_the_numbers_of_the_json(paper, summary):
    board, counts = paper.data("table-leaderboard"), paper.data("table-counts")
    for name, found in summary["detectors"].items():
        assert figure_in(board, name, "QINI, points") == in_points(found["corrected_qini"])
        assert figure_in(board, name, "AUTOC, points") == in_points(found["corrected_autoc"])
        assert board.set_index("Detector").loc[name, "AUC, top 10%"] == found["corrected_auc"]["value"]
    assert figure_in(counts, "Mean delta as measured, points", "This file") == in_points(summary["delta"]["mean"])
    assert figure_in(counts, "Helped", "This file")[0] == summary["delta"]["helped"]
    teacher = figure_in(counts, "Accuracy of the teacher, labelled rows", "This file")
    assert teacher == in_points(summary["accuracy"]["teacher"])
    assert not [column for name in paper.tables for column in paper.data(name) if column.endswith(", note")]
    for row in ("Measured", "Predicted", "Split-half", "Held-out", "Curse"):
        expected = summary["selection"][row.lower().replace("held-", "held").replace("-", "_")]
        assert figure_in(paper.data("table-winners-curse"), row, "Points") == in_points(expected)
    rules = paper.data("table-rules-at-one-budget")
    assert figure_in(rules, "delta", "Held-out, points") == in_points(summary["selection"]["heldout"])
    pairs = paper.data("table-paired-differences")
    assert sorted(pairs["Holm p"]) == sorted(pair["corrected_p_adjusted"] for pair in summary["comparisons"])


def test_charts_and_their_bands_hold_the_numbers_of_the_json(paper, summary):
    selection = summary["selection"]

    def at(chart, line, band, x):
        frame = paper.data(chart)
        rows = frame[(frame.iloc[:, 1] - x).abs() < 1e-9].set_index("series")
        return [rows.loc[line].iloc[1], *rows.loc[band, ["y_low", "y_high"]]]

    for name, key in (("Predicted", "predicted"), ("Held-out", "heldout")):
        assert at("what-a-selection-delivers", name, f"{name}, 95% interval", 25) == in_points(selection[key])
    payoff, band = in_points(selection["corrected_payoff"]), "Predicted, 95% interval"
    assert at("payoff-by-threshold", "Predicted", band, 25) == payoff
    assert at("payoff-by-fraction-selected", "delta (predicted)", band, 100 * selection["fraction"]) == payoff
    assert set(paper.data("gain-over-random")["row"]) == set(summary["detectors"])
    gains = paper.data("gain-over-random").set_index("series").loc["probe_strong"]
    qini = summary["detectors"]["probe_strong"]["corrected_qini"]
    assert [gains.iloc[0], gains["x_low"], gains["x_high"]] == in_points(qini)


def test_the_accuracy_band_is_the_payoffs_on_another_scale(paper, summary, analysis):
    frame, payoff = paper.data("accuracy-by-calls"), summary["selection"]["corrected_payoff"]
    rows = frame[(frame.iloc[:, 1] - 100 * summary["selection"]["fraction"]).abs() < 1e-9].set_index("series")
    ends = [analysis.accuracy.never + payoff[end] * summary["rows"]["labelled"] / 800 for end in ("low", "high")]
    assert (rows.loc["Predicted, 95% interval", ["y_low", "y_high"]] / 100).tolist() == pytest.approx(ends)
    assert "probe_strong, 95% band" in frame["series"].tolist()


def test_the_measured_auc_has_a_band_and_names_the_share_that_ties_give(analysis):
    paper, share = Paper(analysis.as_measured()), analysis.detector("probe_strong").auc(0.1).fraction
    assert share > 0.101
    assert f"AUC, top {share:.1%}" in paper.data("table-leaderboard")
    for text in (
        paper.methods,
        paper.caption("auc-against-oracle-fraction"),
        paper.data("auc-against-payoff").columns[1],
    ):
        assert "top 10%" not in text
    assert f"top {share:.1%}" in paper.methods
    frame = paper.data("auc-against-oracle-fraction")
    x, y = frame.columns[1:3]
    band = frame[frame["series"] == "probe_strong, 95% interval"].set_index(x)
    curve = frame[frame["series"] == "probe_strong"].set_index(x).loc[band.index, y]
    assert len(band) > 5
    assert ((band["y_low"] < curve) & (curve < band["y_high"])).all()


def test_every_caption_states_n_and_k_and_simulated_data_stays_labelled(paper, summary):
    for name in (*paper.charts, *paper.tables):
        n = "800 questions" if name == "accuracy-by-calls" else f"{summary['rows']['labelled']} questions of 800"
        assert f"n = {n}; k = 32 samples a side" in paper.caption(name)
        assert paper.caption(name).count("Simulated data.") == 1
        assert paper.data(name)["simulated"].all()
    assert {paper.figure(name).layout.title.text for name in paper.charts} == {"Simulated data"}
    for text in (paper.caption("payoff-by-threshold"), paper.caption("table-winners-curse"), paper.methods):
        assert re.search(rf"the {summary['selection']['n']} questions \(.*\) with delta ≥ 25 points", text)


def test_captions_claim_a_correction_only_where_one_is_made(analysis, paper):
    assert "is measured on held-out samples" in paper.caption("gain-over-random")
    first_round = Paper(analyze(simulate(rows=300, k=8, seed=1, remeasure="none"), detectors=["headroom"]))
    assert "headroom is corrected by leaving one student sample out" in first_round.caption("gain-over-random")
    assert "is left in" in paper.caption("the-deltas-against-noise-alone")
    assert "The gate's bias is removed." in paper.caption("mean-delta-by-depth")
    plain = Paper(analysis.as_measured(), slices=["depth"])
    assert "is as measured, with a bias from selection left in" in plain.caption("gain-over-random")
    assert "is left in" in plain.caption("mean-delta-by-depth")
    assert "corrected" not in plain.methods


def test_a_caption_gives_the_n_that_is_plotted_and_no_advice():
    table = read_table(simulate(rows=400, seed=1, k=8, remeasure="winners"))
    paper = Paper(analyze(table, detectors=[]))
    plotted = paper.data("original-against-held-out-delta")["questions"].sum()
    assert plotted < table.labelled.sum()
    assert f"n = {plotted:.0f} questions" in paper.caption("original-against-held-out-delta")
    filtered = filter_table(table, {"difficulty": slice_labels(table, "difficulty").categories[:2]})
    paper = Paper(analyze(filtered, detectors=["probe_weak"]))
    assert not re.search(r"\b[Yy]our?\b|declare|--", " ".join(map(paper.caption, paper.charts + paper.tables)))


def test_methods_are_short_and_state_the_settings(paper):
    assert len(paper.methods.split()) < 130
    table = read_table(simulate(rows=200, seed=1, k=8), cluster="theory_id")
    found = Paper(analyze(table, detectors=["probe_weak"], cost=0.02, oracle_fraction=0.2, samples="heldout")).methods
    for setting in ("simulated", "8 held-out samples", "clustered by theory_id", "2 points a call", "top 20%"):
        assert setting in found


def test_conditions_come_with_any_pair_and_hold_the_numbers_of_the_json():
    comparison = compare(simulate(rows=120, seed=1, k=4, conditions=3))
    found = Paper(analyze(comparison.table(*comparison.usual_pair), detectors=[]))
    for name, each in comparison.to_dict()["conditions"].items():
        assert figure_in(found.data("table-conditions"), name, "Accuracy, %") == in_points(each["accuracy"])
    pair, grid = comparison.to_dict()["pairs"][0], found.data("paired-differences").set_index(["Teacher", "Student"])
    assert grid.loc[(pair["a"], pair["b"]), ["points", "points_low", "points_high"]].tolist() == in_points(
        pair["difference"]
    )
    assert "n = 120 questions a condition; k = 4 samples a question." in found.caption("paired-differences")
    assert "We compared 3 conditions" in found.methods


def test_captions_say_when_only_the_leaders_are_shown():
    scores = {f"score_{step}": [row * step % 41 for row in range(40)] for step in range(1, 23)}
    many = Paper(analyze(simulate(rows=40, k=4, gate=1)[["student_samples", "teacher_samples"]].assign(**scores)))
    assert "20 of 24 detectors are shown" in many.caption("gain-over-random")
    assert "Only the 20 rules" in many.caption("every-rule-at-one-budget")
    assert "Only the 20 rules" not in many.caption("what-a-selection-delivers")


def test_a_file_of_bare_deltas_claims_nothing_that_it_lacks():
    bare = Paper(analyze(pd.DataFrame({"delta": [0.5, 0.25, 0, -0.25]})))
    assert "gain-over-random" not in bare.charts
    assert "simulated" not in bare.data("table-counts")
    assert "n = 4 questions; k not known." in bare.caption("table-counts")
    assert not re.search("Fisher|Bayes|QINI|held-out|imulated", bare.methods)


def test_names_stay_text():
    name = r"$x$ <b>a_b & 5% \end{table}"
    frame = pd.DataFrame({"delta": [0.5, 0.25, 0, -0.25], name: [4, 3, 2, 1], "../up": list("aabb")})
    analysis = analyze(frame)
    found = Paper(analysis, analysis.select(name, 3), slices="../up")
    assert "mean-delta-by-up" in found.charts
    assert all(found.latex(table).count(r"\end{table") == 1 for table in found.tables)
    assert r"\$x\$ \textless{}b\textgreater{}a\_b \& 5\%" in found.latex("table-payoff")
    assert not any("\\u003cb\\u003e" in found.figure(chart).to_json() for chart in found.charts)
    assert "<b>a_b" not in found._repr_html_()
    assert name in found.caption("payoff-by-threshold")


def test_bad_arguments_are_refused(analysis, paper, tmp_path):
    other = analyze(pd.DataFrame({"delta": [0.5, 0.25, 0]}))
    for call, message in (
        (lambda: Paper(analysis, width=85), "in inches"),
        (lambda: Paper(analysis, width=float("nan")), "in inches"),
        (lambda: Paper(analysis.table), "analyze"),
        (lambda: Paper(analysis, other.select("delta", 0)), "from this analysis"),
        (lambda: Paper(other, slices=["nowhere"]), "nowhere"),
        (lambda: paper.figure("table-counts"), "payoff-by-threshold"),
        (lambda: paper.save("gain-over-random", tmp_path / "gain.eps"), "pdf, svg, png"),
        (lambda: paper.write(tmp_path / "all.pdf"), "folder"),
    ):
        with pytest.raises(RarscopeError, match=message):
            call()
    assert not list(tmp_path.iterdir())


def test_the_docs_name_every_chart_table_and_attribute(paper):
    names = [*paper.charts[:-1], *paper.tables, *(name for name in dir(Paper) if not name.startswith("_"))]
    assert [name for name in names if not re.search(f"`{name}[`(]", DOCS)] == []


def test_methods_describe_every_selection_that_is_drawn(analysis):
    found = Paper(analysis)
    captions = " ".join(map(found.caption, found.charts + found.tables))
    drawn = set(re.findall(r"The selection is (.*?)\. ", captions))
    assert len(drawn) == 2
    assert set(re.findall(r"we selected (.*?)(?:[.,] | and )", found.methods + " ")) == drawn
    assert re.search(r"For payoff, [^F]* set to keep at least 80% of the gain", found.methods)


def test_the_accuracies_differ_by_the_mean_of_the_verdict_which_follows_them(analysis):
    means = analysis.distribution.corrected_mean.value, analysis.distribution.mean.value
    assert means[1] - means[0] > 0.001
    for shown, mean in zip((analysis, analysis.as_measured()), means, strict=True):
        table = DeltasSection(shown).key_table()
        student, teacher, delta = table.numbers()["This file"][4:7]
        assert teacher - student == pytest.approx(100 * mean) == delta
        assert ("as measured" in table.caption) == (not shown.corrected)
