"""How figures are written, the same on a page, in a terminal and in a report."""

import re

from rarscope.core.metrics.estimate import Estimate

MISSING = "–"


def points(value: float | None, *, signed: bool = True, like: float | None = None) -> str:
    """Accuracy as points, without the unit: to two decimals under ten points, or to as many as `like` has.

    >>> points(0.5407), points(-0.0026), points(-1e-9)
    ('+54.1', '−0.26', '0.00')
    """
    if value is None:
        return MISSING
    text = f"{abs(value) * 100:.{1 if abs(value if like is None else like) >= 0.09995 else 2}f}"
    return text if not float(text) else "−" + text if value < 0 else ("+" if signed else "") + text


def figure(estimate: Estimate | None) -> str:
    """An estimate's value in points, or its range where it depends on a score's origin.

    >>> figure(Estimate(float("nan"), readings=(0.078, -0.045)))
    '−4.50 to +7.80'
    """
    return MISSING if estimate is None else " to ".join(map(points, sorted(estimate.values)))


def interval(estimate: Estimate | None) -> str:
    """Both ends are rounded like the value.

    >>> interval(Estimate(0.0999, 0.003, 0.095, 0.1048))
    '+9.50 to +10.48'
    """
    if estimate is None or estimate.low is None:
        return "no interval"
    return " to ".join(points(end, like=estimate.values[0]) for end in (estimate.low, estimate.high))


def with_interval(estimate: Estimate | None) -> str:
    return MISSING if estimate is None else f"{figure(estimate)} ({interval(estimate)})"


def in_a_sentence(estimate: Estimate) -> str:
    bounds = "" if estimate.low is None else f" (95% interval {interval(estimate)})"
    return f"{figure(estimate)} points{bounds}"


def ratio(estimate: Estimate | None, spec: str = ".3f") -> str:
    """A figure that is not in points, such as an AUC or a share."""
    if estimate is None:
        return MISSING
    bounds = "" if estimate.low is None else f" ({estimate.low:z{spec}} to {estimate.high:z{spec}})"
    return f"{estimate:z{spec}}{bounds}".replace("-", "−")


def percent(share: float) -> str:
    """Never 0% for some, nor 100% for nearly all."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}".replace(".0%", "%")


def p_text(p: float | None) -> str:
    return MISSING if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_equals(p: float | None) -> str:
    text = p_text(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def without_flags(text: str) -> str:
    """A message names the flag that settles it in a bracket. On a page the words alone apply.

    >>> without_flags("Set k (--k), or turn it (--lower 'p (true)').")
    'Set k, or turn it.'
    """
    return re.sub(r" \(--[a-z](?:[^()]|\([^()]*\))*\)", "", text)
