"""How often the verdicts find something: they should not with no effect, and should with one."""

import pandas as pd

from benchmarks.study.draws import Draw, draws
from benchmarks.study.markdown import judged, percent, table
from rarscope.core.simulation import WORLDS

DRAWS = 600
_MOST_FALSE_CLAIMS = 0.07
_NO_EFFECT = ((50, 32, False), (300, 32, False), (2_000, 32, False), (2_000, 32, True), (2_000, 4, False))


def claims_of(draw: Draw) -> dict[str, bool]:
    analysis = draw.analysis
    found, best = analysis.distribution, analysis.best_threshold("difficulty")
    noise, plain = found.noise_only, analysis.as_measured().leaderboard
    return {
        "Real spread": noise.p_value is not None and not noise.finds_nothing,
        "A detector beats random": analysis.leaderboard.best is not None,
        "Mean is not zero": found.corrected_mean.above_zero or found.corrected_mean.below_zero,
        "Best threshold pays": best.cross_validated is not None and best.cross_validated.above_zero,
        # The gate favours easy questions, so its illusion shows in `difficulty` turned round.
        "Uncorrected, a detector differs": any(each.beats_random or each.backwards for each in plain.standings),
    }


def claim_rates(world: str, rows: int, k: int = 32, *, clustered: bool = False, count: int = DRAWS) -> pd.Series:
    return pd.DataFrame(map(claims_of, draws("claims", count, world, rows, k, clustered=clustered))).mean()


def report() -> list[str]:
    settings = [("no-effect", *setting, DRAWS) for setting in _NO_EFFECT] + [("no-effect", 30_000, 32, False, 200)]
    settings += [(world, 2_000, 32, False, 50) for world in WORLDS if world != "no-effect"]
    lines = []
    for world, rows, k, clustered, count in settings:
        rates = claim_rates(world, rows, k, clustered=clustered, count=count)
        cells = [
            judged(percent(rate), world != "no-effect" or rate <= _MOST_FALSE_CLAIMS or claim.startswith("Uncorrected"))
            for claim, rate in rates.items()
        ]
        lines.append([world, f"{rows:,}{', clustered' * clustered}", k, f"{count:,}", *cells])
    return [
        table("Draws in which a claim is made, % (simulated)", ["World", "Rows", "k", "Draws", *rates.index], lines)
    ]
