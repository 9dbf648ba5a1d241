import html
import re
import shlex
from hashlib import sha256
from pathlib import Path

from click.testing import CliRunner

from rarscope.core import simulate
from rarscope.core.reading import Upload
from rarscope.dashboard.cli import main
from rarscope.dashboard.content.report import render_report
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs
from rarscope.dashboard.state.startup import SAMPLES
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


def rerun_command(report):
    command = html.unescape(re.search(r"<th>Command</th><td>(.*)</td>", report)[1])
    result = CliRunner().invoke(main, shlex.split(command)[1:])
    assert result.exit_code == 0, result.stderr
    return Path("report.html").read_text()


def test_the_command_remakes_a_report_of_a_bundled_sample_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = report_of(view_of(SAMPLES["A small file, 120 rows"]))
    assert rerun_command(report) == report


def test_two_uploads_of_one_name_have_their_own_paths_and_digests(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, scores = upload(FRAME), upload(FRAME[["id"]].assign(mine=FRAME["probe_weak"] ** 3))
    report = report_of(view_of(Inputs(first, scores=scores), by="mine"))
    assert f"SHA-256 of scores-2/results.csv</th><td>{sha256(scores.data).hexdigest()}" in report
    Path("scores-2").mkdir()
    Path("results.csv").write_bytes(first.data)
    Path("scores-2/results.csv").write_bytes(scores.data)
    assert rerun_command(report) == report
