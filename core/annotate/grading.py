"""Grade a sample by its last box. A file names its grader, and every later sample in it is graded by the same."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from rarscope.core.annotate import mathematics
from rarscope.core.annotate.answers import BOXED, format_1_gold, gold_answer, last_boxed, normalise
from rarscope.core.annotate.replies import Sample
from rarscope.core.data.errors import RarscopeError

FORMAT_1_GRADER = "exact match"
CURRENT_GRADER = f"math-verify {version('math-verify')}"

# Math-Verify reads these as arithmetic: "no" equals "on", 2020-01-02 equals 2020-02-01, and 1:15 equals 2:30.
_WORDS = re.compile(r"(?=.*[^\W\d_]{2})[^\d\\^_=+*/<>]+")
_DATE_OR_TIME = re.compile(r"\d+([-/.])\d+\1\d+|\d?\d:\d\d(:\d\d)? ?([ap]\.?m)?")
_LATEX_SPACE = re.compile(r"(?<!\\)\\[,;: ]|(?<=\w)~|(?<=})~")


@dataclass(frozen=True)
class Graded:
    sample: Sample
    answer: str | None = None  # spelled so that equal answers mostly match; None without a box, or when capped
    right: bool = False
    timed_out: bool = False


def grade(sample: Sample, reference: str, grader: str) -> Graded:
    """Grade a sample against `reference`, the answer as the questions' file gives it."""
    if grader == FORMAT_1_GRADER:
        return _grade_as_format_1(sample, reference)
    sample = sample.without_reasoning()
    boxed = None if sample.capped else last_boxed(sample.text)
    if boxed is None or not (answer := normalise(boxed)):
        return Graded(sample)
    gold = gold_answer(reference)
    # What looks like a wrapper may be the answer itself, such as the list that a program returns.
    same_text = any(
        answer == normalise(expected) or _spaced(boxed) == _spaced(expected) for expected in (gold, reference)
    )
    if _is_text(normalise(gold)):
        return Graded(sample, answer, same_text)
    comparison = mathematics.compare(gold, boxed)
    if comparison is None:
        return Graded(sample, answer, same_text, timed_out=not same_text)
    if comparison.spelling is not None and not _is_text(answer):
        answer = normalise(comparison.spelling)
    return Graded(sample, answer, same_text or comparison.equal)


def check_grader(grader: str, path: Path) -> None:
    """Refuse to add to a file whose grader is not at hand."""
    if grader not in (FORMAT_1_GRADER, CURRENT_GRADER):
        raise RarscopeError(
            f"{path.name} was graded by {grader}, and this is {CURRENT_GRADER}, which may grade otherwise. "
            "Install that version to add samples to it."
        )


def _grade_as_format_1(sample: Sample, reference: str) -> Graded:
    """Exact match on the whole reply, reasoning included."""
    boxed = None if sample.capped else last_boxed(sample.text, BOXED)
    answer = normalise(boxed or "") or None
    return Graded(sample, answer, answer == format_1_gold(reference))


def _spaced(answer: str) -> str:
    """Normalise with LaTeX's spaces kept as spaces, since they are how words are parted inside a box."""
    return normalise(_LATEX_SPACE.sub(" ", answer))


def _is_text(answer: str) -> bool:
    return bool(_WORDS.fullmatch(answer) or _DATE_OR_TIME.fullmatch(answer))
