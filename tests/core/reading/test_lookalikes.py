"""Input that looks like something it is not: copies as fresh samples, summaries as questions."""

import numpy as np
import pandas as pd
import pytest

from rarscope.core import analyze
from rarscope.core.data.errors import RarscopeError
from rarscope.core.export import export_bytes
from rarscope.core.reading import read_table
from rarscope.core.results.sample_order import sample_order_notices
from tests.core.reading.helpers import codes, read

RATES = 1 / (1 + np.exp(-np.random.default_rng(0).normal(0.1, 2.1, 1500)))


def measured(seed, k=32, rates=RATES):
    student, teacher = np.random.default_rng(seed).binomial(k, rates, (2, len(rates))) / k
    ids = [f"q{row}" for row in range(len(rates))]
    return pd.DataFrame({"id": ids, "student_reward": student, "teacher_reward": teacher})


def gated(frame):
    return frame.assign(teacher_reward=frame.teacher_reward.where(frame.student_reward <= 0.75))


MAIN = gated(measured(1))
WINNERS = MAIN.teacher_reward - MAIN.student_reward >= 0.15


@pytest.mark.parametrize("side", ["student", "teacher"])
@pytest.mark.parametrize(("k", "honest_rows"), [(64, 0), (32, 1), (32, 40)])
def test_a_copied_side_is_not_held_out(side, k, honest_rows):
    fresh = measured(2, k)[WINNERS].assign(k=k)
    copied = fresh.index[honest_rows:]
    fresh.loc[copied, f"{side}_reward"] = MAIN.loc[copied, f"{side}_reward"]
    with pytest.raises(RarscopeError, match=f"{side}'s results .* not fresh"):
        read_table(MAIN, remeasured=fresh)


@pytest.mark.parametrize(("k", "later"), [(2, 2), (4, 8), (32, 32), (32, 64), (32, 8)])
@pytest.mark.parametrize("rates", [RATES, np.full(1500, 0.5), np.where(RATES > 0.5, 0.995, 0.005)], ids=range(3))
def test_natural_repeats_are_held_out(k, later, rates):
    main, fresh = measured(1, k, rates), measured(2, later, rates)
    for rows in (main.index, main.index[main.student_reward == 1 / k]):
        if len(rows):
            table = read_table(main, k=k, remeasured=fresh.loc[rows].assign(k=later))
            assert table.heldout.student[rows].tolist() == fresh.student_reward[rows].tolist()


def test_a_rate_at_a_smaller_k_is_not_a_copy_for_being_the_nearest():
    main = pd.DataFrame({"id": range(80), "student_reward": 15 / 32, "teacher_reward": 17 / 32, "k": 32})
    assert read_table(main, remeasured=main.assign(student_reward=0.5, teacher_reward=0.5, k=2)).heldout is not None


def test_pooled_rewards_are_not_held_out():
    pooled = ((MAIN.set_index("id") + measured(2).set_index("id")) / 2).dropna().assign(k=64, k_original=32)
    with pytest.raises(RarscopeError, match="pool the original samples"):
        read_table(MAIN, remeasured=pooled)


@pytest.mark.parametrize("counts", [False, True])
def test_the_second_file_is_asked_for_a_k_column(counts):
    fresh = measured(2, 100).set_index("id")
    fresh = (fresh * 100).round().set_axis(["student_correct", "teacher_correct"], axis=1) if counts else fresh
    with pytest.raises(RarscopeError, match="dd a column k") as caught:
        read_table(MAIN, k=32, remeasured=fresh)
    assert "--k" not in str(caught.value)


def test_rebuilt_lists_have_no_order_to_warn_of():
    table = read_table(MAIN, remeasured=measured(2)[WINNERS])
    reopened = read_table(table.frame)
    assert (table.student_samples.rebuilt, reopened.student_samples.rebuilt) == (True, False)
    assert reopened.original.student.tolist() == MAIN.student_reward.tolist()
    assert not sample_order_notices(table)
    assert not sample_order_notices(reopened)


@pytest.mark.parametrize("k", [4, 8, 10, 32, 64])
@pytest.mark.parametrize("rates", [np.tile(RATES, 20), np.full(30_000, 0.5)], ids=["spread", "alike"])
def test_one_k_is_inferred_under_a_gate_or_a_selection(k, rates):
    frame = measured(1, k, rates)
    for part in (frame, gated(frame), frame[frame.teacher_reward >= frame.student_reward]):
        assert read_table(part).original.counts.student_k.max() == k


@pytest.mark.parametrize("name", ["output_codellama34b_cot_t08", "output_gpt35_cot_t02", "remeasured"])
def test_real_rewards_show_their_k(real_data, name):
    path = real_data / "tables" / f"cruxeval_{name}.csv"
    inferred = read_table(pd.read_csv(path)[["student_reward", "teacher_reward"]])
    assert inferred.original.counts.student_k.tolist() == read_table(path).original.counts.student_k.tolist()


@pytest.mark.parametrize("on_top", [False, True])
@pytest.mark.parametrize("size", [6, 300])
@pytest.mark.parametrize(
    "summaries",
    [
        *({label: "mean"} for label in ("Mean accuracy", "Grand Mean", "Overall accuracy", "Mittelwert")),
        {"Mean": "mean", "Std Dev": "std"},
        {"Average": "mean", "SEM": "sem"},
        {"SD": "std", "Average reward": "mean", "N": "count"},
        {"Total delta": "sum"},
        {"median": "median", "max": "max"},
    ],
    ids="+".join,
)
def test_summaries_under_a_plain_label_are_left_out(summaries, size, on_top):
    body = measured(1).head(size).set_index("id")
    rows = body.agg(list(summaries.values())).round(4).set_axis(list(summaries))
    table = read(pd.concat([rows, body] if on_top else [body, rows]).to_csv(index_label="id"))
    assert (table.frame["id"].tolist(), codes(table)) == (body.index.tolist(), ["totals_row"])


@pytest.mark.parametrize(("header", "label"), [("", ""), ("id,", "Keskiarvo,")])
def test_a_last_row_that_sums_the_others_is_left_out(header, label):
    rows = (".5,4", ".25,3", "0,2", "-.25,1")
    body = "".join(f"{'a' * place + ',' if label else ''}{row}\n" for place, row in enumerate(rows, 1))
    assert read(f"{header}delta,score\n{body}{label}.5,10\n").column("score").tolist() == [4, 3, 2, 1]


@pytest.mark.parametrize(
    ("ids", "kept"),
    [
        ("Count,Sort,Reverse,Min,Max", "Count,Sort,Reverse,Min,Max"),
        ("Sort,Reverse,Sum,Max,Total", "Sort,Reverse,Sum,Max"),
        ("Sort,Reverse,Count,Mean,Max", "Sort,Reverse,Count"),
        ("q1,q2,q3,Min,Max", "q1,q2,q3"),
    ],
)
def test_a_task_named_like_a_statistic_is_a_question(ids, kept):
    table = read("task,delta\n" + "".join(f"{name},0.5\n" for name in ids.split(",")))
    assert table.column("task").tolist() == kept.split(",")


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl", None])
def test_a_task_called_running_total_keeps_its_rows(suffix):
    frame = measured(1).head(900).drop(columns="id")
    frame.insert(0, "task", np.resize(["running total", "sort", "total"], 900))
    table = read(export_bytes(frame, suffix), f"a{suffix}") if suffix else read_table(frame)
    assert (len(table), codes(table)) == (900, [])


def test_only_a_spreadsheet_has_totals():
    frame = pd.DataFrame({"id": ["q1", "q2", "Total"], "delta": [0.5, 0.25, 0.75]})
    assert [len(read(export_bytes(frame, suffix))) for suffix in (".csv", ".parquet", ".jsonl")] == [2, 3, 3]
    assert len(read_table(frame)) == 3


@pytest.mark.parametrize("scores", [(4, 3, 2, 1), (2, 1, 1, 0)])
@pytest.mark.parametrize("ids", [None, "a,b,c,d", "sum,sort,reverse,max", "a,get total,c,d", "Bonus,q2,q3,sum"])
def test_questions_are_not_dropped_by_coincidence(ids, scores):
    frame = pd.DataFrame({"delta": [0.5, 0.25, 0, -0.25], "score": scores}, index=ids and ids.split(","))
    assert len(read(frame.to_csv(index=bool(ids), index_label="id"))) == 4


@pytest.mark.parametrize(
    "options",
    [
        {"source": None},
        {"pair": "ab"},
        {"pair": ["a", "A"]},
        {"scale": (1, 1)},
        {"where": "a=b"},
        {"k": "all"},
        {"encoding": "hex"},
        {"gate": "0.5"},
        {"columns": {"id": 3}},
        {"columns": ["id"]},
        {"cluster": 3},
        {"scores": [1]},
    ],
    ids=str,
)
def test_arguments_of_the_wrong_type_are_named(options):
    with pytest.raises(RarscopeError, match=next(iter(options))):
        read_table(**{"source": MAIN} | options)


@pytest.mark.parametrize("options", [{"cost": None}, {"oracle_fraction": None}, {"lower": None}], ids=str)
def test_none_for_a_setting_is_our_error(options):
    with pytest.raises(RarscopeError, match="None"):
        analyze(MAIN, **options)
