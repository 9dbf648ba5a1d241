"""One simulated experiment, saved in the ways that pandas and spreadsheets suggest."""

import io

import numpy as np
import pandas as pd
import pytest

from rarscope.core import analyze, compare
from rarscope.core.reading import Unclear, read_table
from tests.core.reading.helpers import automatic, codes, offers, question, read, refusal, upload

N, K = 60, 4
_RNG = np.random.default_rng(0)
_RATES = _RNG.uniform(0.1, 0.7, (N, 1))
GRADES = {name: (_RNG.random((N, K)) < _RATES + gain).astype(int) for name, gain in {"base": 0, "cot": 0.25}.items()}
IDS = [f"q{row}" for row in range(N)]
SAMPLES = pd.DataFrame(
    {"qid": np.repeat(IDS, K), "seed": np.tile(range(K), N), **{name: each.ravel() for name, each in GRADES.items()}}
)
LONG = SAMPLES.melt(["qid", "seed"], var_name="condition", value_name="correct")
MEANS = SAMPLES.groupby("qid", sort=False)[list(GRADES)].mean()
PAIR = {"pair": ("base", "cot")}


def csv(frame):
    return frame.to_csv(index=False)


def xlsx(frame):
    frame.to_excel(buffer := io.BytesIO())
    return buffer.getvalue()


def assert_true_counts(table):
    right, k = (each.sum(axis=1).tolist() for each in GRADES.values()), [K] * N
    assert [column.tolist() for column in table.original.counts.columns] == [next(right), k, next(right), k]


def offered(content, name="data.csv", **options):
    """The table of the only reading that is offered."""
    (offer,) = question(content, name, **options).offers
    settings = {"columns": offer.spec.columns, "pair": offer.spec.pair or None, "scale": offer.spec.scale}
    return read(content, name, **options, **settings)


@pytest.mark.parametrize("word", ["error_rate", "loss", "is_wrong", "not_correct"])
def test_error_rates_are_turned_round(word):
    content = (1 - MEANS).add_suffix(f"_{word}").to_csv()
    assert_true_counts(offered(content))
    assert f"cot_{word} {GRADES['cot'].mean():.1%}, as accuracies" in question(content).offers[0].outcome


def test_a_column_of_wrong_answers_is_turned_round_in_rows_too():
    assert_true_counts(offered(csv(LONG.assign(incorrect=1 - LONG["correct"]).drop(columns="correct"))))


def test_compare_asks_before_it_ranks_error_rates():
    content = upload((1 - MEANS).assign(few=0.75 - MEANS["base"].round() / 4).add_suffix("_err").to_csv())
    with pytest.raises(Unclear, match="named for wrong answers"):
        compare(content)
    found = compare(content, scale=(1, 0)).to_dict()["conditions"]
    assert found["cot_err"]["accuracy"]["value"] == pytest.approx(GRADES["cot"].mean())


@pytest.mark.parametrize(
    "names", [("wrong_hint_acc", "wrong_label_acc"), ("base", "wrong_hint"), ("a_pass_fail", "b_pass_fail")]
)
def test_a_condition_may_be_named_for_a_wrong_hint(names):
    assert_true_counts(read(MEANS.set_axis(names, axis=1).to_csv(), pair=names))


@pytest.mark.parametrize("names", [("base_err", "cot_err"), ("student_reward", "teacher_reward")])
def test_an_export_of_error_rates_says_that_they_were_reversed(names, tmp_path):
    table = read((1 - MEANS).set_axis(names, axis=1).to_csv(), pair=names, scale=(1, 0))
    analysis = analyze(table)
    analysis.to_frame(analysis.select(by="delta", threshold=-1)).to_csv(tmp_path / "all.csv", index=False)
    saved = pd.read_csv(tmp_path / "all.csv", index_col="qid").loc[IDS]
    assert saved[f"{names[0]} (reversed)"].tolist() == MEANS["base"].tolist()
    again = read_table(tmp_path / "all.csv")
    assert again.original.delta.mean() == pytest.approx(table.original.delta.mean())
    assert automatic(again) == ["headroom", "uncertainty"]  # The columns of rewards are no detectors.


def test_a_reversed_scale_holds_for_a_column_in_the_role_of_counts():
    roles = {"student_correct": "base", "teacher_correct": "cot"}
    assert_true_counts(read((K - K * MEANS).to_csv(), columns=roles, scale=(K, 0), k=K))


def test_a_reversed_scale_leaves_fresh_accuracies_as_they_are():
    fresh = pd.DataFrame({"qid": IDS, "student_reward": 0.2, "teacher_reward": 0.6, "k": 5})
    settings = {"pair": ("base_err", "cot_err"), "scale": (1, 0), "k": K, "remeasured": upload(csv(fresh), "b.csv")}
    assert read((1 - MEANS).add_suffix("_err").to_csv(), **settings).heldout.delta == pytest.approx(0.4)


SIDED = SAMPLES.rename(columns={"base": "student_correct", "cot": "teacher_correct"})
ROWS_AS_SAMPLES = {
    "a seed": csv(SIDED),
    "a seed, in turns": csv(SIDED.sort_values("seed", kind="stable")),
    "only an id": csv(SIDED.drop(columns="seed")),
    "a text": csv(SIDED.assign(question=SIDED["qid"] + "?").sort_values("seed", kind="stable").drop(columns="seed")),
    "exploded": SIDED.drop(columns=["qid", "seed"]).set_axis(np.repeat(range(N), K)).to_csv(),
    "merged cells": xlsx(SIDED.set_index(["qid", "seed"])),
    "a delta and tokens": csv(SIDED.assign(delta=SAMPLES["cot"] - SAMPLES["base"], cot_tokens=range(N * K))),
}


@pytest.mark.parametrize("shape", ROWS_AS_SAMPLES)
def test_rows_with_both_sides_may_be_samples(shape):
    table = read(ROWS_AS_SAMPLES[shape])
    assert_true_counts(table)
    assert codes(table) == ["rows_as_samples"]
    assert set(automatic(table)) <= {"headroom", "uncertainty", "question_length"}


def test_such_rows_may_come_in_a_file_for_each_task(tmp_path):
    for number, task in enumerate((SIDED[: N * K // 2], SIDED[N * K // 2 :])):
        task.assign(qid=np.repeat(range(N // 2), K)).to_csv(tmp_path / f"task{number}.csv", index=False)
    assert_true_counts(read_table(tmp_path))


def test_such_rows_may_have_any_names_and_a_stated_k():
    assert_true_counts(offered(csv(SAMPLES)))
    assert_true_counts(read(csv(SIDED), k=K))
    swapped = read(csv(SAMPLES), pair=("cot", "base"))
    assert swapped.original.delta.tolist() == (MEANS["base"] - MEANS["cot"]).tolist()


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (csv(SIDED), {"columns": {"id": ""}}),
        (csv(SIDED.sort_values("seed").drop(columns="seed")), {}),
        (csv(SIDED.drop(columns="seed").assign(question=[f"{row}?" for row in range(N * K)])), {}),
        (SIDED.drop(columns=["qid", "seed"]).set_axis([0] * N * K).to_csv(), {}),
        (csv(SIDED.assign(rewrite=[f"{row}?" for row in range(N * K)])), {}),
        (csv(SIDED.assign(student_correct=3, k=8)), {}),
        (csv(SIDED.drop(columns="teacher_correct")), {"outcomes": False}),
    ],
    ids=["no id", "tasks that number alike", "other texts", "an index of zeros", "rewrites", "counts", "one run"],
)
def test_rows_that_are_not_shown_to_be_samples_stay_questions(content, options):
    assert len(read(content, **options)) == N * K


def test_a_teacher_with_one_grade_for_all_its_rows_is_no_detector():
    content = csv(SAMPLES.assign(cot=np.repeat(GRADES["cot"][:, 0], K)))
    assert automatic(read(content, **PAIR)) == ["headroom", "uncertainty"]


def test_a_merge_on_the_id_alone_is_refused():
    crossed = SAMPLES[["qid", "base"]].merge(SAMPLES[["qid", "cot"]], on="qid")
    assert "merge on the id alone" in refusal(csv(crossed), **PAIR)


def test_a_run_that_was_partly_written_again_is_asked_about():
    content = csv(pd.concat([LONG, LONG.head(90)]))
    assert offers(content, **PAIR) == ["--column sample=seed", "--column sample="]
    assert_true_counts(read(content, columns={"sample": "seed"}, **PAIR))


@pytest.mark.parametrize("seeds", [0, LONG["seed"] // 2], ids=["one seed", "two samples a seed"])
def test_a_seed_may_have_several_samples(seeds):
    assert_true_counts(read(csv(LONG.assign(seed=seeds)), **PAIR))


@pytest.mark.parametrize(
    "columns",
    [
        {"tokens_gen": np.arange(2 * N * K) ** 2 % 7},
        {"graded_by": np.arange(2 * N * K) // K % 2},
        {"graded_by": np.resize(np.repeat(["ann", "bob"], K), 2 * N * K)},
        {"log_repeats": "none", "log_averages": 1},
        {"resolved": np.arange(2 * N * K) % 9 > 0},
        {f"topic_{at}": np.arange(2 * N * K) // K % 3 == at for at in range(3)},
        {"system_prompt": np.random.default_rng(0).choice(["Be brief.", "Be kind."], 2 * N * K)},
        {"batch": np.arange(2 * N * K) // (10 * K) * K + LONG["seed"]},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_a_column_that_only_resembles_one_with_a_role_changes_nothing(columns):
    frame = LONG.drop(columns="seed").rename(columns={"correct": "accuracy"})
    assert_true_counts(read(csv(frame.assign(**columns)), **PAIR))


def test_tasks_may_be_two_folders_deep(tmp_path):
    for number, folder in enumerate(("code/easy", "code/hard", "math/easy", "math/hard")):
        (tmp_path / folder).mkdir(parents=True)
        task = LONG[LONG["qid"].isin(IDS[number * N // 4 : (number + 1) * N // 4])]
        task.assign(question=task["qid"], qid=pd.factorize(task["qid"])[0]).to_csv(tmp_path / folder / "r.csv")
    assert_true_counts(read_table(tmp_path, **PAIR))


def test_a_filter_that_fails_leaves_the_others_on_offer():
    models = pd.concat([LONG[: N * K].assign(model="a"), LONG.assign(model="b"), LONG.assign(model="c")])
    assert offers(csv(models), **PAIR) == ["--where model=b", "--where model=c"]


def test_a_tally_of_grades_is_refused():
    tally = LONG.groupby(["qid", "condition"])["correct"].value_counts()
    assert "tally" in refusal(tally.to_csv(), **PAIR)


def test_ids_from_zero_and_from_one_are_not_paired():
    def run(name, first):
        return csv(pd.DataFrame({"id": range(first, first + N), "acc": MEANS[name].to_numpy()}))

    assert "from 0 and from 1" in refusal(run("base", 0), teacher=upload(run("cot", 1), "b.csv"))
    assert read(run("base", 0), teacher=upload(run("cot", 1), "b.csv"), columns={"match": "id"}).labelled.sum() == N - 1


def test_a_column_that_sums_up_the_conditions_is_none_of_them():
    frame = MEANS.assign(few=MEANS["base"].to_numpy()[::-1])
    frame = frame.assign(All=frame.mean(axis=1), best=frame.max(axis=1))
    assert set(compare(upload(frame.to_csv())).to_dict()["conditions"]) == {"base", "cot", "few"}


def test_the_mean_is_offered_and_not_the_quartiles():
    described = LONG.groupby(["qid", "condition"], sort=False)["correct"].describe()
    assert offers(described.to_csv(), **PAIR) == ["--column correct=mean"]


@pytest.mark.parametrize("pattern", ["{}_{}", "{}_correct_{}", "{}.seed{}.ok"])
@pytest.mark.parametrize("first", [0, 1])
def test_a_column_for_each_sample(pattern, first):
    columns = {pattern.format(name, first + at): each[:, at] for name, each in GRADES.items() for at in range(K)}
    table = offered(csv(pd.DataFrame({"id": IDS, **columns})))
    assert_true_counts(table)
    assert automatic(table) == ["headroom", "uncertainty"]


def test_a_column_for_each_seed_of_a_run_may_have_gaps():
    base, cot = (pd.DataFrame(each, IDS, dtype=float).add_prefix("seed") for each in GRADES.values())
    cot.iloc[0, 1] = np.nan
    table = offered(base.to_csv(), teacher=upload(cot.to_csv(), "b.csv"))
    assert table.original.counts.teacher_k.tolist() == [K - 1] + [K] * (N - 1)
    assert table.original.teacher.tolist() == cot.mean(axis=1).tolist()


def test_a_family_with_a_column_that_cannot_be_read_is_not_taken_without_it():
    runs = [pd.DataFrame(each, IDS).add_prefix("seed").astype(str) for each in GRADES.values()]
    runs[0].iloc[0, 1] = "timeout"
    assert "seed0..seed3" not in refusal(runs[0].to_csv(), teacher=upload(runs[1].to_csv(), "b.csv"))


def test_one_family_of_numbered_columns_may_be_the_conditions():
    prompts = pd.DataFrame(GRADES["base"], IDS).add_prefix("prompt_")
    cut_short = pd.DataFrame(GRADES["cot"], IDS).add_prefix("truncated_")
    assert set(compare(upload(prompts.join(cut_short).to_csv())).to_dict()["conditions"]) == set(prompts)


def test_a_transposed_table_is_called_so():
    asked = question(MEANS.T.to_csv())
    assert "transpose" in asked.problem
    assert not asked.offers


def test_counts_take_their_own_totals():
    counts = pd.DataFrame({"id": IDS, "base_correct": GRADES["base"].sum(axis=1), "base_total": K})
    table = offered(csv(counts.assign(cot_correct=GRADES["cot"][:, :3].sum(axis=1), cot_total=3)))
    assert table.original.teacher.tolist() == GRADES["cot"][:, :3].mean(axis=1).tolist()


def test_a_total_beside_one_grade_is_no_k():
    frame = pd.DataFrame({"base_correct": GRADES["base"][:, 0], "cot_correct": GRADES["cot"][:, 0]})
    table = read(csv(frame.assign(base_total=range(200, 200 + N), cot_total=900)), **PAIR)
    assert set(table.original.counts.student_k) == {1}


@pytest.mark.parametrize("label", ["STDEV", "St. Dev", "Standard deviation"])
def test_a_spreadsheets_footers_are_no_questions(label):
    footers = pd.DataFrame({"AVERAGE": MEANS.mean(), label: MEANS.std()}).T
    assert_true_counts(read(pd.concat([MEANS, footers]).to_csv(), **PAIR))


@pytest.mark.parametrize("levels", [["qid", "condition"], ["condition", "qid"]])
def test_merged_cells_hold_their_value_on_every_row(levels):
    assert_true_counts(read(xlsx(LONG.groupby(levels, sort=False)[["correct"]].mean()), "a.xlsx", **PAIR))


def test_a_column_of_prompts_names_the_conditions_however_uneven():
    uneven = LONG.rename(columns={"condition": "prompt"}).drop(columns="seed").sample(frac=0.8, random_state=0)
    assert offers(csv(uneven)) == ["--column side=prompt --pair base cot"]
