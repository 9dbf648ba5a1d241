"""The roles a column can play, and the names that suggest each."""

from collections.abc import Mapping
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
        "k": "Samples a side, for a file without lists.",
        "student_correct": "The student's correct answers, out of k.",
        "teacher_correct": "The teacher's correct answers, out of k.",
        "skipped_reason": "Why a row has no teacher. Empty on labelled rows.",
        "question": "The question's text.",
        "rewrite": "The rephrasing that the teacher saw.",
        "student_k": "The student's k, where the sides differ.",
        "teacher_k": "The teacher's k, where the sides differ.",
        "teacher_k_original": "The teacher's k_original, where the sides differ.",
        "side": "One row a sample: student or teacher.",
        "correct": "One row a sample, or one run: the grade.",
        "round": "One row a sample: the first round is original, later ones are held out.",
    }
)
SIDES = ("student", "teacher")

# The likeliest names come first. Two columns with names of the same rank are ambiguous.
_NAMES = {
    "id": "id | question_id qid | task_id problem_id doc_id query_id item_id example_id prompt_id | uid uuid sample_id",
    "delta": "delta_rar | delta | rar_delta delta_reward reward_delta delta_acc delta_accuracy",
    "k_original": "k_original | original_k k_orig n_original",
    "k": "k | n_samples num_samples samples_per_side k_samples n_rollouts num_rollouts",
    "skipped_reason": "skipped_reason | skip_reason | skipped is_skipped skip",
    "question": "question | question_text | query problem | prompt | input",
    "rewrite": "rewrite | rephrasing rephrase rewrite_text | rephrased rephrased_question rephrased_theory rewritten",
    "teacher_k_original": "teacher_k_original",
    "side": "side | role arm condition",
    "correct": "correct | is_correct | passed | reward grade | samples rewards grades | score acc accuracy exact_match",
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
_PERCENT = {"pct", "percent"}
_TEXT = {"answer", "gold", "label", "target", "theory", "passage", "context", "text", "completion", "response"}
_TEXT |= {
    "gold_answer",
    "gold_label",
    "final_answer",
    "correct_answer",
    "ground_truth",
    "solution",
    "task",
    "statement",
}


@lru_cache(maxsize=4096)
def rank(role: str, name: str) -> int | None:
    """How well a column's name fits a role, 0 being best; None if it does not."""
    parts = [word for word in words(name) if word not in _PERCENT]
    if role in _RANKS:
        return _RANKS[role].get("_".join(parts))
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
