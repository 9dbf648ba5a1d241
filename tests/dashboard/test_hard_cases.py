"""Made-up files of the kinds that give a plausible wrong figure, each opened from a terminal and on the page."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from rarscope.core import compare, read_table
from rarscope.core.reading import Upload
from rarscope.dashboard.cli import main
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs
from rarscope.dashboard.state.session import Request, Session
from rarscope.dashboard.state.startup import Start

CASES = Path(__file__).parents[1] / "core" / "reading" / "fixtures" / "cases"

# The files, whether the reader must ask first, and then the questions, k and the two accuracies.
READ = [
    ("merged-questions/0.jsonl merged-questions/50.jsonl", False, 60, 1, 25 / 60, 43 / 60),
    ("two-splits/base two-splits/cot", False, 100, 1, 0.41, 0.49),
    ("errored-rows/base.jsonl errored-rows/cot.jsonl", False, 60, 1, 0.45, 0.75),
    ("misnamed-k/base misnamed-k/cot", False, 200, 4, 0.40625, 0.4775),
    ("named-stats/base named-stats/cot", False, 20, 1, 0.45, 0.7),
    ("retried-log/base retried-log/cot", False, 40, 2, 0.45, 0.4875),
    ("opencompass-plain/base opencompass-plain/cot", False, 40, 1, 0.475, 0.7),
    ("opencompass-names/base opencompass-names/cot", False, 40, 1, 0.35, 0.6),
    ("other-prompts/base other-prompts/cot", True, 40, 4, 0.35, 0.4625),
    ("numeric-setting/sweep.csv", True, 50, 1, 0.84, 0.86),
    ("keyed-by-model/board.json", False, 50, 1, 0.4, 0.8),
    ("constant-as-grade/drift.csv", True, 50, 1, 0.66, 0.22),
    ("sheet-per-condition/study.xlsx", True, 30, 1, 11 / 30, 0.8),
    ("promptfoo/output.json", True, 30, 1, 0.5, 0.7),
]
REFUSED = [
    ("stray_quotes.csv", "row 10: a quote opens and never closes"),
    ("measure-as-id/base.jsonl measure-as-id/cot.jsonl", "has no id"),
    ("percent-sentinel/percent.csv", "column 'Pass@1-COT', row 1 (id '0'): '-1' is outside 0 to 100"),
    ("own_names_typo.csv", "column 'acc_rephrased', row 40"),
    ("own_names_timeout.csv", "column 'acc_rephrased', row 40"),
    ("failures-only/prompted_score.json failures-only/native_score.json", "line 1 is a summary"),
]


@pytest.fixture(autouse=True)
def in_cases(monkeypatch):
    monkeypatch.chdir(CASES)


@pytest.fixture(scope="module")
def start():
    inputs = Inputs(Upload("first.csv", b"delta\n-1\n"))
    return Start(inputs, Choices(), pipeline.load(inputs, Choices()))


def typed(files):
    return CliRunner().invoke(main, ["analyze", *files.replace(" ", " --teacher ").split(), "--json"])


def dropped(start, files):
    """Drop each run on the page in turn, as far as the page waits for another."""
    session = Session(start, {})
    for path in map(Path, files.split()):
        paths = sorted(path.iterdir()) if path.is_dir() else [path]
        session.open(Inputs(tuple(Upload(each.name, each.read_bytes()) for each in paths)))
        session.settle()
    return session


@pytest.mark.parametrize(("files", "asks", "n", "k", "student", "teacher"), READ, ids=[case[0] for case in READ])
def test_a_case_is_read_right(start, files, asks, n, k, student, teacher):
    result, session = typed(files), dropped(start, files)
    assert (result.exit_code != 0, session.question is not None) == (asks, asks)
    if asks:
        result = CliRunner().invoke(main, shlex.split(result.stderr.splitlines()[2])[1:])
        asked, offer = session.question.request, session.question.unclear.offers[0]
        assert f"{student:.1%} → " in offer.outcome
        session.request = Request(asked.inputs, pipeline.choices_with(asked.choices, offer.spec))
        session.settle()
    assert json.loads(result.stdout)["delta"]["mean"]["value"] == pytest.approx(teacher - student)
    found = session.view.table.original
    assert (len(found.delta), set(found.counts.student_k), set(found.counts.teacher_k)) == (n, {k}, {k})
    assert (found.student.mean(), found.teacher.mean()) == pytest.approx((student, teacher))


@pytest.mark.parametrize(("files", "cause"), REFUSED, ids=[case[0] for case in REFUSED])
def test_a_case_is_refused_with_its_cause_and_no_reading(start, files, cause):
    result, session = typed(files), dropped(start, files)
    assert cause in result.stderr
    assert "This gives" not in result.stderr
    assert cause in (session.error or session.question.unclear.problem)
    assert session.error or not session.question.unclear.offers


def test_each_setting_of_a_sweep_is_offered_and_their_pool_is_not():
    lines = typed("numeric-setting/sweep.csv").stderr.splitlines()
    assert [line.split()[6] for line in lines if line.startswith("This gives")] == ["86.0%,", "4.0%,"]


def test_runs_are_paired_by_line_when_the_user_asks():
    found = read_table("measure-as-id", columns={"id": "line", "correct": "symbolic_correct"}).original
    assert (found.student.mean(), found.teacher.mean()) == pytest.approx((14 / 30, 0.7))


def test_percentages_are_read_once_their_sentinels_are_emptied():
    text = Path("percent-sentinel/percent.csv").read_bytes().replace(b"-1.0", b"")
    table = read_table(Upload("a.csv", text), pair=("Pass@1", "Pass@1-COT"))
    found = table.original.take(table.labelled)
    assert (len(found.delta), found.student.mean(), found.teacher.mean()) == pytest.approx((32, 0.50625, 0.78125))


def test_a_version_is_text_in_a_comparison_a_filter_and_an_export():
    found = compare("versions.csv")
    assert (found.names, found.best) == (("3.1", "3.2", "3.9", "3.10"), "3.10")
    assert found.accuracies["3.10"].accuracy.value == pytest.approx(0.9125)
    versions = Upload("a.csv", b"id,version,delta\na,3.1,0\nb,3.10,1\n")
    assert read_table(versions, where={"version": "3.10"}).whole_rows([0])["version"].tolist() == ["3.10"]


def test_cyrillic_is_read_as_typed():
    table = read_table("cyrillic.csv")
    assert table.column("question")[0] in Path("cyrillic.csv").read_text("cp1251")
    assert "1251" in table.notices[0].message


def test_a_filter_ignores_case_in_a_terminal_as_in_python():
    result = CliRunner().invoke(main, ["analyze", "cyrillic.csv", "--where", "Subject=GEOMETRY", "--json"])
    frame = pd.read_csv("cyrillic.csv", encoding="cp1251").query("subject == 'geometry'")
    expected = pytest.approx((frame["teacher_reward"] - frame["student_reward"]).mean())
    assert json.loads(result.stdout)["delta"]["mean"]["value"] == expected
    assert read_table("cyrillic.csv", where={"Subject": "GEOMETRY"}).original.delta.mean() == expected


_RIGHT = {"base": [int(row % 20 < 7) for row in range(60)], "cot": [int(row % 20 < 13) for row in range(60)]}


@pytest.mark.parametrize(
    "columns",
    [
        lambda right: {
            "correct": right,
            "error": [None if each or at % 2 else "Wrong" for at, each in enumerate(right)],
        },
        lambda right: {"correct": [0, 1] * 30, "match": right},
    ],
    ids=["an error that explains half the wrong answers", "a gold label named correct"],
)
def test_runs_that_could_be_misread_are_asked_about_with_the_right_reading_first(columns, tmp_path):
    for name, right in _RIGHT.items():
        pd.DataFrame({"id": range(60), **columns(right)}).to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(ValueError, match=r"^[^\n]*\nThis gives base.csv 35.0% → cot.csv 65.0%, on 60 questions"):
        read_table(tmp_path / "base.csv", teacher=tmp_path / "cot.csv")


def test_predicted_classes_are_never_offered_as_grades():
    frame = pd.DataFrame({"id": range(60), "label": [0, 1] * 30} | {f"pred_{name}": _RIGHT[name] for name in _RIGHT})
    with pytest.raises(ValueError, match="no column that is plainly a grade") as refusal:
        read_table(frame)
    assert "This gives" not in str(refusal.value)


def test_the_condition_that_is_switched_off_is_the_student():
    frame = pd.DataFrame({"id": [*range(60)] * 2, "use_cot": [True] * 60 + [False] * 60})
    with pytest.raises(ValueError, match=r"false 35\.0% → true 65\.0%"):
        read_table(frame.assign(correct=_RIGHT["cot"] + _RIGHT["base"]))
