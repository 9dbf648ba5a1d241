"""Each tool's output, made up here in the layout that the tool's own source writes."""

import io
import json
import uuid
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from rarscope.core.export import export_bytes
from rarscope.core.reading import Unclear, check_table, cluster_choices, read_table
from tests.core.reading.helpers import automatic, codes, jsonl_text, mean, question, read, refusal, upload

CASES = Path(__file__).parent / "fixtures" / "cases"


def pair(write, student, teacher, name="log.json", **options):
    return read(write(student), name, teacher=upload(write(teacher), name), **options)


def counts(table):
    return [column.tolist() for column in table.original.counts.columns]


def evalplus(samples):
    return json.dumps(
        {"date": "", "eval": {"T/0": [{"task_id": "T/0", "base_status": a, "plus_status": b} for a, b in samples]}}
    )


def early_evalplus(samples):
    base, plus = ([[status.replace("pass", "success"), []] for status in tests] for tests in zip(*samples, strict=True))
    return json.dumps({"eval": {"T/0": {"nfiles": len(samples), "base": base, "plus": plus}}})


@pytest.mark.parametrize("write", [evalplus, early_evalplus])
def test_evalplus(write):
    student, teacher = [("pass", "fail"), ("fail", "pass"), ("timeout", "timeout")], [("pass", "pass")] * 3
    assert question(write(student)).reading.metrics == ("base_status", "plus_status")
    assert counts(pair(write, student, teacher, metric="base_status")) == [[1], [3], [3], [3]]
    assert counts(pair(write, student, teacher, metric="plus_status")) == [[0], [3], [3], [3]]


def test_a_metrics_name_is_not_taken_for_a_grade():
    log = CASES / "opencompass-names" / "base" / "gsm8k.json"
    assert mean(read_table(log, teacher=log)) == 0


def test_bigcodebench_counts_a_timeout_as_wrong():
    def write(statuses):
        return json.dumps({"eval": {"B/0": [{"task_id": "B/0", "status": each, "details": {}} for each in statuses]}})

    assert counts(pair(write, ["pass", "timeout", "fail"], ["pass", "pass", "timeout"])) == [[1], [3], [2], [3]]


def test_a_metric_that_no_log_has_is_not_passed_over():
    with pytest.raises(Unclear, match="no metric 'plus_status'"):
        pair(evalplus, [("pass", None)], [("fail", None)], metric="plus_status")


def lighteval(grades, metric="extractive_match"):
    rows = [
        {"doc": {"id": str(n), "query": f"Q{n}"}, "metric": {metric: grade}, "model_response": {"text": ["A"]}}
        for n, grade in enumerate(grades)
    ]
    return export_bytes(pd.DataFrame(rows), ".parquet")


def early_lighteval(grades):
    rows = [
        {"example": f"Q{n}", "full_prompt": "", "metrics": f"{{'qem': np.float64({grade})}}"}
        for n, grade in enumerate(grades)
    ]
    return export_bytes(pd.DataFrame(rows), ".parquet")


def test_lighteval():
    for write in (lighteval, early_lighteval):
        assert pair(write, [0.0, 1.0], [1.0, 1.0]).original.delta.tolist() == [1, 0]
    assert "--save-details" in refusal(json.dumps({"config_general": {}, "results": {}, "versions": {}}))


@pytest.mark.parametrize(
    "metric", ["avg@n:n=4", "pass@k:k=1&n=4", "gpqa_pass@k:n=4&k=1", "math_pass@1:4_samples", "codegen_pass@1:4"]
)
def test_a_lighteval_average_keeps_its_k(metric):
    averaged = pair(lambda grades: lighteval(grades, metric), [0.5], [1.0])
    assert (counts(averaged), averaged.k_inferred) == ([[2], [4], [4], [4]], False)


@pytest.mark.parametrize("metric", ["pass@k:k=2&n=4", "pass@k:n=4&k=2", "maj@n:n=4"])
def test_a_lighteval_vote_or_best_of_several_is_one_grade(metric):
    assert counts(pair(lambda grades: lighteval(grades, metric), [0.0], [1.0])) == [[0], [1], [1], [1]]


def test_the_turns_of_a_verl_rollout_are_one_sample():
    def write(scores):
        prompt = uuid.uuid4()
        return jsonl_text(
            {"input": "Q" + " and a tool's reply" * turn, "output": "", "score": score * turn, "step": 1}
            | {"uid": f"{prompt}_{rollout}_{turn}"}
            for rollout, score in enumerate(scores)
            for turn in range(2)
        )

    assert counts(pair(write, [0, 1], [1, 1])) == [[1], [2], [2], [2]]
    assert "graded_by_score" in codes(pair(write, [0.1, 1], [1, 1]))


def test_verl_draws_new_uids_at_every_step():
    def write(scores):
        line = {"output": "", "gts": "1", "step": 1}
        return jsonl_text(
            line | {"input": f"Q{n // 2}", "score": s, "uid": f"{uuid.uuid4()}_0_0"} for n, s in enumerate(scores)
        )

    assert counts(pair(write, [0, 1, 0, 0], [1, 1, 0, 1])) == [[1, 0], [2, 2], [2, 1], [2, 2]]


@pytest.mark.parametrize(
    "details",
    [
        lambda grades: [{"pred": "A", "answer": "B", "correct": grade} for grade in grades],
        lambda grades: (
            {"type": "PPL"}
            | {str(n): {"predictions": "A", "references": "B", "correct": g} for n, g in enumerate(grades)}
        ),
        lambda grades: {
            str(n): {"prompt": [{"role": "HUMAN", "prompt": f"Q{n}"}], "pred": "A", "refr": "B", "is_correct": g}
            for n, g in enumerate(grades)
        },
        lambda grades: [
            {"example_abbr": f"set_{n}", "pred": ["A"] * 2, "correct": [g] * 2} for n, g in enumerate(grades)
        ],
    ],
    ids=["list", "keyed", "with prompts", "replicas"],
)
def test_opencompass(details):
    table = pair(lambda grades: json.dumps({"accuracy": 50.0, "details": details(grades)}), [False, True], [True, True])
    assert (table.original.delta.tolist(), codes(table)) == ([1, 0], [])


def inspect(samples, scorer="judge"):
    made = [
        {"id": n, "epoch": 1, "input": f"Q{n}", "scores": {scorer: {"value": sample.get("value", "I")}}} | sample
        for n, sample in enumerate(samples)
    ]
    return json.dumps({"status": "success", "eval": {}, "samples": made})


def test_an_inspect_score_that_is_a_list_is_not_more_samples():
    student, teacher = [{"value": [0, 1]}], [{"value": [1, 1]}]
    assert question(inspect(student)).reading.metrics == ("judge/0", "judge/1")
    assert counts(pair(inspect, student, teacher, metric="judge/0")) == [[0], [1], [1], [1]]


def test_inspect_samples_that_are_folders_or_have_one_unnamed_score():
    def write(grades):
        sink = io.BytesIO()
        with zipfile.ZipFile(sink, "w") as archive:
            archive.writestr("header.json", json.dumps({"status": "success", "eval": {}}))
            for n, grade in enumerate(grades):
                members = {"sample": {"id": n, "score": {"value": grade}}, "metadata": {"probe": n}, "events/0": []}
                for name, content in members.items():
                    archive.writestr(f"samples/{n}_epoch_1/{name}.json", json.dumps(content))
        return sink.getvalue()

    table = pair(write, "IC", "CC", "log.eval")
    assert (table.original.delta.tolist(), table.detectors["probe"].scores.tolist()) == ([1, 0], [0, 1])


def test_inspect_limits_are_capped_samples():
    cut = [{"limit": {"type": "token", "limit": 9}}, {"output": {"choices": [{"stop_reason": "max_tokens"}]}}, {}]
    table = pair(inspect, cut, [{"output": {"choices": [{"stop_reason": "stop"}]}}] * 3)
    assert codes(table) == ["capped_samples"]
    assert "2 of 3 student samples and 0 of 3 teacher samples" in check_table(table)[6].message


def test_inspect_metadata_gives_detectors_and_clusters():
    samples = [
        {"metadata": {"entropy": n / 3, "theory_id": f"t{n // 2}", "probe": {"p": n}, "k": 9, "model": "m"}}
        for n in range(4)
    ]
    table = pair(inspect, samples, samples)
    assert {"entropy", "probe.p"} <= set(automatic(table))
    assert (cluster_choices(table)[0], set(table.original.counts.student_k)) == ("theory_id", {1})


@pytest.mark.parametrize(("seed", "epochs", "expected"), [(0, 2, True), (None, 2, False), (0, 1, False)])
def test_one_seed_for_several_samples(seed, epochs, expected):
    log = json.loads(inspect([{"id": 0, "epoch": epoch, "input": "Q"} for epoch in range(epochs)])) | {
        "plan": {"config": {"seed": seed}}
    }
    line = json.loads(lm_eval([0.5 * (epochs - 1)])) | {"arguments": {"gen_args_0": {"arg_1": {"seed": seed}}}}
    assert [("samples_repeat" in codes(pair(json.dumps, each, each))) for each in (log, line)] == [expected] * 2


def test_runs_with_different_scorers():
    table = read(inspect([{}], "match"), teacher=upload(inspect([{}], "includes")))
    assert (codes(table), table.reading.graded) == (["runs_mismatched"], ("match", "includes"))


def lm_eval(grades):
    line = {"doc": {}, "resps": [["r"] * 4], "filtered_resps": ["r"], "filter": "none", "metrics": ["avg"]}
    return jsonl_text(line | {"doc_id": n, "avg": grade} for n, grade in enumerate(grades))


def test_lm_eval_repeats_keep_their_k():
    table = pair(lm_eval, [0.5, 0.0], [1.0, 0.25])
    assert (counts(table), codes(table)) == ([[2, 0], [4, 4], [4, 1], [4, 4]], [])
    assert counts(pair(lm_eval, [[1, 0, 0, 0]], [[1, 1, 1, 0]])) == [[1], [4], [3], [4]]
    voted = pair(lm_eval, [0.0, 1.0], [1.0, 1.0])
    assert (set(voted.original.counts.student_k), set(codes(voted))) == ({1}, {"repeats_not_graded"})


def test_an_lm_eval_question_under_a_capital():
    line = json.loads(lm_eval([1])) | {"doc": {"Problem": "Why?"}}
    assert pair(json.dumps, line, line).column("question").tolist() == ["Why?"]


def test_lm_eval_filters_without_names_are_not_more_samples():
    files = {"source": CASES / "two-filters" / "plain.jsonl", "teacher": CASES / "two-filters" / "hinted.jsonl"}
    with pytest.raises(Unclear) as asked:
        read_table(**files)
    tables = [read_table(**files, metric=metric) for metric in asked.value.reading.metrics]
    assert [(mean(table), set(table.original.counts.student_k)) for table in tables] == [(0.325, {1}), (0.025, {1})]
