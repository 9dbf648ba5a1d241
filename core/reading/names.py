"""The roles that a column can play, and every name that the reader knows."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from types import MappingProxyType
from typing import Any, TypeVar

from rarscope.core.reading.cells import slug, words

Roles = Mapping[str, str]  # The column that plays each role.
Key = TypeVar("Key")
Value = TypeVar("Value")

SIDES = ("student", "teacher")
GRADE_KINDS = ("samples", "correct", "reward")  # The finest evidence comes first.

# Each role, what it holds, and the names that suggest it. The likeliest names come first, and two columns whose names
# stand between the same bars are equally likely. A side's grades are named freely: see `_GRADE_WORDS`.
_ROLES = {
    "id": (
        "The question's name, kept as text. Files are joined on it.",
        "id | question_id qid | task_id problem_id doc_id query_id item_id example_id prompt_id instance_id "
        "| uid uuid sample_id",
    ),
    "student_reward": ("Accuracy on the bare question, from 0 to 1.", ""),
    "teacher_reward": ("Accuracy with the intervention, from 0 to 1.", ""),
    "delta": (
        "Teacher minus student accuracy. Enough alone.",
        "delta_rar | delta | rar_delta delta_reward reward_delta delta_acc delta_accuracy",
    ),
    "student_samples": ("The student's grades as a list, original samples first.", ""),
    "teacher_samples": ("The teacher's grades as a list, original samples first.", ""),
    "k_original": ("How many entries of each list are the first round.", "k_original | original_k k_orig n_original"),
    "k_selection": ("How many entries of each list took part in selecting. The rest are held out.", "k_selection"),
    "k": (
        "Samples a side, for a file without lists.",
        "k | n_samples num_samples samples_per_side k_samples n_rollouts num_rollouts",
    ),
    "student_correct": ("The student's correct answers, out of k.", ""),
    "teacher_correct": ("The teacher's correct answers, out of k.", ""),
    "skipped_reason": (
        "Why a row has no teacher. Empty on labelled rows.",
        "skipped_reason | skip_reason | skipped is_skipped skip",
    ),
    "question": ("The question's text.", "question | question_text | query | problem | prompt | input"),
    "rewrite": (
        "The rephrasing that the teacher saw.",
        "rewrite | rephrase | rephrasing | rewrite_text | rephrased | rephrased_question | rephrased_theory "
        "| rewritten",
    ),
    "student_k": (
        "The student's k, where the sides differ.",
        "student_k | k_student student_n n_student student_n_samples student_num_samples",
    ),
    "teacher_k": (
        "The teacher's k, where the sides differ.",
        "teacher_k | k_teacher teacher_n n_teacher teacher_n_samples teacher_num_samples",
    ),
    "teacher_k_original": ("The teacher's k_original, where the sides differ.", "teacher_k_original"),
    "error": ("Set on a row whose request or grading failed. Such a row has no grade.", "error | error_message"),
    "student_error": ("Set where the student's result failed.", "student_error"),
    "teacher_error": ("Set where the teacher's result failed.", "teacher_error"),
    "student_texts": (
        "The student's answers in full.",
        "student_texts | student_responses | student_completions | student_response | student_completion",
    ),
    "teacher_texts": (
        "The teacher's answers in full.",
        "teacher_texts | teacher_responses | teacher_completions | teacher_response | teacher_completion",
    ),
    "target": (
        "The gold answer. Rows with different ones are different questions.",
        "target | gold | gold_answer | ground_truth | correct_answer",
    ),
    "task": ("Where each task or file numbers its own questions: the task.", ""),
    "side": ("The condition column: which condition each row belongs to.", "side | role arm condition"),
    # A reward gives way to an accuracy beside it that differs: see `roles._prefer_accuracy`.
    "correct": (
        "One row a sample, or one run: the grade.",
        "reward | correct | is_correct | passed raw_scored_generations "
        "| acc accuracy exact_match accuracy_reward | grade | samples rewards grades | score | resolved",
    ),
    "round": ("One row a sample: the first round is original, later ones are held out.", "round | phase"),
    "sample": (
        "One row a sample: what tells a question's samples apart, such as their number.",
        "sample | sample_index | sample_idx | epoch | rollout | rollout_index | trial | attempt",
    ),
    "match": ("What runs are paired on, in place of the id. Equal values pair in order.", ""),
    "texts": (
        "One row a sample, or one run: the answer in full.",
        "texts | responses | completions | response | completion",
    ),
}
ROLES: Mapping[str, str] = MappingProxyType({role: holds for role, (holds, _) in _ROLES.items()})
ROW_ROLES = ("side", "correct", "round", "sample", "match", "texts")  # Only rows that are gathered have these.
SIDE_GRADES = (
    "student_samples",
    "teacher_samples",
    "student_correct",
    "teacher_correct",
    "student_reward",
    "teacher_reward",
)
GRADE_ROLES = ("correct", *SIDE_GRADES)
ROLE_WORDS = {"correct": "grade", "side": "conditions", "match": "paired on", "task": "tasks"}  # For a page.
ROLES_OF = {side: tuple(role for role in ROLES if role.startswith(side)) for side in SIDES}
_RANKS = {
    (role, name): rank
    for role, (_, ranked) in _ROLES.items()
    for rank, group in enumerate(ranked.split("|"))
    for name in group.split()
}


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


# What may stand beside "student" or "teacher" in the name of its grades.
_GRADE_WORDS = {
    "reward": _set("reward rewards acc accuracy score rate pass success mean avg average"),
    "correct": _set("correct passed successes n num count is total"),
    "samples": _set(
        "samples sample rewards reward correct correctness corrects grades scores results outcomes rollouts rollout "
        "passed is list per all"
    ),
}
_STUDENTS = _set("student bare base baseline control direct")
_TEACHERS = _set("teacher rar rephrased rewrite treatment treated intervention")
_SIDE_OF = dict.fromkeys(_STUDENTS, "student") | dict.fromkeys(_TEACHERS, "teacher")
_LEANS_TO_STUDENT = _STUDENTS | _set("plain before no without false off")
_LEANS_TO_TEACHER = _TEACHERS | _set("cot hinted think after")
_PERCENT = _set("pct percent")
_TEXT = _set(
    "answer gold label target theory passage context text completion response gold_answer gold_label final_answer "
    "correct_answer ground_truth solution task statement"
)

# Columns that say how samples ended. That is a fact about a run, never about the question.
ENDINGS = ("capped", "capped_by", "truncated", "finish_reason", "finish_reasons")

# Words within a name. Test for them with `says`.
REWARD = _set("reward rewards")
SCORE = _set("score")
ACCURACY = _set("acc accuracy")
VERDICT = _set("correct is_correct passed exact_match")  # These whole names serve as an accuracy beside a reward.
CORRECTNESS = ACCURACY | {"correctness"}
COUNT = _set("correct passed successes solved count n num")
RESULT = (
    REWARD
    | ACCURACY
    | _PERCENT
    | _set(
        "correct correctness passed pass score scores grade grades graded scored samples em match success solved "
        "resolved delta student teacher"
    )
)
# What is measured. Columns that differ in these words are two metrics, and not two conditions.
_MEASURES = (RESULT - {*SIDES, *_PERCENT}) | _set(
    "hit hits precision recall f1 mrr ndcg auc bleu bleurt rouge rouge1 rouge2 rougel meteor chrf strict loose"
)
_ERRORS = _set("err error errors wrong incorrect loss fail failed failure failures hallucinated hallucination")
_NOT_ERRORS = ACCURACY | REWARD | _set("correct pass passed success no reversed")
FLAG = _set("capped truncated finished valid parsed skipped simulated errors")
SETTING = _set("temperature gate k")
ANSWER = _set("answer answers ans prediction predictions predicted pred preds choice choices")
SHORT_ANSWER = ANSWER | _set("extracted parsed")
OUTPUT = SHORT_ANSWER | RESULT | FLAG | _set("output response completion reason result status")
VECTOR = _set("emb embedding embeddings hidden activation activations vector vectors vec dim")

# Whole names, in lower case.
TOTALS = _set("total overall average")  # An entry of a JSON object under one of these sums up the others.
MEANS = TOTALS | _set("mean avg all")  # A column under one of these averages the others.

# What a column is about. Test for them with `subject`.
TASKS = _set("task dataset subset split subject benchmark source")
GROUPS = TASKS | _set(
    "model filter checkpoint step method template variant strategy scorer style technique approach intervention "
    "treatment metric temperature shots shot fewshot condition side arm setting system"
)
REPEATS = _set("sample seed run trial rep repeat replica epoch rollout attempt iteration generation gen draw batch")


@lru_cache(maxsize=2**16)
def rank(role: str, name: str) -> int | None:
    """Return how well a column's name fits a role, 0 being best; None if it does not fit."""
    parts = tuple(word for word in words(name) if word not in _PERCENT)
    side, _, kind = role.partition("_")
    if kind not in _GRADE_WORDS:
        return _RANKS.get((role, "_".join(parts)))
    rest = set(parts) - {side}
    counts_something = kind != "correct" or rest & {"correct", "passed", "successes"}
    return (
        (rest != {kind}) + ("score" in rest)
        if side in parts and rest <= _GRADE_WORDS[kind] and counts_something
        else None
    )


@lru_cache(maxsize=4096)
def is_known(name: str) -> bool:
    """Whether a cell reads like one of our column names, which is how a header is told from a title."""
    return len(name) <= 40 and (slug(name) in _TEXT or has_role(name))


def known_among(titles: Iterable[str], wanted: Collection[str]) -> set[str]:
    """Return those of these words that read like our column names, or that the user has named."""
    return {title for title in titles if title in wanted or is_known(title)}


def has_role(name: str) -> bool:
    return any(rank(role, name) is not None for role in ROLES)


def is_key(name: str) -> bool:
    """Whether a column is named like an id or a question's text."""
    return is_id(name) or rank("question", name) is not None


def says(name: str, any_of: Iterable[str]) -> bool:
    """Whether a name has one of these words. A percent sign counts as the word."""
    return not set(words(name.replace("%", " percent "))).isdisjoint(any_of)


@lru_cache(maxsize=4096)
def subject(name: str) -> str:
    """Return what a column is about: a model in `judge_model` and `model_name`, but an answer in `model_answer`."""
    return re.sub(r"(_(name|id|index|idx|number|x|y))+$", "", slug(name)).rpartition("_")[2]


def condition_in(grades: str) -> str:
    """Return the condition that a column of grades is named after: `cot` for `cot_samples`."""
    return re.sub(r"_(samples|grades|correct|rewards?|scores?|acc|accuracy)$", "", grades)


def measure(name: str) -> frozenset[str]:
    """Return the words that say what a column measures: `hit` and `@5` in `bm25_Hit@5`, and none in `few_shot`."""
    cutoffs = re.findall(r"(?:@|_at_)\d+", name)
    return _MEASURES.intersection(words(name.replace("accuracy", "acc"))).union(cutoffs)


def is_setting(name: str) -> bool:
    """Whether a name such as `top_k` or `seed` says how samples were drawn, rather than how they did."""
    return (says(name, SETTING) or subject(name) in REPEATS) and not says(name, ACCURACY)


def is_seed(name: str) -> bool:
    """Whether a column such as `seed` or `run_id` may number a question's samples, or may have several under each."""
    return subject(name) in ("seed", "run", "rep", "repeat")


def varies_by_chance(name: str) -> bool:
    """Whether a column numbers a question's samples, or holds what came of them."""
    return subject(name) in REPEATS or says(name, OUTPUT) or holds_texts(name)


def claimed_role(name: str) -> str | None:
    """Return the side's grade, or the delta, that a column of this name would be read as before any other."""
    return next(filter(lambda role: rank(role, name) == 0, (*SIDE_GRADES, "delta")), None)


def in_percent(name: str) -> bool:
    return says(name, _PERCENT)


def counts_errors(name: str) -> bool:
    """Whether a column is named for wrong answers, as `error_rate` is and `wrong_hint_acc` is not."""
    return "not_correct" in slug(name) or (says(name, _ERRORS) and not says(name, _NOT_ERRORS))


def is_spread(name: str) -> bool:
    """Whether a column sums up others by something other than their mean, as `max` and `25%` do."""
    return bool(re.fullmatch(r"(?i)best|worst|any|max|min|std|sd|var|diff|\d+%", name))


def is_gold(name: str) -> bool:
    """Whether a column may hold the gold answers, as `label`, `y_true` or a bare `answer` may."""
    return bool(re.search(r"(^|_)(labels?|gold|true(?!_false)|truth|expected|reference)($|_)|^answer$", slug(name)))


def is_id(name: str) -> bool:
    return words(name)[-1:] in (("id",), ("uid",), ("uuid",), ("qid",), ("hash",))


def is_unnamed(name: str) -> bool:
    return name.startswith(("Unnamed: ", "__index_level_"))


@lru_cache(maxsize=4096)
def stays_text(name: str) -> bool:
    """Ids, questions, answers and conditions are kept as typed, even where they look like numbers."""
    return is_key(name) or slug(name) in _TEXT or rank("side", name) is not None


@lru_cache(maxsize=4096)
def holds_texts(name: str) -> bool:
    """Whether a column lists whole answers. No statistic needs those, so they are not loaded with the rest."""
    return bool(re.fullmatch(r"(?!(.*_)?(n|num|of)_)(.*_)?(texts|responses|completions|prompt_sent)", slug(name)))


def pick(mapping: Mapping[str, Value], keys: Iterable[str]) -> dict[str, Value]:
    """Return the entries under these keys, in their order."""
    return {key: mapping[key] for key in keys if key in mapping}


def omit(mapping: Mapping[Key, Value], keys: Collection[object]) -> dict[Key, Value]:
    return {key: value for key, value in mapping.items() if key not in keys}


def inverted(roles: Roles) -> dict[str, str]:
    return dict(zip(roles.values(), roles, strict=True))


def held_in(columns: Iterable[str], roles: Roles) -> dict[str, str]:
    """Return the roles whose columns are among these."""
    return inverted(pick(inverted(roles), columns))


def likeliest(ranked: Mapping[Key, Any]) -> list[Key]:
    """Return the keys that share the lowest rank."""
    lowest = min(ranked.values(), default=None)
    return [key for key, rank in ranked.items() if rank == lowest]


def has_key(roles: Roles) -> bool:
    """Whether the rows say which question they are about."""
    return bool(roles.keys() & {"id", "question"})


def sides_in(roles: Roles) -> set[str]:
    """Return the sides that have grades of their own among these roles."""
    return {role.partition("_")[0] for role in roles.keys() & SIDE_GRADES}


def has_deltas(roles: Roles) -> bool:
    return "delta" in roles or len(sides_in(roles)) == 2


def side_of(label: str) -> str | None:
    """Return the side that a condition's whole name means, if it is one of the usual ones."""
    return _SIDE_OF.get(label.lower())


def student_first(first: str, second: str) -> tuple[str, str]:
    """Return the two names in the order given, unless words in them say that the second is the student."""

    def leaning(name: str, other: str) -> int:
        own = set(words(name)) - set(words(other))
        return bool(own & _LEANS_TO_TEACHER) - bool(own & _LEANS_TO_STUDENT)

    return (second, first) if leaning(first, second) > leaning(second, first) else (first, second)


def find_column(columns: Iterable[str], name: str) -> str | None:
    """Return the column that the user means by `name`, whatever its case and spacing."""
    alike = [column for column in columns if words(column) == words(name)]
    if name in alike:
        return name
    return alike[0] if len(alike) == 1 and words(name) else None


def column_meant(columns: Iterable[str], name: str) -> str:
    """Return the column that the user means, or their own word for a message to report."""
    return find_column(columns, name) or name


def find_label(labels: Sequence[str], name: str) -> str | None:
    """Return the label that the user means by `name`, whatever its case. A file's suffix and a `.0` may be left off."""
    short = re.compile(r"\.0$|(\.[a-z]+)+$")
    if name in labels:
        return name
    spellings = (name, name.lower(), name.removesuffix(".0"))
    ways = (str, str.lower, lambda label: short.sub("", label.lower()))
    return next((label for spell in ways for label in labels if spell(label) in spellings), None)
