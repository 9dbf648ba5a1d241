"""The roles a column can play, and the names that suggest each."""

from collections.abc import Mapping, Set
from functools import lru_cache
from types import MappingProxyType

from rarscope.core.reading.cells import slug, words

ROLES: Mapping[str, str] = MappingProxyType(
    {
        "id": "The question's name, kept as text. Files are joined on it.",
        "student_reward": "Accuracy on the bare question, from 0 to 1.",
        "teacher_reward": "Accuracy with the intervention, from 0 to 1.",
        "delta": "Teacher minus student accuracy. Enough alone.",
        "student_samples": "The student's grades as a list, original samples first.",
        "teacher_samples": "The teacher's grades as a list, original samples first.",
        "k_original": "How many entries of each list are original. The rest are held out.",
        "k_selection": "How many entries of each list took part in selecting, where sampling went in stages.",
        "k": "Samples a side, for a file without lists.",
        "student_correct": "The student's correct answers, out of k.",
        "teacher_correct": "The teacher's correct answers, out of k.",
        "skipped_reason": "Why a row has no teacher. Empty on labelled rows.",
        "question": "The question's text.",
        "rewrite": "The rephrasing that the teacher saw.",
        "student_k": "The student's k, where the sides differ.",
        "teacher_k": "The teacher's k, where the sides differ.",
        "teacher_k_original": "The teacher's k_original, where the sides differ.",
        "side": "The condition column: which condition each row belongs to.",
        "correct": "One row a sample, or one run: the grade.",
        "round": "One row a sample: the first round is original, later ones are held out.",
        "sample": "One row a sample: what tells a question's samples apart, such as their number.",
        "task": "Where each task or file numbers its own questions: the task.",
    }
)
SIDES = ("student", "teacher")
ROW_ROLES = ("side", "correct", "round", "sample")  # those of a file whose rows are gathered by question
GRADE_ROLES = ("correct", *(f"{side}_{kind}" for kind in ("samples", "correct", "reward") for side in SIDES))

# The likeliest names come first. Two columns with names of the same rank are ambiguous.
_NAMES = {
    "id": "id | question_id qid | task_id problem_id doc_id query_id item_id example_id prompt_id | uid uuid sample_id",
    "delta": "delta_rar | delta | rar_delta delta_reward reward_delta delta_acc delta_accuracy",
    "k_original": "k_original | original_k k_orig n_original",
    "k_selection": "k_selection",
    "k": "k | n_samples num_samples samples_per_side k_samples n_rollouts num_rollouts",
    "skipped_reason": "skipped_reason | skip_reason | skipped is_skipped skip",
    "question": "question | question_text | query problem | prompt | input",
    "rewrite": "rewrite | rephrasing rephrase rewrite_text | rephrased rephrased_question rephrased_theory rewritten",
    "teacher_k_original": "teacher_k_original",
    "side": "side | role arm condition",
    "correct": "correct | is_correct | passed raw_scored_generations | acc accuracy exact_match | reward grade "
    "| samples rewards grades | score",
    "sample": "sample | sample_index | sample_idx | epoch | rollout | rollout_index | trial | attempt",
    "round": "round | phase",
    **{f"{side}_k": f"{side}_k | k_{side} {side}_n n_{side} {side}_n_samples {side}_num_samples" for side in SIDES},
}
_RANKS = {
    role: {name: rank for rank, group in enumerate(groups.split("|")) for name in group.split()}
    for role, groups in _NAMES.items()
}
# What may stand beside "student" or "teacher" in a name.
_REWARD = {"reward", "rewards", "acc", "accuracy", "score", "rate", "pass", "success", "mean", "avg", "average"}
_CORRECT = {"correct", "passed", "successes", "n", "num", "count", "is", "total"}
_SAMPLES = {"samples", "sample", "rewards", "reward", "correct", "correctness", "corrects", "grades", "scores"}
_SAMPLES |= {"results", "outcomes", "rollouts", "rollout", "passed", "is", "list", "per", "all"}
REWARDS = {"reward", "rewards"}
ACCURACIES = {"acc", "accuracy"}
_PERCENT = {"pct", "percent"}
_TEXT = {"answer", "gold", "label", "target", "theory", "passage", "context", "text", "completion", "response"}
_TEXT |= {"gold_answer", "gold_label", "final_answer", "correct_answer", "ground_truth"}
_TEXT |= {"solution", "task", "statement"}
_SIDE_WORDS = {
    "student": {"student", "bare", "base", "baseline", "control", "direct"},
    "teacher": {"teacher", "rar", "rephrased", "rewrite", "treatment", "treated", "intervention"},
}
# Words that only preset a question or an order, which is then shown.
_RESULT = {"correct", "passed", "pass", "acc", "accuracy", "reward", "rewards", "score", "scores", "grade", "grades"}
_RESULT |= {"graded", "scored", "samples", "em", "match", "success", "solved", "delta"}
_FLAGS = {"capped", "truncated", "finished", "valid", "parsed", "skipped", "simulated"}
_SETTINGS = {"temperature", "gate", "k"}
_TASKS = {"task", "dataset", "subset", "split", "subject", "benchmark", "source"}
_GROUPS = _TASKS | {"model", "filter", "checkpoint", "step", "method", "template", "variant", "strategy", "scorer"}
_GROUPS |= {"style", "technique", "approach", "intervention", "treatment"}
_GROUPS |= {"metric", "temperature", "shots", "shot", "fewshot", "condition", "side", "arm", "setting", "system"}
_REPEATS = {"sample", "seed", "run", "trial", "rep", "repeat", "replica", "epoch", "rollout", "attempt", "iteration"}
_OUTPUTS = {"answer", "prediction", "pred", "output", "response", "completion", "reason", "result", "status"}


@lru_cache(maxsize=4096)
def rank(role: str, name: str) -> int | None:
    """How well a column's name fits a role, 0 being best; None if it does not."""
    parts = [word for word in words(name) if word not in _PERCENT]
    if role in _RANKS:
        return _RANKS[role].get("_".join(parts))
    if role == "task":
        return None
    side, kind = role.split("_")
    if side not in parts:
        return None
    rest = set(parts) - {side}
    if rest == {kind}:
        return 0
    if kind == "samples":
        return 1 if rest <= _SAMPLES else None
    if kind == "correct":
        return 1 if rest <= _CORRECT and rest & {"correct", "passed", "successes"} else None
    return (2 if "score" in rest else 1) if rest <= _REWARD else None


@lru_cache(maxsize=4096)
def is_known(name: str) -> bool:
    """Whether a cell reads like one of our column names, which is how a header is told from a title."""
    if len(name) > 40 or name[0].isdigit():
        return False
    key = slug(name)
    if any(side in key for side in SIDES):
        return any(rank(role, name) is not None for role in ROLES)
    return key in _TEXT or any(key.removesuffix("_pct") in known for known in _RANKS.values())


def is_id(name: str) -> bool:
    return bool({"id", "uid", "uuid", "qid", "hash"} & set(words(name)[-1:]))


def stays_text(name: str) -> bool:
    """Ids, questions and answers are kept as typed, even where they look like numbers."""
    return is_id(name) or slug(name) in _TEXT or rank("question", name) is not None


def names_samples(name: str) -> bool:
    return any(rank(f"{side}_samples", name) is not None for side in SIDES)


def in_percent(name: str) -> bool:
    return "%" in name or bool(_PERCENT & set(words(name)))


def has_side(roles: Mapping[str, str], side: str) -> bool:
    return any(f"{side}_{kind}" in roles for kind in ("samples", "correct", "reward"))


def has_deltas(roles: Mapping[str, str]) -> bool:
    return "delta" in roles or all(has_side(roles, side) for side in SIDES)


def is_wide(roles: Mapping[str, str]) -> bool:
    """Whether a row holds both sides of a question. A delta may also be repeated on each of a question's samples."""
    return has_deltas(roles) and not {"side", "correct"} <= roles.keys()


def side_of(label: str) -> str | None:
    """The side that a condition's whole name means, if it is one of the usual ones."""
    return next((side for side, known in _SIDE_WORDS.items() if label.lower() in known), None)


def student_first(first: str, second: str) -> tuple[str, str]:
    """The two names in the order given, unless words in them say that the second is the student."""
    leaning = [
        bool(parts & (_SIDE_WORDS["teacher"] | {"cot", "hinted", "think"}))
        - bool(parts & (_SIDE_WORDS["student"] | {"plain"}))
        for parts in (set(words(first)) - set(words(second)), set(words(second)) - set(words(first)))
    ]
    return (second, first) if leaning[0] > leaning[1] else (first, second)


def names_result(name: str) -> bool:
    return bool(_RESULT & set(words(name))) or name.lower() in SIDES


def names_accuracy(name: str, of: Set[str] = frozenset()) -> bool:
    """Whether a name says accuracy and no other words than `of`, as `metrics.acc` does and `probe_acc` does not."""
    spellings = (set(words(each)) for each in (name, name.rpartition(".")[2]))
    return any(parts & ACCURACIES and parts - ACCURACIES - REWARDS == of for parts in spellings)


def is_flag(name: str, *, of_lists: bool = False) -> bool:
    """Whether a column's 0s and 1s are about something other than being right.

    A setting is one number, so lists or accuracies with a name like `top_k` are the results of a condition.
    """
    parts = set(words(name))
    is_setting = bool(parts & _SETTINGS or numbers_samples(name)) and not (of_lists or parts & ACCURACIES)
    return is_setting or bool(parts & _FLAGS)


def numbers_samples(name: str) -> bool:
    return _subject(name) in _REPEATS


def names_group(name: str) -> bool:
    """Whether rows that differ in this column are different experiments, as with `model` or `filter_name`."""
    return _subject(name) in _GROUPS


def names_task(name: str) -> bool:
    return _subject(name) in _TASKS


def names_output(name: str) -> bool:
    return bool(_OUTPUTS & set(words(name)))


def _subject(name: str) -> str:
    """What a column holds: a model in `judge_model` and `model_name`, but an answer in `model_answer`."""
    return next((word for word in reversed(words(name)) if word not in ("name", "id", "index", "idx", "number")), "")


def graded_columns(roles: Mapping[str, str]) -> tuple[str, ...]:
    """With a row a question: the column that each side's result rests on, which is the finest that it has."""
    finest = ([*(f"{side}_{kind}" for kind in ("samples", "correct", "reward")), "delta"] for side in SIDES)
    return tuple(next(roles[role] for role in ranked if role in roles) for ranked in finest)
