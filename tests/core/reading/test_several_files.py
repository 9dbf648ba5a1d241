"""A folder, a pattern or several dropped files."""

import json
from pathlib import Path

import pandas as pd
import pytest

from rarscope.core.data.errors import RarscopeError
from rarscope.core.export import write_export
from rarscope.core.reading import Unclear, read_table
from tests.core.reading.helpers import codes, csv_text, jsonl_text, mean, upload

FIXTURES = Path(__file__).parent / "fixtures"
TOPICS = FIXTURES / "cases" / "many-files" / "by_topic"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


def run(*grades, column="correct"):
    return csv_text([{"id": place, column: grade} for place, grade in enumerate(grades)])


@pytest.mark.parametrize(
    "source", [TOPICS, TOPICS / "*.csv", TOPICS.parent / "**" / "*.csv", sorted(TOPICS.iterdir())], ids=range(4)
)
def test_each_row_keeps_its_file(source):
    table = read_table(source)
    assert (mean(table), table.column("file").tolist()) == (0.25, ["art.csv"] * 4 + ["law.csv"] * 4)
    assert (table.column("id")[0], codes(table)) == ("q0", ["files_stacked"])


def test_formats_may_differ_and_other_files_are_left_out(tmp_path):
    files = {
        "a.csv": "id;Delta\n0;0,5\n",
        "b.jsonl": '{"id": 0, "delta": 0.25}\n',
        "config.json": '{"seed": 1, "acc": 0.5}',
    }
    pd.DataFrame({"id": [0], "delta": [0]}).to_parquet(write(tmp_path, files) / "c.parquet")
    table = read_table(tmp_path)
    assert (table.original.delta.tolist(), codes(table)) == ([0.5, 0.25, 0], ["files_left_out", "files_stacked"])
    assert table.column("id").tolist() == ["a.csv/0", "b.jsonl/0", "c.parquet/0"]


def test_a_bad_cell_is_located_in_its_file(tmp_path):
    with pytest.raises(RarscopeError, match=r"row 2 of b\.csv"):
        read_table(write(tmp_path, {"a.csv": "delta\n0\n0\n", "b.csv": "delta\n0\nhigh\n"}))


def test_splits_are_not_merged_as_shards(tmp_path):
    for depth in (3, 5):
        pd.DataFrame({"delta": [depth / 10] * 2}).to_parquet(tmp_path / f"depth-{depth}.parquet")
    assert codes(read_table(tmp_path)) == ["files_stacked"]
    assert read_table(tmp_path, where={"file": "depth-5.parquet"}).original.delta.tolist() == [0.5, 0.5]


def test_two_logs_dropped_together_are_the_two_runs():
    logs = [upload((FIXTURES / name).read_bytes(), name) for name in ("teacher.eval", "student.eval")]
    table = read_table(logs, metric="match")
    assert (mean(table), table.reading.runs) == (pytest.approx(2 / 3), ("student.eval", "teacher.eval"))
    assert (codes(table), table.reading.pair, table.reading.graded) == (["run_order"], None, ("match", "match"))
    swapped = read_table(logs, metric="match", pair=("teacher.eval", "student.eval"))
    assert (mean(swapped), codes(swapped)) == (pytest.approx(-2 / 3), [])
    assert read_table(logs, metric="match", pair=("bare", "hint")).reading.pair == ("bare", "hint")


def test_two_runs_of_one_name_or_of_different_columns():
    assert mean(read_table([upload(run(0, 0)), upload(run(1, 0, column="passed"))])) == 0.5


def test_a_run_a_file(tmp_path):
    write(tmp_path, {"step100.csv": run(1, 1), "step50.csv": run(1, 0), "step0.csv": run(0, 0)})
    with pytest.raises(Unclear, match=r"--pair step0 step50"):
        read_table(tmp_path)
    assert mean(read_table(tmp_path, pair=("step0", "step100"))) == 1


def test_a_folder_a_run_with_a_file_a_subject(tmp_path):
    files = {"a/art.csv": run(0, 0), "a/law.csv": run(1, 0), "b/art.csv": run(1, 1), "b/law.csv": run(1, 0)}
    write(tmp_path, files)
    for options in ({"source": tmp_path}, {"source": tmp_path / "a", "teacher": tmp_path / "b"}):
        with pytest.raises(Unclear, match="--column task=file"):
            read_table(**options)
        assert read_table(**options, columns={"task": "file"}).original.delta.tolist() == [1, 1, 0, 0]


def lm_eval_folder(folder, date, arc, gsm8k):
    def lines(task, metric, grades, filters):
        return jsonl_text(
            {"doc_id": n, "doc": {"question": f"{task} {n}"}, "target": f"{task}{n}", "filtered_resps": [""]}
            | {"filter": name, "metrics": [metric], metric: grade * (name != "strict")}
            for name in filters
            for n, grade in enumerate(grades)
        )

    return write(
        folder,
        {
            f"org__model/samples_arc_easy_{date}T10-00-00.1.jsonl": lines("arc", "acc", arc, ["none"]),
            f"org__model/samples_gsm8k_{date}T10-00-00.1.jsonl": lines("gsm", "exact_match", gsm8k, ["strict", "flex"]),
            f"org__model/results_{date}T10-00-00.1.json": json.dumps({"results": {"gsm8k": {}}, "configs": {}}),
        },
    )


def test_lm_eval_output_folders_with_many_tasks(tmp_path):
    student = lm_eval_folder(tmp_path / "base", "2025-01-01", [0, 1], [0, 0, 0])
    teacher = lm_eval_folder(tmp_path / "cot", "2025-02-02", [1, 1], [0, 1, 0])
    with pytest.raises(Unclear, match="exact_match,strict"):
        read_table(student, teacher=teacher)
    for table in (read_table(student, teacher=teacher, metric="flex"), read_table(tmp_path, metric="flex")):
        assert table.column("id").tolist() == ["arc_easy/0", "arc_easy/1", "gsm8k/0", "gsm8k/1", "gsm8k/2"]
        assert (table.original.delta.tolist(), table.column("task")[0]) == ([1, 0, 0, 1, 0], "arc_easy")
    with pytest.raises(Unclear, match="holds one run"):
        read_table(student, metric="flex")
    with pytest.raises(RarscopeError, match="--log_samples"):
        read_table(next(student.rglob("results_*")))


def test_fresh_samples_as_a_pair_of_runs():
    def lists(*cells):
        return upload(csv_text([{"id": place, "samples": cell} for place, cell in enumerate(cells)]))

    fresh = [lists([0, 1, 1], [0, 0, 0]), lists([1, 1, 1], [0, 0, 1])]
    table = read_table(lists([0, 0], [1, 0]), teacher=lists([1, 1], [1, 1]), remeasured=fresh)
    assert (table.original.delta.tolist(), codes(table)) == ([1, 0.5], ["run_order"])
    assert table.heldout.delta.tolist() == pytest.approx([1 / 3, 1 / 3])
    assert [file.role for file in table.reading.files] == ["source", "teacher", "remeasured"]


def test_an_export_never_replaces_a_file_of_the_source(tmp_path):
    write(tmp_path, {"a.csv": "delta\n0\n", "b.csv": "delta\n1\n"})
    for source in (tmp_path, tmp_path / "*.csv", [tmp_path / "b.csv", tmp_path / "a.csv"]):
        with pytest.raises(RarscopeError, match="overwrite the input"):
            write_export(pd.DataFrame({"delta": [1]}), tmp_path / "a.csv", inputs=[source])


def test_a_csv_for_each_subject_with_a_column_for_each_model(tmp_path):
    header = "prompt,org/small-v0.1,big-1106\n"
    write(
        tmp_path,
        {
            "art.csv": f"{header}Why?,False,True\nHow?,True,True\n",
            "law.csv": f"{header}Why?,True,True\nWho?,True,True\n",
            "zoo.csv": header,
        },
    )
    with pytest.raises(Unclear, match=r"--pair org/small-v0\.1 big-1106$"):
        read_table(tmp_path)
    table = read_table(tmp_path, pair=("org/small-v0.1", "big-1106"))
    assert (table.original.delta.tolist(), codes(table)) == ([1, 0, 0, 0], ["files_left_out", "files_stacked"])


def test_one_text_in_two_tasks_is_two_questions(tmp_path):
    write(
        tmp_path,
        {f"{side}/{task}.csv": f"input,correct\nWhy?,{int(side + task == 'bx')}\n" for side in "ab" for task in "xy"},
    )
    assert read_table(tmp_path, columns={"task": "file"}).original.delta.tolist() == [1, 0]
