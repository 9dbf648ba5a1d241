import pytest

from tests.core.annotate.loopback import choice, completion, error, read_rows, wait_for_lines


def select(bench, *ids):
    path = bench.folder / "selection.csv"
    path.write_text("id,posterior_delta\n" + "".join(f"{row_id},0.1\n" for row_id in ids))
    return "--ids", path


def without_seed(requests):
    return {str(request.body | {"seed": None}) for request in requests}


def test_fresh_samples_follow_the_originals_and_change_nothing_else(bench):
    bench.annotate("--keep-texts", "--logprobs", "--temperature", 0.3, "--extra-body", '{"top_k": 5}')
    source = bench.output.read_bytes()
    first_requests = [request for request in bench.server.requests if request.number == 1 and request.side != "rewrite"]
    bench.server.script = lambda request: completion(choice(f"\\boxed{{{request.side == 'student'}}}"))
    assert "1 selected rows were skipped" in bench.remeasure(*select(bench, "001", "004"), "--k", 3)

    before, after = read_rows(bench.output), read_rows(bench.remeasured)
    assert bench.output.read_bytes() == source
    assert after[:1] + after[2:] == before[:1] + before[2:]
    assert after[1]["student_samples"] == before[1]["student_samples"] + [1, 1, 1]
    assert after[1]["teacher_samples"] == before[1]["teacher_samples"] + [0, 0, 0]
    parts = ("samples", "tokens", "capped", "capped_by", "answers", "logprobs", "texts")
    lists = {f"{side}_{part}" for side in ("student", "teacher") for part in parts}
    assert {name for name in after[1] if after[1][name] != before[1][name]} == lists | {"annotation"}
    assert all(len(after[1][name]) == 7 and after[1][name][:4] == before[1][name] for name in lists)
    assert without_seed(bench.server.requests) == without_seed(first_requests)


def test_no_seed_is_reused_over_rounds_sides_and_questions(bench):
    seeds = []
    third, fourth, fifth, beside = (bench.folder / f"{name}.jsonl" for name in ("third", "fourth", "fifth", "beside"))
    for run in (
        lambda: bench.annotate("--gate", 0.5, "--samples-per-request", 4),
        lambda: bench.annotate("--samples-per-request", 4),
        lambda: bench.remeasure("--samples-per-request", 3),
        lambda: bench.remeasure("-o", third, source=bench.remeasured),
        lambda: bench.remeasure("-o", fourth, "--new-rewrite", "--k", 1, source=third),
        lambda: bench.remeasure("-o", fifth, "--new-rewrite", "--k", 1, source=fourth),
        lambda: bench.remeasure("-o", beside, "--new-rewrite", "--k", 1, "--seed", 1),
    ):
        run()
        seeds += [seed for request in bench.server.requests for seed in request.seeds]
    assert len(set(seeds)) == len(seeds) == 40 + 32 + 32 + 3 * 12
    assert [len(row["student_samples"]) for row in read_rows(third)] == [12, 12, 12, 12, 4]


def test_kill_and_resume_adds_each_round_once(bench):
    bench.annotate()
    bench.remeasure()
    expected = bench.remeasured.read_bytes()
    bench.remeasured.unlink()
    bench.server.script = lambda request: (request.number, request.side) == (1, "teacher") and bench.server.hang()
    with bench.process("remeasure") as run:
        wait_for_lines(bench.remeasured, 5 + 3)
        run.kill()
    bench.server.script = lambda request: None
    bench.remeasure()
    assert {request.number for request in bench.server.requests} == {1}
    assert bench.remeasured.read_bytes() == expected
    assert "Nothing was left to do" in bench.remeasure()
    assert bench.remeasured.read_bytes() == expected


def test_a_row_gains_both_sides_or_neither(bench):
    bench.annotate()
    bench.server.script = lambda request: (request.number, request.side) == (1, "teacher") and error(500)
    bench.remeasure(exit_code=1)
    assert [len(row["student_samples"]) for row in read_rows(bench.remeasured)] == [8, 4, 8, 8, 4]


def test_the_source_may_gain_teachers_between_runs(bench):
    bench.annotate("--gate", 0.25)
    bench.remeasure()
    bench.annotate()
    bench.remeasure()
    assert {request.number for request in bench.server.requests} == {2, 3}
    rows = read_rows(bench.remeasured)
    assert [(len(row["student_samples"]), row["gate"]) for row in rows] == [(8, 0.75)] * 4 + [(4, 0.75)]


def test_refusals_leave_the_output_alone(bench):
    bench.annotate()
    bench.remeasure(*select(bench, "000"))
    before = bench.remeasured.read_bytes()

    def refusal(*options, source=None):
        message = bench.remeasure(*options, source=source, exit_code=1)
        assert (bench.remeasured.read_bytes(), bench.server.requests) == (before, [])
        return message

    assert "other settings: --k 4" in refusal("--k", 8)
    assert "other settings: --k 4 --seed 0" in refusal("--seed", 1)
    assert "--seed 0, without --new-rewrite" in refusal("--new-rewrite")
    assert "the model 'tiny', not 'other'" in refusal("--model", "other")
    assert "such as '1'" in refusal(*select(bench, "1"))
    assert "Nothing to re-measure" in refusal(*select(bench, "004"))
    assert "must be another file" in refusal(source=bench.remeasured)
    assert "is not a row of the JSON Lines" in refusal(source=bench.questions)
    first_run = bench.output.read_bytes()
    bench.output.write_bytes(first_run[:-9])
    assert "unfinished line" in refusal()
    bench.output.unlink()
    bench.annotate("--seed", 5)
    assert "is not a re-measurement of annotated.jsonl" in refusal()
    bench.output.write_bytes(first_run.splitlines(keepends=True)[0] + bench.output.read_bytes().splitlines()[1])
    assert "mixes settings" in refusal()


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_an_exported_selection_names_the_rows(bench, suffix):
    bench.annotate()
    selection = bench.folder / f"selection.{suffix}"
    bench.invoke(["select", bench.output, "--by", "delta", "--threshold", 0.5, "-o", selection])
    bench.remeasure("--ids", selection)
    assert [len(row["student_samples"]) for row in read_rows(bench.remeasured)] == [8, 8, 4, 4, 4]


def test_a_new_rewrite_has_fresh_samples_on_both_sides_in_columns_of_its_own(bench):
    bench.annotate()
    rewrite_request = [request for request in bench.server.requests if (request.number, request.side) == (1, "rewrite")]
    bench.remeasure("--new-rewrite", *select(bench, "001"))
    before, after = read_rows(bench.output), read_rows(bench.remeasured)
    assert after[:1] + after[2:] == before[:1] + before[2:]
    row = after[1]
    assert {name for name in before[1] if row[name] != before[1][name]} == {"annotation"}
    assert (row["new_rewrite_student_samples"], row["new_rewrite_teacher_samples"]) == ([1, 0, 0, 0], [1, 1, 1, 0])
    sent = {request.side: request for request in bench.server.requests}
    assert without_seed([sent["rewrite"]]) == without_seed(rewrite_request)
    assert row["new_rewrites"][0] in sent["teacher"].prompt
    assert row["rewrite"] not in sent["teacher"].prompt


def test_a_new_rewrite_resumes_and_leaves_later_rounds_on_the_original(bench):
    bench.annotate()
    bench.remeasure("--new-rewrite")
    expected = bench.remeasured.read_bytes()
    bench.remeasured.unlink()
    bench.server.script = lambda request: (request.number, request.side) == (1, "teacher") and error(500)
    bench.remeasure("--new-rewrite", exit_code=1)
    assert "new_rewrites" not in read_rows(bench.remeasured)[1]
    bench.server.script = lambda request: None
    assert "with --new-rewrite" in bench.remeasure(exit_code=1)
    bench.remeasure("--new-rewrite")
    assert {request.number for request in bench.server.requests} == {1}
    assert bench.remeasured.read_bytes() == expected

    both = bench.folder / "both.jsonl"
    bench.remeasure("-o", both, *select(bench, "000"), source=bench.remeasured)
    row = read_rows(both)[0]
    assert (len(row["teacher_samples"]), len(row["new_rewrite_teacher_samples"])) == (8, 4)
    assert all(row["rewrite"] in request.prompt for request in bench.server.requests if request.side == "teacher")
