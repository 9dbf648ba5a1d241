from rarscope.core import simulate
from rarscope.core.reading import Upload
from rarscope.dashboard.content.report import render_report
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs
from rarscope.dashboard.state.view import nearest_view

FRAME = simulate(rows=200, seed=1, k=4, remeasure="none")


def upload(frame):
    return Upload("results.csv", frame.to_csv(index=False).encode())


def view_of(inputs, **choices):
    return nearest_view(inputs, Choices(**choices), pipeline.load(inputs, Choices()))[0]


def report_of(view):
    return render_report(view.inputs, view.choices, view.analysis, view.selection)


def test_a_filtered_report_and_export_name_their_slice():
    whole, part = (view_of(Inputs(upload(FRAME)), where=where) for where in ((), ("depth=D4", "depth=D5")))
    assert "Only the rows where depth is D4 or D5." in report_of(part).partition("<h2>Verdicts")[0]
    assert "Only the rows" not in report_of(whole)
    records = [view.analysis.to_frame(view.selection)["rarscope_selection"][0] for view in (whole, part)]
    assert [record.partition(",")[0] for record in records] == ["delta ≥ 0.25", "delta ≥ 0.25 where depth is D4 or D5"]
