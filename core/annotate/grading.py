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

# Math-Verify reads these as arithmetic: "no" equals "on", 1:15 equals 2:30, and 1914-1918 equals 1941-1945.
_WORDS = re.compile(r"(?=.*[^\W\d_]{2})[^\d\\^_=+*/<>]+")
_DATE_OR_TIME = re.compile(r"\d+([-/.])\d+\1\d+|\d?\d:\d\d(:\d\d)? ?([ap]\.?m)?")
_RANGE = re.compile(r"\d+-\d+")
# A digit straight after a letter makes a code, such as H2O or e4, which it would take for a product in any order.
_CODE = re.compile(r"(?!-?[\d.]+e-?\d+\Z)(?=.*[a-z)]\d)[^\\^_=+*/<>]+")
_SUBSCRIPT_MARKUP = re.compile(r"\\(?:ce|mathrm|text)\b|[_{}]")
_ON_THE_LINE = str.maketrans("₀₁₂₃₄₅₆₇₈₉–−", "0123456789--")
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
    if boxed is None or not (answer := _plain(boxed)):
        return Graded(sample)
    gold = gold_answer(reference)
    # What looks like a wrapper may be the answer itself, such as the list that a program returns.
    same_text = any(answer == _plain(expected) or _spaced(boxed) == _spaced(expected) for expected in (gold, reference))
    if _is_text(normalise(gold).translate(_ON_THE_LINE)):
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


def _plain(answer: str) -> str:
    """Normalise, and write a code or a range as it is typed: H_2O as h2o, and 1914--1918 with one hyphen."""
    answer = normalise(answer)
    typed = _SUBSCRIPT_MARKUP.sub("", answer).translate(_ON_THE_LINE).replace("--", "-")
    return typed if _CODE.fullmatch(typed) or _RANGE.fullmatch(typed) else answer


def _spaced(answer: str) -> str:
    """Normalise with LaTeX's spaces kept as spaces, since they are how words are parted inside a box."""
    return normalise(_LATEX_SPACE.sub(" ", answer))


def _is_text(answer: str) -> bool:
    return any(kind.fullmatch(answer) for kind in (_WORDS, _DATE_OR_TIME, _RANGE, _CODE))
