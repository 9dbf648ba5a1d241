"""The same grades give one result in every shape and format, and their answers come back in order."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarscope.core import RarscopeError, analyze, compare, read_table
from rarscope.core.export import export_bytes
from rarscope.core.reading import Upload
from tests.core.conditions_builders import NAMES, drawn_grades, long_frame
from tests.core.reading.helpers import codes, jsonl_text, mean, offers, question, read, refusal

SIDES = ("student", "teacher")
FORMATS = (".csv", ".jsonl", ".parquet", ".csv.gz", ".json", ".xlsx")


def written(frame, name):
    if name.endswith(".xlsx"):
        frame.map(lambda cell: str(cell) if isinstance(cell, list) else cell).to_excel(
            sink := io.BytesIO(), index=False
        )
        return Upload(name, sink.getvalue())
    is_json = name.endswith(".json")
    return Upload(
        name, frame.to_json(orient="records").encode() if is_json else export_bytes(frame, name.partition(".")[2])
    )


def shapes(questions, suffix):
    """Yield the same questions wide, long, with a row a sample, as two files, as a folder, and as a file a topic."""
    wide = pd.DataFrame(questions)
    runs = {
        side: wide[["id", "topic", f"{side}_samples"]].set_axis(["id", "topic", "correct"], axis=1).dropna()
        for side in SIDES
    }
    long = pd.concat(run.assign(side=side) for side, run in runs.items())
    files = [written(run, side + suffix) for side, run in runs.items()]
    yield {"source": written(wide, "wide" + suffix)}
    yield {"source": written(long, "long" + suffix)}
    yield {"source": written(long.explode("correct").infer_objects(), "samples" + suffix)}
    yield {"source": files[0], "teacher": files[1]}
    yield {"source": files[::-1]}
    yield {"source": [written(part, topic + suffix) for topic, part in wide.groupby("topic")]}


@settings(max_examples=2, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 999), k=st.integers(1, 5), lacking=st.sets(st.integers(2, 11), max_size=4))
@pytest.mark.parametrize("suffix", FORMATS)
def test_every_shape_and_format_gives_one_result(suffix, seed, k, lacking):
    grades = np.random.default_rng(seed).integers(2, size=(12, 2, k))
    questions = [
        {"id": f"{row:03d}", "topic": ("Art", "Law")[row % 2], "student_samples": student}
        | {"teacher_samples": None if row in lacking else teacher}
        for row, (student, teacher) in enumerate(grades.tolist())
    ]
    has_teacher = ~np.isin(range(12), list(lacking))
    expected = np.array([grades[:, 0].sum(axis=1), [k] * 12, grades[:, 1].sum(axis=1) * has_teacher, k * has_teacher])
    gates = set()
    for files in shapes(questions, suffix):
        table = read_table(**files, where={"TOPIC": "art"} if seed % 2 else None)
        rows = table.column("id").astype(int).to_numpy()
        assert sorted(rows) == list(range(0, 12, 1 + seed % 2))
        assert np.array(table.original.counts.columns).tolist() == expected[:, rows].tolist()
        gates.add(table.gate)
    assert len(gates) == 1


def test_a_file_has_one_k_for_a_pair_and_for_a_comparison():
    grades = drawn_grades(100, k=8)
    frame = long_frame(grades).assign(correct=grades.mean(axis=2).ravel())
    assert (
        set(read_table(frame, pair=NAMES[:2]).original.counts.student_k)
        == set(compare(frame).table(*NAMES[:2]).conditions.k.ravel())
        == {8}
    )


ANSWERED = [
    {"id": key, "student_samples": [0, 1], "teacher_samples": [1, row % 2]}
    | {f"{side}_texts": [f"{key} {side} “{place}”\n" for place in range(2)] for side in SIDES}
    for row, key in enumerate("abc")
]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_answers_stay_out_of_the_table_until_shown_or_exported(suffix):
    table = read_table(written(pd.DataFrame(ANSWERED), "a" + suffix)).keep(np.array([False, True, True]))
    assert "teacher_texts" not in table.frame
    assert [row["teacher_texts"] for row in table.texts([1, 0])] == [row["teacher_texts"] for row in ANSWERED[:0:-1]]
    analysis = analyze(table)
    assert analysis.to_frame(analysis.select("delta", 0.5))["student_texts"].tolist() == [ANSWERED[1]["student_texts"]]


def test_a_logs_answers_follow_the_order_of_its_grades():
    def run(name):
        rows = [
            {"id": "a", "sample": place, "correct": grade, "response": f"{name}{place}"}
            for place, grade in ((2, 0), (1, None), (0, 1))
        ]
        return Upload(f"{name}.jsonl", jsonl_text(rows).encode())

    table = read_table(run("s"), teacher=run("t"))
    assert (table.teacher_samples.row(0), next(table.texts([0]))["teacher_texts"]) == ([1, 0], ["t0", "t2"])


def test_answers_are_not_fetched_from_a_file_that_has_changed(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(jsonl_text(ANSWERED))
    table = read_table(path)
    path.write_text(jsonl_text(ANSWERED[::-1]))
    with pytest.raises(RarscopeError, match="has changed"):
        next(table.texts([0]))


def test_a_count_of_responses_is_no_text():
    table = read(jsonl_text({"delta": 0.5, "num_responses": n} for n in (3, 4)))
    assert table.detectors["num_responses"].scores.tolist() == [3, 4]


def test_an_error_that_explains_the_wrong_answers_is_asked_about():
    rows = [
        {"id": row, "side": side, "passed": row < right, "error": None if row < right else "AssertionError"}
        for side, right in zip(SIDES, (4, 5), strict=True)
        for row in range(10)
    ]
    assert offers(rows)[0] == "--column error="
    assert (mean(table := read(rows, columns={"error": None})), codes(table)) == (0.1, [])


def test_a_pandas_index_in_parquet_is_the_id():
    pd.DataFrame({"delta": [0, 1]}, pd.RangeIndex(10, 14, 2, name="id")).to_parquet(sink := io.BytesIO())
    assert read(sink.getvalue()).column("id").tolist() == ["10", "12"]


@pytest.mark.parametrize("depth", [40, 900, 100_000])
def test_deep_nesting_is_refused(depth):
    assert "32 levels" in refusal('{"delta": 0, "a": ' + '{"a": ' * depth + "1" + "}" * (depth + 1))


@pytest.mark.parametrize("text", ["<!DOCTYPE html>\n<html><body>a, b</body></html>", "Results to follow.\nSee me.\n"])
def test_a_page_or_a_note_is_not_a_table(text):
    assert "not a table" in refusal(text)


def test_helm_leaves_out_perturbed_instances_and_counts_trials():
    def write(grades):
        def record(trial, grade, **more):
            stats = {"exact_match": grade, "num_prompt_tokens": 30, "inference_runtime": 0.5}
            listed = [
                {"name": {"name": name, "split": "test"}, "count": 1, "mean": mean} for name, mean in stats.items()
            ]
            return {"instance_id": "id0", "train_trial_index": trial, "stats": listed} | more

        return json.dumps([*map(record, range(2), grades), record(0, 0, perturbation={"name": "typos"})])

    counts = read(write([0, 1]), teacher=Upload("b.json", write([1, 1]).encode())).original.counts
    assert np.ravel(counts.columns).tolist() == [1, 2, 2, 2]


def test_promptfoo_counts_a_failed_assertion_and_not_a_failed_request():
    results = [
        {"testIdx": repeat, "prompt": {"label": label}, "vars": {"word": "a"}, "provider": {"id": "m"}}
        | {"success": not reason, "failureReason": reason, "error": "why" if reason else None}
        for label, reasons in (("terse", (0, 1, 2)), ("careful", (0, 0, 1)))
        for repeat, reason in enumerate(reasons)
    ]
    text = json.dumps({"results": {"version": 3, "results": results}})
    assert np.ravel(read(text, pair=("terse", "careful")).original.counts.columns).tolist() == [1, 2, 2, 3]
    assert question(text).offers[0].answers == "conditions: variant"
