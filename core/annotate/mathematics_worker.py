"""The program behind `mathematics.compare`: JSON lines in and out. It imports nothing of ours, to start fast.

It calls Math-Verify's LaTeX reader itself, because `math_verify.parse` always folds case, and its reader for plain
expressions hands text to Python's eval.
"""

import json
import math
import re
import sys
from functools import lru_cache
from typing import Any

import sympy
from latex2sympy2_extended.latex2sympy2 import ConversionConfig, NormalizationConfig, latex2sympy, normalize_latex
from math_verify import verify

# Units are dealt with beforehand. Math-Verify would take the h of \pi r^2 h for one.
_NORMALIZATION = NormalizationConfig(basic_latex=True, units=False, malformed_operators=True, nits=True, boxed="none")
_CONVERSION = ConversionConfig(lowercase_symbols=False)
# What people type, and the LaTeX that means it.
_TYPED = (
    (r"\A(-?[\d.]+)[eE]\+?(-?)0*(\d{1,3})\Z", r"\1 \\times 10^{\2\3}"),  # Otherwise its e is Euler's number.
    (r"(?<![\\a-zA-Z])(pi|sin|cos|tan|log|ln)(?![a-zA-Z])", r"\\\1 "),
    (r"\\sqrt (\d+)", r"\\sqrt{\1}"),
    (r"\b(\d+) (\d+)/(\d+)\b", r"\1\\frac{\2}{\3}"),
    (r"(?<![\w^.])([\d.]+) ?\((?=[\d\\])", r"\1 \\cdot ("),  # Otherwise 2(3) is a mixed number, 2 + 3.
    (r"(?<![\d,.])\d{1,3}(?:,\d{3})+(?=\.\d| ?\\times|%)", lambda thousands: thousands[0].replace(",", "")),
)


def compare(gold: str, answer: str) -> tuple[bool, str | None]:
    (expected, gold_text), (given, answer_text) = _read(gold), _read(answer)
    if expected is None or given is None:
        return gold_text == answer_text, _spelling(given)
    return _equal(expected, given), _spelling(given)


@lru_cache(maxsize=64)
def _read(latex: str) -> tuple[Any, str]:
    """The expression, or None if there is none, and its text without spaces."""
    for pattern, replacement in _TYPED:
        latex = re.sub(pattern, replacement, latex)
    try:
        latex = normalize_latex(latex, _NORMALIZATION)
        expression = latex2sympy(latex, is_real=True, normalization_config=None, conversion_config=_CONVERSION)
    except Exception:  # The parser raises nothing more specific.
        expression = None
    return expression, latex.replace(" ", "")


def _equal(expected: Any, given: Any) -> bool:
    zeros = _extra_decimals(expected)
    # A difference counts as zero below the precision, so that is set far beyond any answer's digits.
    precision = {"float_rounding": 6 + zeros, "numeric_precision": 300 + zeros}
    equal = verify(expected, given, **precision, allow_set_relation_comp=True, timeout_seconds=None)
    return equal and _repeats(expected) == _repeats(given)


def _repeats(expression: Any) -> list[str]:
    """The items that a list holds more than once. Math-Verify reads a list as a set, and forgets them."""
    items = list(map(_spelling, getattr(expression, "_unsorted_args", ())))
    return sorted(str(item) for item in items if items.count(item) > 1)


def _extra_decimals(expression: Any) -> int:
    """Math-Verify rounds to six decimals, which makes all tiny numbers equal. These keep four significant digits."""
    try:
        return max(0, -3 - math.floor(sympy.log(abs(expression), 10).evalf()))
    except Exception:  # It is zero, or not a finite number, which SymPy has many ways to say.
        return 0


def _spelling(expression: Any) -> str | None:
    try:
        is_fraction = getattr(expression, "is_Number", False) and not expression.is_Integer
        return f"{float(expression):.15g}" if is_fraction else None if expression is None else str(expression)
    except Exception:  # SymPy cannot print everything that can be parsed.
        return None


if __name__ == "__main__":
    compare("1", "x")  # The parser is built on first use, which must not count against an answer's time.
    print("ready", flush=True)
    for line in sys.stdin:
        print(json.dumps(compare(*json.loads(line))), flush=True)
