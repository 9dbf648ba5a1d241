"""The program behind `mathematics.compare`: JSON lines in and out. It imports nothing of ours, to start fast."""

import json
import math
import re
import sys
from typing import Any

from math_verify import LatexExtractionConfig, parse, verify

# LaTeX only: Math-Verify's other reader, for plain expressions, hands text to Python's eval.
_LATEX = [LatexExtractionConfig(boxed_match_priority=0)]
_E_NOTATION = re.compile(r"(-?[\d.]+)[eE]\+?(-?\d{1,3})")


def compare(gold: str, answer: str) -> tuple[bool, str | None]:
    expected, given = _read(gold), _read(answer)
    zeros = _extra_decimals(expected)
    equal = verify(expected, given, float_rounding=6 + zeros, numeric_precision=15 + zeros, timeout_seconds=None)
    return equal, _spelling(given)


def _read(latex: str) -> list[Any]:
    """The expression, if there is one, and then its text."""
    latex = latex.strip("* \n").removesuffix(".")
    if number := _E_NOTATION.fullmatch(latex):  # otherwise its e is Euler's number
        latex = rf"{number[1]} \times 10^{{{int(number[2])}}}"
    return parse(rf"\boxed{{{latex}}}", _LATEX, extraction_mode="first_match", parsing_timeout=None)


def _extra_decimals(parsed: list[Any]) -> int:
    """Math-Verify rounds to six decimals, which makes all tiny numbers equal. These keep four significant digits."""
    try:
        return max(0, -3 - math.floor(math.log10(abs(float(parsed[0])))))
    except Exception:  # It is zero, or not a finite real number, which SymPy has many ways to say.
        return 0


def _spelling(parsed: list[Any]) -> str | None:
    if not parsed or isinstance(parsed[0], str):
        return None
    expression = parsed[0]
    try:
        is_fraction = getattr(expression, "is_Number", False) and not expression.is_Integer
        return f"{float(expression):.15g}" if is_fraction else str(expression)
    except Exception:  # SymPy cannot print everything that can be parsed.
        return None


if __name__ == "__main__":
    compare("1", "x")  # The parser is built on first use, which must not count against an answer's time.
    print("ready", flush=True)
    for line in sys.stdin:
        print(json.dumps(compare(*json.loads(line))), flush=True)
