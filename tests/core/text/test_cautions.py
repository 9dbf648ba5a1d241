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


def with_fit(share):
    table = frame(rows=1200)
    return warned(table.assign(probe=share * table["delta_rar"] + 0.2 * JITTER))


def with_lists(arrange, remeasure="none"):
    table = frame(remeasure=remeasure)
    return warned(table.assign(student_samples=[arrange(json.loads(cell)) for cell in table["student_samples"]]))


def with_blend(size):
    return warned(frame(remeasure="none").assign(probe=frame()["student_reward"] + size * JITTER[:300]))


def with_teacher(column):
    table = frame(gate=1.0, remeasure="none")
    return warned(table[["student_samples"]].assign(teacher_samples=table[column]))


def with_scores_below(column):
    return warned(frame(remeasure="none").assign(probe=np.where(frame()[column] < 0.5, JITTER[:300], np.nan)))


def on_budget(rows, scores):
    analysis = analysis_of(np.resize(X, len(scores)), score=scores)
    return warning_codes(analysis, analysis.select("score", rows=rows))


WINNERS = ("delta", 0.25)
# A code, the warnings as a function of one setting, a value that raises the code, and a value that does not.
CASES = [
    ("preselected", lambda export: warned(exported() if export else frame()), True, False),
    ("heldout_spent", lambda samples: warned(exported(samples)), "heldout", "original"),
    ("heldout_subset", lambda who: warned(frame(remeasure=who), samples="heldout"), "winners", "all"),
    ("heldout_coverage", lambda cut: warned(frame(remeasure="winners"), ("delta", cut)), 0.1, 0.25),
    ("gate_uncorrected", lambda k: warned(read_table(frame(k=k), gate=0)), 1, 16),
    ("gate_raised", lambda gate: warned(read_table(frame(), gate=gate)), 0.9, 0.75),
    ("few_clusters", lambda n: warning_codes(analysis_of(X * 15, cluster=np.arange(60) % n)), 19, 20),
    ("few_rows", lambda n: warning_codes(analysis_of(np.resize(X, n))), 29, 30),
    ("no_counts", lambda columns: warned(frame(gate=1.0)[columns]), ["delta_rar"], ["delta_rar", "student_reward"]),
    ("no_prediction", lambda k: warned(frame(k=k, gate=1.0), WINNERS), 1, 2),
    ("noise_only", lambda world: warned(frame(world=world)), "no-effect", "card"),
    ("sample_order", lambda who: with_lists(sorted, who), "all", "none"),
    ("inflated", lambda k: warned(frame(k=k, gate=1.0, remeasure="none"), ("headroom", 0.5)), 1, 2),
    ("inflated", with_fit, 1, 0),
    ("may_share_noise", with_blend, 0.02, 2),
    ("origin_overruled", lambda name: warned(frame(), origins={name: "independent"}), "headroom", "difficulty"),
    ("k_assumed", lambda k: warned(read_table(frame()[["student_reward", "teacher_reward"]], k=k)), None, 16),
    ("k_assumed", lambda k: warned(read_table(frame()[["student_reward", "teacher_reward"]], k=k)), None, "none"),
    ("samples_repeat", with_lists, lambda grades: grades[:8] * 2, list),
    ("floor_possible", lambda least: warned(frame()[frame()["student_reward"] >= least]), 0.01, 0),
    ("runs_copied", with_teacher, "student_samples", "teacher_samples"),
    ("scores_missing_by_result", with_scores_below, "student_reward", "random_score"),
    ("unscored_rows", lambda last: warning_codes(analysis_of(X, score=[4, 3, 2, last])), None, 1),
    ("nothing_selected", lambda cut: warned(analysis_of(X).table, ("delta", cut)), 0.51, 0.5),
    ("tie", lambda rows: on_budget(rows, [2, 1, 1, 0]), 2, 3),
    ("tie", lambda rows: on_budget(rows, [2, 2, 1, 0]), 1, 2),
    ("few_selected", lambda rows: on_budget(rows, range(60)), 29, 30),
]


@pytest.mark.parametrize(("code", "warnings", "raising", "quiet"), CASES, ids=[case[0] for case in CASES])
def test_a_code_appears_only_where_it_applies(code, warnings, raising, quiet):
    assert code in warnings(raising)
    assert code not in warnings(quiet)


def test_every_code_has_a_case():
    """The cautions on several conditions have their cases with those tests."""
    core = Path(rarscope.core.__file__).parent
    codes = re.findall(r'(?:\bNotice\(|return \(?)\s*"(\w+)"(?:,| if rule)', (core / "text/cautions.py").read_text())
    assert set(codes) <= {code for code, *_ in CASES}
    assert len(set(codes)) > 15


def test_the_sample_needs_no_caution():
    analysis = analyze(Path(rarscope.core.__file__).parents[1] / "sample_data/simulated_card.csv.gz")
    assert analysis.warnings(analysis.first_selection("delta")) == []
