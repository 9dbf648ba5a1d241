import pandas as pd

from rarscope.core import analyze, simulate
from rarscope.dashboard.charts import series
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.paper import Paper
from rarscope.dashboard.paper.print_style import print_figure


def without_colour(trace):
    if trace.type == "bar":
        return trace.marker.color.startswith("rgba")
    stroke = (trace.line.dash or "solid") if "lines" in trace.mode else None
    return stroke, (trace.marker.symbol or "circle") if "markers" in trace.mode else None


def test_every_entry_of_a_legend_differs_without_colour(paper):
    for name in paper.charts:
        traces = [each for each in paper.figure(name).data if each.type != "heatmap" and each.showlegend is not False]
        looks = [without_colour(trace) for trace in traces if getattr(trace, "fill", None) is None]
        assert len(set(looks)) == len(looks), name


def test_many_detectors_leave_a_short_legend():
    paper = Paper(analyze(simulate(rows=300, seed=1, k=8)))
    for name in ("payoff-by-fraction-selected", "accuracy-by-calls", "auc-against-oracle-fraction"):
        traces = paper.figure(name).data
        assert sum(trace.showlegend is not False for trace in traces) <= 5 < len(traces)


def test_a_long_entry_of_a_legend_wraps_in_a_narrow_figure():
    chart = Chart("", [series.line("a_detector_with_a_very_long_name, 95% interval", [0, 1], [0, 1], {})], "x", "y")
    assert [print_figure(chart, width, simulated=False).data[0].name.count("<br>") for width in (2.5, 5)] == [1, 0]


def test_a_caption_names_the_selection_only_where_it_is_drawn(paper):
    for name in paper.charts:
        drawn = any(trace.name == "Selection" for trace in paper.figure(name).data)
        assert drawn == ("The selection is" in paper.caption(name)), name


def test_rows_that_would_overflow_a_page_continue_in_further_figures():
    subjects = [f"high_school_subject_number_{number:02}" for number in range(57)]
    frame = pd.DataFrame({"delta": [0.5, 0, 0.25, -0.25] * 57, "subject": subjects * 4})
    paper = Paper(analyze(frame), slices=["subject"])
    names = [name for name in paper.charts if name.startswith("mean-delta-by-subject")]
    layouts = [paper.figure(name).layout for name in names]
    assert max(layout.height for layout in layouts) / 144 < 7
    assert [row for layout in layouts for row in range(57) if layout.yaxis.range[1] < row < layout.yaxis.range[0]] == [
        *range(57)
    ]
    assert layouts[0].yaxis.ticktext[0].replace("\xa0", " ") == "high_school_subject_<br>number_00 (n = 4)"
    assert f"Part 2 of {len(names)}." in paper.caption("mean-delta-by-subject-2")
