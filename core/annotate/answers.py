"""Find the answer in a reference solution, and remove differences of typography from an answer."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence

from rarscope.core.data.reasoning import last_boxed

LOGIC_LABELS = frozenset({"true", "false", "unknown"})

# Besides a box, data sets put the answer in a list of one, after GSM8K's ####, in tags, or in a closing sentence.
_GOLD_WRAPPERS = (
    re.compile(r"""\A\[\s*(?:'([^']*)'|"([^"]*)"|(-?[\d.]+))\s*\]\Z"""),
    re.compile(r"(?s:.*)####(.+)"),
    re.compile(r"(?s).*<answer>(.+?)</answer>"),
    re.compile(r"(?is:.*)\b(?i:answer is\b:?|answer:)(.+)\Z"),
)
_SYMBOLS = str.maketrans(
    dict(zip("–−’", "--'", strict=True))
    | {"°": r"^\circ ", "²": "^2", "³": "^3", "π": r"\pi ", "×": r"\times ", "√": r"\sqrt ", "∞": r"\infty "}
    | {"½": r"\frac{1}{2}", "¼": r"\frac{1}{4}", "¾": r"\frac{3}{4}"}
    | {subscript: f"_{{{digit}}}" for digit, subscript in enumerate("₀₁₂₃₄₅₆₇₈₉")}
)
_FONT = r"\\(?:text(?:bf|it|rm|tt|sf|normal)?|math(?:bf|it|rm|tt|sf)|mbox|ce|boldsymbol)\s*\{((?:[^{}]|\{[^{}]*\})*)\}"
# Each pattern is replaced in turn. None of them does mathematics: 1/2 and 0.5 stay different.
_TYPOGRAPHY: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    *[(_FONT, r" \1")] * 3,  # Fonts can be nested.
    (r"\\(?:left|right|displaystyle)(?![a-zA-Z])\.?|(?<!\\)\\!\s*", ""),
    (r"\\[dt]frac", r"\\frac"),
    (r"\^\s*\{\s*\\circ\s*\}|\\degree\b", r"^\\circ "),
    (r"(?:(?<!\\)\\[,;: ]|\\q?quad\b|(?<=[\w}])~|(?<=\d) +~|\s)+", " "),
    (r"\{,\}", ","),
    (r"\\([%&#])", r"\1"),
    (r"\A | ?(?<!\.)\.? ?\Z", ""),
    (r"(?i)\A(?:the )?(?:final |correct )?(?:answer(?: is\b)?|option|choice)(?: ?: ?| )(?=.)", ""),
    *[(r"""\A(?:(\$\$?|\*{1,3}|["'`])|\\\() ?(.+?)\.? ?(?(1)\1|\\\))\Z""", r"\2")] * 2,  # Quotes, bold and math mode.
    (r"(?<![\d.,]) ?(?<![\d.] )\b\d{1,3}(?: \d{3})+(?! ?\d)", lambda thousands: thousands[0].replace(" ", "")),
    (r"(?i)(?<=[\d ])([ap])\. ?m\b\.?", r"\1m"),
    (r"(?i)(?<=\d):00(?= ?[ap]m\b)", ""),
    (r"(?<=\d)--(?=\d)", "-"),
)


def gold_answer(answer: str) -> str:
    """The reference answer, taken out of the worked solution or the list that holds it."""
    answer = answer.strip()
    if (boxed := last_boxed(answer)) is not None:
        return boxed.strip()
    for wrapper in _GOLD_WRAPPERS:
        if found := wrapper.match(answer):
            return "".join(found.groups("")).strip()
    return answer


def tidy(answer: str) -> str:
    """Remove fonts, spacing commands, enclosing quotes and a final full stop. Case is kept, since R is not r."""
    answer = answer.translate(_SYMBOLS)
    for pattern, replacement in _TYPOGRAPHY:
        answer = re.sub(pattern, replacement, answer)
    return answer


def is_logic_label(reference: str) -> bool:
    return tidy(gold_answer(reference)).casefold() in LOGIC_LABELS


def answer_entropy(answers: Sequence[str | None]) -> float:
    """Shannon entropy of the answers in bits, with "no answer" counted as one more answer."""
    # Sorted, so that equal splits give equal floats and stay tied as a detector.
    shares = [count / len(answers) for count in sorted(Counter(answers).values())]
    return sum(share * math.log2(1 / share) for share in shares)
