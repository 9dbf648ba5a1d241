"""The command around the drawing, which tests/dashboard/paper/ checks in a browser."""

import json
import re
from contextlib import nullcontext

import pandas as pd
import pytest
from click.testing import CliRunner

from rarscope.core import simulate
from rarscope.dashboard.cli import main
from rarscope.dashboard.paper import images


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "check_can_draw", lambda format: None)
    monkeypatch.setattr(images, "browser", lambda: nullcontext(lambda figure, format: b"%d" % figure.layout.width))
    simulate(rows=300, seed=3, k=8).to_csv(tmp_path / "small.csv", index=False)
    return tmp_path / "small.csv"


def test_the_folder_holds_all_that_the_document_needs_and_agrees_with_the_json(file, tmp_path):
    flags, folder = (
        ["--by=probe_strong", "--fraction=0.2", "--where=depth=D5", "--detector=probe_strong"],
        tmp_path / "a/v1.2",
    )
    result = run("figures", file, "-o", folder, "--width=5", "--format=PNG", "--slice=difficulty", *flags)
    assert result.exit_code == 0, result.stderr
    document = (folder / "all.tex").read_text()
    charts, tables = re.findall(r"graphics\{(.*)\.png\}", document), re.findall(r"input\{(table-.*)\}", document)
    assert f"Wrote {len(charts)} figures and {len(tables)} tables" in result.stdout
    assert "mean-delta-by-difficulty" in charts
    assert {path.name for path in folder.iterdir()} == {
        *(name + suffix for name in charts for suffix in (".png", ".csv", ".txt")),
        *(name + suffix for name in tables for suffix in (".tex", ".csv")),
        *("methods.txt", "methods.tex", "cautions.txt", "all.tex", ".rarscope-figures"),
    }
    assert {(folder / f"{name}.png").read_text() for name in charts} == {"720"}
    assert "Only questions where depth is D5." in (folder / "gain-over-random.txt").read_text()
    assert result.stderr == (folder / "cautions.txt").read_text()
    measured = json.loads(run("analyze", file, "--json", *flags).stdout)["selection"]["measured"]
    written = pd.read_csv(folder / "table-winners-curse.csv", index_col=0).loc["Measured"]
    assert written.iloc[:3].tolist() == pytest.approx([100 * measured[part] for part in ("value", "low", "high")])


@pytest.mark.parametrize(
    ("command", "output", "message"),
    [
        ("figures", "out.pdf", "into a folder"),
        ("figures", "small.csv", "into a folder"),
        ("report", "r.pdf", ".html"),
        ("learn", "detector.pkl", ".json"),
    ],
)
def test_a_name_that_promises_another_format_is_refused(file, tmp_path, command, output, message):
    result = run(command, file, "-o", tmp_path / output)
    assert (result.exit_code, message in result.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == [file]


def test_only_what_rarscope_wrote_is_replaced_or_removed(file, tmp_path):
    def contents():
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    folder, few = tmp_path / "paper", "--detector=probe_strong"
    folder.mkdir()
    (folder / "methods.tex").write_text("My own methods.")
    refused = run("figures", file, few, "-o", folder)
    assert (refused.exit_code, "methods.tex" in refused.stderr) == (1, True)
    assert contents() == {"methods.tex": b"My own methods."}

    (folder / "methods.tex").rename(folder / "mine.tex")
    assert run("figures", file, few, "-o", folder, "--slice=depth").exit_code == 0
    (folder / "mean-delta-by-depth.txt").write_text("A caption that I have edited.")
    assert run("figures", file, few, "-o", folder, "--format=svg", "--by=delta", "--threshold=0.5").exit_code == 0
    names = contents().keys()
    assert {"mine.tex", "mean-delta-by-depth.txt", "student-against-teacher.pdf"} <= names
    assert not {"mean-delta-by-depth.pdf", "mean-delta-by-depth.csv", "payoff-by-threshold.pdf", "all.tex"} & names


def test_the_input_is_never_overwritten(file, tmp_path):
    named_alike = file.rename(tmp_path / "table-counts.csv")
    before = named_alike.read_bytes()
    assert "did not write" in run("figures", named_alike, "-o", tmp_path).stderr
    assert named_alike.read_bytes() == before
