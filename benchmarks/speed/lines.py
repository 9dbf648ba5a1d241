"""A measurement beside its baseline, as a row of the table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    work: str
    ours: str
    baseline: str
    result: str
    target: str
    met: bool

    def __str__(self) -> str:
        cells = self.work, self.ours, self.baseline, self.result, self.target, "met" if self.met else "**missed**"
        return f"| {' | '.join(cells)} |"


def duration(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def faster(work: str, ours: float, baseline: float, target: float) -> Line:
    ratio = baseline / ours
    return Line(
        work, duration(ours), duration(baseline), f"{ratio:.0f}× faster", f"{target:g}× faster", ratio >= target
    )


def within(work: str, ours: float, baseline: float, target: float) -> Line:
    ratio = ours / baseline
    return Line(work, duration(ours), duration(baseline), f"{ratio:.2f}×", f"at most {target:g}×", ratio <= target)
