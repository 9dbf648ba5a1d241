"""`annotate --keep --generations`, against a server whose questions have known true deltas."""

import json
import random
import re
import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from rarscope.core import analyze
from tests.core.annotate.loopback import choice, completion, error, read_rows

QUESTIONS, KEEP, GENERATIONS = 24, 4, 600
BUDGET = ("--keep", KEEP, "--generations", GENERATIONS)


def answer(request):
    """Every student is right 15% of the time. The teachers of questions 0 to 3 reach 95%, and no other gains."""
    rate = 0.95 if request.side == "teacher" and request.number < KEEP else 0.15
    right = random.Random(request.body["seed"]).random() < rate
    return request.side != "rewrite" and completion(choice(f"\\boxed{{{right}}}"))


def seeds_sent(bench):
    return Counter(request.body["seed"] for request in bench.server.requests)


def generations_stored(bench):
    return sum(2 * len(row["student_samples"]) + 1 for row in read_rows(bench.output))


@pytest.fixture
def bench(bench):
    bench.write_questions(QUESTIONS)
    bench.server.script = answer
    return bench


def test_the_rounds_find_the_winners_within_the_budget_and_a_remeasurement_is_held_out(bench):
    printed = bench.annotate(*BUDGET)
    spent, rows = len(bench.server.requests), read_rows(bench.output)
    assert GENERATIONS - 30 < spent == generations_stored(bench) == len(seeds_sent(bench)) <= GENERATIONS
    assert {(row["k_original"], row["skipped_reason"]) for row in rows} == {(4, None)}
    assert all(row["k_selection"] == len(row["teacher_samples"]) for row in rows)
    assert re.search(rf"Round 2, {QUESTIONS * 9} of 600 generations spent, the best 4 should gain \+\d", printed)

    kept = bench.folder / "kept.csv"
    bench.invoke(["select", bench.output, "--by", "posterior", "--rows", KEEP, "-o", kept])
    assert sorted(pd.read_csv(kept)["id"]) == [0, 1, 2, 3]
    predicted = analyze(bench.output).select("posterior", rows=KEEP).predicted.value
    assert f"{spent} of 600 generations spent, the best 4 should gain {100 * predicted:+.1f} points" in printed
    assert "Nothing was left to do" in bench.annotate(*BUDGET)

    bench.remeasure("--ids", kept, "--k", 8)
    later = read_rows(bench.remeasured)
    assert [row["k_selection"] for row in later] == [row["k_selection"] for row in rows]
    heldout = np.mean([np.subtract(row["teacher_samples"], row["student_samples"])[-8:] for row in later[:KEEP]])
    found = json.loads(bench.invoke(["analyze", bench.remeasured, "--by", "posterior", "--rows", KEEP, "--json"]))
    assert found["selection"]["heldout"]["value"] == pytest.approx(heldout)
    assert "has held-out samples" in bench.annotate(*BUDGET, "-o", bench.remeasured, exit_code=1)


def test_a_kill_in_a_later_round_loses_nothing_and_samples_nothing_twice(bench):
    bench.annotate(*BUDGET)
    expected, seeds = bench.output.read_bytes(), seeds_sent(bench)
    bench.output.unlink()
    bench.server.requests.clear()

    # Once all three requests in flight hang, every earlier reply has been received.
    answered = 350
    bench.server.script = lambda request: (
        bench.server.hang() if any(request is late for late in bench.server.requests[answered:]) else answer(request)
    )
    with bench.process("annotate", *BUDGET, "--concurrency", 3) as run:
        while len(bench.server.requests) < answered + 3:
            assert run.poll() is None
            time.sleep(0.01)
        run.kill()
    before = Counter(request.body["seed"] for request in bench.server.requests[:answered])
    bench.server.script = answer
    bench.annotate(*BUDGET)
    assert bench.output.read_bytes() == expected
    assert before + seeds_sent(bench) == seeds


def test_a_failing_question_keeps_its_share_and_a_larger_budget_goes_on(bench):
    bench.server.script = lambda request: error(400) if request.number == 5 else answer(request)
    assert "Question '005' failed" in bench.annotate("--keep", KEEP, "--generations", 300, exit_code=1)
    bench.server.script = answer
    bench.annotate("--keep", KEEP, "--generations", 300)
    first = read_rows(bench.output)
    assert len(first) == QUESTIONS
    assert 270 < generations_stored(bench) <= 300
    bench.annotate("--keep", KEEP, "--generations", 450)
    assert 420 < generations_stored(bench) <= 450
    for old, new in zip(first, read_rows(bench.output), strict=True):
        assert (new["k_original"], new["teacher_samples"][: old["k_selection"]]) == (2, old["teacher_samples"])
    assert "needs --generations" in bench.annotate("--keep", KEEP, "--generations", 300, exit_code=1)


def test_a_model_that_is_always_wrong_is_promised_no_gain(bench):
    bench.server.script = lambda request: completion(choice(r"\boxed{False}"))
    printed = bench.annotate("--keep", KEEP, "--generations", 200)
    assert abs(float(re.findall(r"should gain (\S+) points", printed)[-1])) < 1


@pytest.mark.parametrize(
    ("options", "exit_code", "message"),
    [
        (["--keep", KEEP], 2, "go together"),
        ([*BUDGET, "--gate", 0.5], 2, "take the place of --k and --gate"),
        (["--keep", QUESTIONS, "--generations", GENERATIONS], 1, "Cannot keep 24 of 24"),
        (["--keep", KEEP, "--generations", 119], 1, "a rewrite takes 120"),
    ],
)
def test_a_budget_that_makes_no_sense_is_refused_before_any_request(bench, options, exit_code, message):
    assert message in bench.annotate(*options, exit_code=exit_code)
    assert not bench.server.requests
