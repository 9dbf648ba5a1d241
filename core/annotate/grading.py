"""Grade a sample by its last box: a choice by its letter, words as text, and mathematics by value."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from typing import NamedTuple

from rarscope.core.annotate import mathematics
from rarscope.core.annotate.answers import gold_answer, tidy
from rarscope.core.annotate.replies import Sample
from rarscope.core.annotate.units import VARIABLES, Quantity, quantity_of
from rarscope.core.data.reasoning import last_boxed

# Files record this for each round. Raise the number with any change that can alter a grade.
GRADER = f"rarscope 4, math-verify {version('math-verify')}"

# A letter alone, or before the text of its option. That text must not go on to a second choice.
_CHOICE = re.compile(
    r"[(\[]? ?(?P<alone>[A-Ja-j]) ?[)\]]?|"
    r"(?:\( ?(?P<enclosed>[A-J]) ?\)[.:]?|(?P<marked>[A-J])(?: ?\)| ?[.:](?= )| -(?= \w\w)|(?= \(\w{3})))"
    r"(?! ?(?:or\b|and\b|[,/&+=^]|[A-J]\Z)|.*(?:\b[A-J]\)|\bor [A-J]\b)) ?(?P<option>.+)"
)
_SYMBOL = rf"(?:{VARIABLES}|pi|sqrt|sin|cos|tan|log|ln|exp|inf|infinity|and|or)(?!\w)"
_WITHOUT_OPERATORS = r"[^\\^_=+*/<>]+"
# Math-Verify would read these as arithmetic, where "no" equals "on", 1:15 equals 2:30, and H2O equals HO2.
_KINDS_OF_TEXT = {
    "words": rf"(?=.*(?<!\w)(?!{_SYMBOL})[^\W\d_]{{2}}){_WITHOUT_OPERATORS}",
    "words around a slash": rf"(?!{_SYMBOL})[^\W\d_]{{3,}}(?:[ /][^\W\d_]{{2,}})+|(?i:n/a)",
    "a date, a time or a range": r"\d+([-/.])\d+\1\d+|\d?\d:\d\d(?::\d\d)?|\d+-\d+",
    "a sequence of numbers or of bits": r"\d+(?: \d+)+|0[01]{3,}",
    "a code, such as e4": rf"(?!-?[\d.]+[eE]-?\d+\Z|.*sqrt)(?=.*[A-Za-z)]\d){_WITHOUT_OPERATORS}",
    "a chemical formula": r"(?=.*_)(?=[^A-Z]*[A-Z].*[A-Z])(?:[A-Z][a-z]?|[() ]|_\d|_\{\d+\})+",
}
_TEXT = re.compile("|".join(_KINDS_OF_TEXT.values()))


@dataclass(frozen=True)
class Graded:
    sample: Sample
    answer: str | None = None  # spelled so that equal answers mostly match; None without a box, or when capped
    right: bool = False
    timed_out: bool = False


class _Answer(NamedTuple):
    letter: str  # of a multiple-choice option, or empty
    text: str  # all that follows the letter
    quantity: Quantity  # the same text, split


def grade(sample: Sample, reference: str) -> Graded:
    """Grade a sample against `reference`, the answer as the questions' file gives it."""
    sample = sample.without_reasoning()
    boxed = None if sample.capped else last_boxed(sample.text)
    if boxed is None or not tidy(boxed):
        return Graded(sample)
    answer = _read(boxed)
    # What looks like a wrapper may be the answer itself, such as the list that a program returns.
    right = tidy(boxed) == tidy(reference)
    try:
        right = right or _same(_read(gold_answer(reference)), answer)
        return Graded(sample, _spelling(answer), right)
    except TimeoutError:
        return Graded(sample, answer.text, right, timed_out=not right)


def _read(written: str) -> _Answer:
    letter, text = "", tidy(written)
    if choice := _CHOICE.fullmatch(text):
        parts = choice.groupdict("")
        letter, text = (parts["alone"] + parts["enclosed"] + parts["marked"]).lower(), tidy(parts["option"])
    return _Answer(letter, text, quantity_of(text, as_written=written))


def _same(gold: _Answer, answer: _Answer) -> bool:
    if gold.letter and answer.letter and gold.letter != answer.letter:
        return False
    if not (gold.text and answer.text):
        # A lone letter may be a variable, as in x = a.
        return gold.letter == answer.letter or _same_value(gold.text or gold.letter, answer.text or answer.letter)
    expected, given = gold.quantity, answer.quantity
    units = {expected.unit, given.unit}
    if len(units) == 1 and (expected.is_certain or given.is_certain):
        return _same_value(expected.amount, given.amount)
    if "" in units and expected.is_certain and given.is_certain:
        # A percentage also equals its fraction, which Math-Verify knows.
        as_typed = [one.amount + ("%" if one.unit == "%" else "") for one in (expected, given)]
        return _same_value(expected.amount, given.amount) or _same_value(*as_typed)
    # Either the units differ, or the letters are variables.
    return not (expected.is_certain and given.is_certain) and _same_value(gold.text, answer.text)


def _same_value(gold: str, answer: str) -> bool:
    if _TEXT.fullmatch(gold) or _TEXT.fullmatch(answer):
        return _as_text(gold) == _as_text(answer)
    return gold == answer or mathematics.compare(gold, answer).equal


def _as_text(answer: str) -> str:
    """Without case, the markup of subscripts, and spaces other than those between two words or two numbers."""
    answer = re.sub(r"_\{?(\d+)\}? ?", r"\1", answer).casefold()
    return re.sub(r"(?<!\w) | (?!\w)", "", answer)


def _spelling(answer: _Answer) -> str:
    """One spelling for equal answers, whatever the gold answer is."""
    if answer.letter:
        return answer.letter
    value = answer.quantity.amount if answer.quantity.is_certain else answer.text
    return _as_text(value) if _TEXT.fullmatch(value) else mathematics.compare(value, value).spelling or value
