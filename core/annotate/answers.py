"""Find the answer in a reply or in a reference solution, and spell it one way."""

import math
import re
from collections import Counter
from collections.abc import Sequence

LOGIC_LABELS = frozenset({"true", "false", "unknown"})

BOXED = re.compile(r"\\boxed\s*\{")
ANY_BOX = re.compile(r"\\(?:boxed|fbox|framebox)\s*\{")

# Besides a box, data sets put the answer in a list of one, after GSM8K's ####, in tags, or in a closing sentence.
_GOLD_WRAPPERS = (
    re.compile(r"""\A\[\s*(?:'([^']*)'|"([^"]*)"|(-?[\d.]+))\s*\]\Z"""),
    re.compile(r"(?s:.*)####(.+)"),
    re.compile(r"(?s).*<answer>(.+?)</answer>"),
    re.compile(r"(?is:.*)\b(?i:answer is\b:?|answer:)(.+)\Z"),
)
_ESCAPE_OR_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_FONT = re.compile(r"\\(?:text(?:bf|it|rm|tt|sf)?|math(?:bf|it|rm|tt|sf)|mbox)\s*\{([^{}]*)\}")
_LATEX_SIZING = re.compile(r"\\(?:left|right)(?![a-zA-Z])|(?<!\\)\\[,;! ]")
_WRAPPED = re.compile(r"""(\$+|\*+|["'`])(.+)\1""")
_DECIMAL = re.compile(r"-?(?:\d+|\d{1,3}(?:,\d{3})+)(?:\.\d+)?")


def last_boxed(text: str, opening: re.Pattern[str] = ANY_BOX) -> str | None:
    """The content of the last box. None if there is no box or the last never closes: an earlier one is a draft."""
    boxes = list(opening.finditer(text))
    if not boxes:
        return None
    start, depth = boxes[-1].end(), 1
    for token in _ESCAPE_OR_BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token.group(), 0)
        if depth == 0:
            return text[start : token.start()]
    return None


def normalise(answer: str) -> str:
    """Remove differences of typography. It does no mathematics: 1/2 and 0.5 stay different.

    Stored files are graded by this, so what it returns must never change.
    """
    replaced = 1
    while replaced:
        answer, replaced = _FONT.subn(r"\1", answer)
    answer = re.sub(r"\\[dt]frac", r"\\frac", _LATEX_SIZING.sub("", answer))
    answer = " ".join(answer.casefold().split()).removesuffix(".")
    while wrapped := _WRAPPED.fullmatch(answer):
        answer = wrapped.group(2).strip().removesuffix(".")
    # A space between two words or digits carries meaning: "1 2" is not "12".
    answer = re.sub(r"(?<!\w) | (?!\w)", "", answer)
    if _DECIMAL.fullmatch(answer):
        answer = answer.replace(",", "")
        return answer.rstrip("0").removesuffix(".") if "." in answer else answer
    return answer


def gold_answer(answer: str) -> str:
    """The reference answer, taken out of the worked solution or the list that holds it."""
    answer = answer.strip()
    if (boxed := last_boxed(answer)) is not None:
        return boxed.strip()
    for wrapper in _GOLD_WRAPPERS:
        if found := wrapper.match(answer):
            return "".join(found.groups("")).strip()
    return answer


def format_1_gold(answer: str) -> str:
    """The normalised reference answer as format 1 reads it, where a box is the only wrapper."""
    boxed = last_boxed(answer, BOXED)
    return normalise(answer if boxed is None else boxed)


def answer_entropy(answers: Sequence[str | None]) -> float:
    """Shannon entropy of the answers in bits, with "no answer" counted as one more answer."""
    # Sorted, so that equal splits give equal floats and stay tied as a detector.
    shares = [count / len(answers) for count in sorted(Counter(answers).values())]
    return sum(share * math.log2(1 / share) for share in shares)
