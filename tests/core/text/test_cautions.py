"""Each warning code, on a case where it appears and on a near-identical one where it does not."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import rarscope.core
from rarscope.core import analyze, read_table
from tests.core.builders import X, analysis_of, simulated, warning_codes

JITTER = np.random.default_rng(0).standard_normal(1200)


def frame(**options):
    return simulated(**{"rows": 300, "k": 16} | options)


def warned(source, select=None, **options):
    analysis = analyze(source, **options)
    return warning_codes(analysis, select and analysis.select(*select))


def exported(samples="original"):
    analysis = analyze(frame(), samples=samples)
    return analysis.to_frame(analysis.select("delta", 0.1))


def with_probe(name):
    return warned(frame().assign(**{name: JITTER[:300]}), detectors=name)


def with_leak(size):
    table = frame(rows=1200, world="no-effect")
    return warned(table.assign(probe=size * (table["true_student_rate"] - table["student_reward"]) + 0.2 * JITTER))


def with_lists(arrange):
    table = frame(remeasure="none")
    return warned(table.assign(student_samples=[arrange(json.loads(cell)) for cell in table["student_samples"]]))


def with_blend(size):
    return warned(frame().assign(probe=frame()["student_reward"] + size * JITTER[:300]))


def with_teacher(column):
    table = frame(gate=1.0, remeasure="none")
    return warned(table[["student_samples"]].assign(teacher_samples=table[column]))


def with_scores_below(column):
    return warned(frame().assign(probe=np.where(frame()[column] < 0.5, JITTER[:300], np.nan)))


def on_budget(rows, scores):
    analysis = analysis_of(np.resize(X, len(scores)), score=scores)
    return warning_codes(analysis, analysis.select("score", rows=rows))


def headroom(corrected):
    analysis = analyze(frame(), detectors="headroom")
    return warning_codes(analysis if corrected else analysis.as_measured())


WINNERS = ("delta", 0.25)
# A code, the warnings as a function of one setting, a value that raises the code, and a value that does not.
CASES = [
    ("preselected", lambda export: warned(exported() if export else frame()), True, False),
    ("heldout_spent", lambda samples: warned(exported(samples)), "heldout", "original"),
    ("heldout_subset", lambda who: warned(frame(remeasure=who), samples="heldout"), "winners", "all"),
    ("heldout_coverage", lambda cut: warned(frame(remeasure="winners"), ("delta", cut)), 0.1, 0.25),
    ("gate_uncorrected", lambda gate: warned(read_table(frame(), gate=gate)), 0, 1 / 16),
    ("gate_raised", lambda gate: warned(read_table(frame(), gate=gate)), 0.9, 0.75),
    ("gate_bias", lambda gate: warned(frame(gate=gate)), 0.75, 1.0),
    ("few_clusters", lambda n: warning_codes(analysis_of(X * 15, cluster=np.arange(60) % n)), 19, 20),
    ("few_rows", lambda n: warning_codes(analysis_of(np.resize(X, n))), 29, 30),
    ("cluster_suggested", lambda column: warned(read_table(frame(), cluster=column)), None, "theory_id"),
    ("no_counts", lambda columns: warned(frame(gate=1.0)[columns]), ["delta_rar"], ["delta_rar", "student_reward"]),
    ("no_model", lambda k: warned(frame(k=k, gate=1.0)), 1, 2),
    ("no_prediction", lambda k: warned(frame(k=k, gate=1.0), WINNERS), 1, 2),
    ("noise_only", lambda world: warned(frame(world=world)), "no-effect", "card"),
    ("sample_order", with_lists, sorted, list),
    ("shares_noise", headroom, True, False),
    ("correction_understates", lambda k: warned(frame(k=k)), 8, 9),
    ("inflated", headroom, False, True),
    ("inflated", with_probe, "teacher_confidence", "confidence"),
    ("inflated", with_leak, 2, 0),
    ("may_share_noise", with_blend, 0.02, 2),
    ("origin_overruled", lambda name: warned(frame(), origins={name: "independent"}), "headroom", "difficulty"),
    ("needs_answer", lambda name: warned(frame(), detectors=name), "uncertainty", "difficulty"),
    ("k_assumed", lambda k: warned(read_table(frame()[["student_reward", "teacher_reward"]], k=k)), None, 16),
    ("k_assumed", lambda k: warned(read_table(frame()[["student_reward", "teacher_reward"]], k=k)), None, "none"),
    ("samples_repeat", with_lists, lambda grades: grades[:8] * 2, list),
    ("floor_possible", lambda least: warned(frame()[frame()["student_reward"] >= least]), 0.01, 0),
    ("runs_copied", with_teacher, "student_samples", "teacher_samples"),
    ("scores_missing_by_result", with_scores_below, "student_reward", "random_score"),
    ("auc_inflated", lambda name: warned(frame(), detectors=name), "headroom", "probe_strong"),
    ("auc_noise", lambda world: warned(frame(world=world)), "no-effect", "card"),
    ("auc_gate", lambda gate: warned(frame(gate=gate)), 0.75, 1.0),
    ("flip_suggested", lambda lower: warned(frame(), detectors="probe_strong", lower=lower), "probe_strong", ()),
    ("needs_rewrite", with_probe, "rewrite_score", "question_score"),
    ("unscored_rows", lambda last: warning_codes(analysis_of(X, score=[4, 3, 2, last])), None, 1),
    ("nothing_selected", lambda cut: warned(analysis_of(X).table, ("delta", cut)), 0.51, 0.5),
    ("tie", lambda rows: on_budget(rows, [2, 1, 1, 0]), 2, 3),
    ("tie", lambda rows: on_budget(rows, [2, 2, 1, 0]), 1, 2),
    ("few_selected", lambda rows: on_budget(rows, range(60)), 29, 30),
    (
        "reweighted",
        lambda gate: warned(frame(gate=gate), ("difficulty", 1), origins={"difficulty": "independent"}),
        0.25,
        1.0,
    ),
    ("prediction_high", lambda world: warned(frame(world=world), WINNERS), "no-effect", "card"),
    ("prediction_rough", lambda rows: warned(frame(rows=rows, gate=1.0), WINNERS), 999, 1000),
    ("prediction_rough", lambda k: warned(frame(rows=3000, k=k, gate=1.0), WINNERS), 3, 4),
]


@pytest.mark.parametrize(("code", "warnings", "raising", "quiet"), CASES, ids=[case[0] for case in CASES])
def test_a_code_appears_only_where_it_applies(code, warnings, raising, quiet):
    assert code in warnings(raising)
    assert code not in warnings(quiet)


def test_every_code_has_a_case():
    """The cautions on several conditions have their cases with those tests."""
    core = Path(rarscope.core.__file__).parent
    paths = [path for layer in ("data", "results", "text") for path in (core / layer).rglob("*.py")]
    source = "".join(path.read_text() for path in paths if "condition" not in path.name)
    codes = re.findall(r'\bNotice\(\s*"(\w+)"', source)
    assert len(codes) == len(re.findall(r"\bNotice\(", source)), "a code is not written out, so it cannot be checked"
    assert set(codes) == {code for code, *_ in CASES}
