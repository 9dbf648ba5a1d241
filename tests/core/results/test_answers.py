"""Reading a question's answers, and turning them into a training set."""

import json
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from rarscope.core import RarscopeError, analyze, read_table
from rarscope.core.data.reasoning import last_boxed
from rarscope.core.export import export_bytes
from rarscope.core.results.answers import sampled_questions
from tests.core.annotate.conftest import bench as bench
from tests.core.annotate.loopback import REWRITE_MARK, read_rows

SAMPLE = str(files("rarscope.sample_data") / "simulated_answers.jsonl.gz")
TEACHER = [
    (1, False, r"<think>Hm.</think> So \boxed{4}"),
    (1, False, "<think>Hm.</think>  So\n\\boxed{4}"),
    (0, False, r"So \boxed{5}"),
    (1, True, r"So \boxed{4}, or per"),
    (1, False, r"<think>Is it \boxed{4}"),
    (1, False, r"Четыре: \boxed{4}"),
]
GRADES, CAPPED, TEXTS = map(list, zip(*TEACHER, strict=True))


def wide(**columns):
    """Question 007 has the six teacher's answers above, and question 008 only wrong ones."""
    usual = {
        "id": ["007", "008"],
        "question": ["2 + 2?", "3 + 3?"],
        "answer": ["4", "6"],
        "student_samples": [[0] * 6] * 2,
        "student_texts": [["No idea."] * 6] * 2,
        "teacher_samples": [GRADES, [0] * 6],
        "teacher_capped": [CAPPED, [False] * 6],
        "teacher_texts": [TEXTS, ["7"] * 6],
    }
    return pd.DataFrame({name: cells for name, cells in (usual | columns).items() if cells is not None})


def long():
    """The same with a line for each sample, as a user's own sampler would write it."""
    return pd.DataFrame(
        {"id": row.id, "question": row.question, "side": side, "correct": grade, "response": text, "finish_reason": end}
        for row in wide().itertuples()
        for side, ends in (("student", ["stop"] * 6), ("teacher", np.where(row.teacher_capped, "length", "stop")))
        for grade, text, end in zip(getattr(row, f"{side}_samples"), getattr(row, f"{side}_texts"), ends, strict=True)
    )


def training(source, per_question=4, **reading):
    analysis = analyze(source, **reading)
    return analysis.to_messages(analysis.select("delta", -1), per_question=per_question)


def question(source, row=0, **reading):
    return next(sampled_questions(read_table(source, **reading), np.array([row])))


def targets(found):
    return [example["messages"][-1]["content"] for example in found.examples]


@pytest.mark.parametrize("shape", [wide, long])
@pytest.mark.parametrize("suffix", [".jsonl", ".parquet", ".csv"])
def test_only_distinct_correct_and_finished_answers_are_targets(shape, suffix, tmp_path):
    path = tmp_path / f"answers{suffix}"
    path.write_bytes(export_bytes(shape(), suffix))
    found = training(path)
    found.save(tmp_path / "train.jsonl")
    assert list(map(json.loads, (tmp_path / "train.jsonl").read_bytes().splitlines())) == [
        {"id": "007", "messages": [{"role": "user", "content": "2 + 2?"}, {"role": "assistant", "content": text}]}
        for text in (TEXTS[0], TEXTS[5])
    ]
    assert (str(found), found.without_answer) == ("2 answers to 1 question. 1 question had no usable answer.", ["008"])


def test_answers_are_grouped_by_final_answer_and_verdict():
    opened = question(wide())
    groups = [(group.verdict, group.final, group.answers.total()) for group in opened.groups("teacher")]
    assert groups == [("right", "4", 3), ("capped", None, 2), ("wrong", "5", 1)]
    first, *_, unclosed, plain = opened.answers("teacher")
    assert (first.reasoning, first.reply) == ("<think>Hm.</think>", r"So \boxed{4}")
    assert (unclosed.reasoning, unclosed.reply, plain.reasoning, plain.reply) == (TEXTS[4], "", "", TEXTS[5])
    assert (opened.text("question"), opened.gold) == ("2 + 2?", "4")


def test_the_answers_to_a_question_are_capped_and_a_repeated_question_adds_none():
    assert targets(training(wide(), per_question=1)) == [TEXTS[0]]
    twice = pd.concat([wide().head(1), wide().head(1).assign(id="009")])
    assert training(twice).without_answer == ["009"]


@pytest.mark.parametrize(
    ("sent", "prompt"), [("Q: 2 + 2?\nA:", "Q: 2 + 2?\nA:"), ("<|im_start|>user\n2 + 2?<|im_end|>", "2 + 2?")]
)
def test_a_logged_prompt_is_used_unless_it_is_inside_a_chat_template(sent, prompt):
    opened = question(wide())
    logged = replace(opened, cells=opened.cells | {"student_prompt": sent})
    assert logged.student_prompt == [{"role": "user", "content": prompt}]


def test_a_file_that_does_not_record_caps_is_said_not_to():
    assert "Some answers may be unfinished" in str(training(wide(teacher_capped=None)))


@pytest.mark.parametrize(
    ("finished", "cut"),
    [("STOP", "MAX_TOKENS"), ("stop", "content_filter"), ("false", "true"), (0, 1), (None, "abort")],
)
def test_only_a_natural_end_makes_a_target(finished, cut):
    ends = [[cut if capped else finished for capped in CAPPED]] * 2
    assert targets(training(wide(teacher_capped=None, teacher_finish_reason=ends))) == [TEXTS[0], TEXTS[5]]


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("kind", ["samples", "correct"])
def test_swapped_sides_take_their_texts_caps_and_prompts_into_an_export(by_column, kind):
    frame = pd.DataFrame({"id": ["a", "b"], "question": ["A?", "B?"]})
    for side, capped in (("student", [True, False]), ("teacher", [False, True])):
        frame[f"{side}_{kind}"] = [[1], [1]] if kind == "samples" else 1
        frame[f"{side}_texts"], frame[f"{side}_capped"] = [[f"{side} a"], [f"{side} b"]], capped
        frame[f"{side}_prompt"] = [f"to the {side}: A?", f"to the {side}: B?"]
    swapped = analyze(frame, pair=[side + f"_{kind}" * by_column for side in ("teacher", "student")])
    for source in (swapped.table, swapped.to_frame(swapped.select("delta", -1))):
        (example,) = training(source).examples
        assert [message["content"] for message in example["messages"]] == ["to the teacher: B?", "student b"]


@pytest.mark.parametrize(
    ("frame", "per_question", "message"),
    [
        (wide(student_texts=None, teacher_texts=None), 4, "--keep-texts"),
        (wide(question=None), 4, "no prompt for '007'"),
        (wide(teacher_texts=[TEXTS[2:], ["7"]]), 4, "a text and a grade of its own"),
        (wide(teacher_samples=None, teacher_reward=[5 / 6, 0], k=6), 4, "a text and a grade of its own"),
        (wide(), 0, "give 1 or more"),
    ],
)
def test_what_cannot_give_a_training_set_says_why(frame, per_question, message):
    with pytest.raises(RarscopeError, match=message):
        training(frame, per_question)


def test_the_prompt_is_the_one_that_the_student_was_sent(bench):
    prompts, output = bench.folder / "prompts.toml", bench.folder / "train.jsonl"
    prompts.write_text('preamble = [{ role = "system", content = "Be careful." }]')
    bench.annotate("--keep-texts", "--prompts", prompts)
    sent = {f"{each.number:03}": each.body["messages"] for each in bench.server.requests if each.side == "student"}
    bench.remeasure()
    flags = ["--by", "delta", "--threshold", 0.5, "--format", "messages", "--per-question", 5]
    assert "10 answers to 2 questions. 0 questions" in bench.invoke(["select", bench.remeasured, *flags, "-o", output])
    stored = {row["id"]: row for row in read_rows(bench.remeasured)}
    for example in read_rows(output):
        *prompt, reply = example["messages"]
        assert prompt == sent[example["id"]]
        assert reply["content"] in stored[example["id"]]["teacher_texts"]
        assert last_boxed(reply["content"]) == "True"
    assert REWRITE_MARK not in output.read_text()
    assert "would overwrite" in bench.invoke(["select", bench.output, *flags, "-o", bench.output], exit_code=1)
    assert "End the name in .jsonl" in bench.invoke(["select", bench.output, *flags, "-o", "train.csv"], exit_code=1)


def test_texts_follow_their_grades_under_a_filter_and_with_the_sides_swapped():
    frame = wide(topic=["sums", "doubles"])
    assert question(frame, where={"topic": "doubles"}).answers("teacher")[0].text == "7"
    swapped = question(frame, pair=["teacher", "student"])
    assert swapped.answers("student") == question(frame).answers("teacher")
    assert {answer.verdict for answer in swapped.answers("teacher")} == {"wrong"}


def test_the_sample_is_labelled_and_its_targets_end_in_the_gold_answer():
    table = read_table(SAMPLE)
    gold = dict(zip(table.column("id"), table.column("answer"), strict=True))
    found = training(table, per_question=16)
    assert table.simulated
    assert len(found.examples) > 500
    assert [last_boxed(text) for text in targets(found)] == [gold[example["id"]] for example in found.examples]


def test_a_log_gives_its_answers_its_gold_answer_and_the_students_chat(real_data):
    student, teacher = (real_data / "logs" / f"lm_eval_gsm8k_{run}.jsonl" for run in "ab")
    logged = {str(record["doc_id"]): record for record in map(json.loads, student.read_text().splitlines())}
    opened = question(student, teacher=teacher)
    record = logged[opened.id]
    assert [answer.text for answer in opened.answers("student")] == record["resps"][0]
    assert opened.gold == record["target"]
    chat = json.loads(record["arguments"]["gen_args_0"]["arg_0"][0])
    assert opened.student_prompt == [{"role": each["role"], "content": each["content"]} for each in chat]

    opened = question(
        real_data / "logs" / "inspect_arc_qwen.json", teacher=real_data / "logs" / "inspect_arc_sonnet.json"
    )
    finals = [(answer.final, answer.verdict) for side in ("student", "teacher") for answer in opened.answers(side)]
    assert (opened.gold, finals) == ("A", [("A", "right")] * 2)
    assert [message["role"] for message in opened.student_prompt] == ["user"]
