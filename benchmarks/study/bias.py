"""How far each estimate lands from the true value of the very rows that it describes."""

import numpy as np
import pandas as pd

from benchmarks.study import truth
from benchmarks.study.draws import Draw, draws
from benchmarks.study.markdown import judged, signed, table
from rarscope.core.simulation import WINNING_DELTA, WORLDS

ROWS = 30_000
DRAWS = 20
_TOP_FIFTH_BY = ("probe_strong", "headroom")
_WINNER_AND_MEAN_ERRORS = ("winners' truth", "measured", "split-half", "predicted", "mean", "corrected mean")


def errors_of(draw: Draw) -> dict[str, float]:
    analysis, true_delta = draw.analysis, draw.true_delta
    winners, found = analysis.select("delta", WINNING_DELTA), analysis.distribution
    winners_truth = true_delta[winners.members].mean()
    errors = {
        "winners' truth": winners_truth,
        "measured": winners.measured.value - winners_truth,
        "split-half": winners.split_half.value - winners_truth,
        "predicted": winners.predicted.value - winners_truth,
        "mean": found.mean.value - true_delta.mean(),
        "corrected mean": found.corrected_mean.value - true_delta.mean(),
    }
    for name in ("difficulty", "headroom", "uncertainty"):
        scores, result = draw.scores(name), analysis.detector(name)
        true_qini = truth.qini(scores, true_delta)
        errors[f"{name} truth"] = true_qini
        errors[f"{name} measured"] = result.measured.qini.value - true_qini
        errors[f"{name} corrected"] = result.corrected.qini.value - true_qini
        errors[f"{name} posterior"] = truth.qini(scores, analysis._labelled.posterior_delta) - true_qini
    for name in _TOP_FIFTH_BY:
        top = analysis.first_selection(name)
        top_truth = true_delta[top.members].mean()
        errors[f"{name} top measured"] = top.measured.value - top_truth
        errors[f"{name} top corrected"] = top.predicted.value - top_truth
        errors[f"{name} top posterior"] = analysis._labelled.posterior_delta[top.members].mean() - top_truth
    return errors


def errors(world: str, k: int = 32, count: int = DRAWS, rows: int = ROWS) -> pd.DataFrame:
    return pd.DataFrame(map(errors_of, draws("bias", count, world, rows, k)))


def _against(errors: pd.Series, limit: float) -> str:
    within = int((np.abs(errors) <= limit).sum())
    return judged(f"{signed(errors.mean())}; {np.abs(errors).max():.4f}; {within}", within == len(errors))


def report() -> list[str]:
    found = {(world, k): errors(world, k) for k in (32, 8, 4) for world in WORLDS}
    main = {world: found[world, 32] for world in WORLDS}
    means = {setting: frame.mean() for setting, frame in found.items()}
    setting = f"simulated, {ROWS:,} rows, {DRAWS} draws"
    ways = ("measured", "corrected", "posterior")
    return [
        table(
            f"Error against the truth at k = 32: mean; largest; draws within the target ({setting})",
            ["World", "Predicted, delta ≥ 0.25", "Corrected mean", "Corrected QINI, headroom", "Same, difficulty"],
            (
                [
                    world,
                    _against(frame["predicted"], 0.02 if world == "no-effect" else 0.01),
                    _against(frame["corrected mean"], 0.003),
                    _against(frame["headroom corrected"], 0.0008),
                    _against(frame["difficulty corrected"], 0.0008),
                ]
                for world, frame in main.items()
            ),
        ),
        table(
            f"Mean error for the rows with delta ≥ 0.25, and for all labelled rows ({setting})",
            ["World", "k", "Truth", "Measured", "Split-half", "Predicted", "All: measured", "All: corrected"],
            (
                [world, k, *(signed(mean[key], 3) for key in _WINNER_AND_MEAN_ERRORS)]
                for (world, k), mean in means.items()
            ),
        ),
        table(
            f"Mean error of QINI ({setting})",
            [
                "World",
                "k",
                "headroom: truth",
                *ways,
                "uncertainty: corrected",
                "posterior",
                "difficulty: measured",
                "corrected",
            ],
            (
                [
                    world,
                    k,
                    *(signed(mean[f"headroom {way}"]) for way in ("truth", *ways)),
                    *(signed(mean[f"uncertainty {way}"]) for way in ways[1:]),
                    *(signed(mean[f"difficulty {way}"]) for way in ways[:2]),
                ]
                for (world, k), mean in means.items()
            ),
        ),
        table(
            f"Mean error for the top fifth of rows by a detector ({setting})",
            ["World", "k", "probe_strong: measured", *ways[1:], "headroom: measured", *ways[1:]],
            (
                [world, k, *(signed(mean[f"{name} top {way}"], 3) for name in _TOP_FIFTH_BY for way in ways)]
                for (world, k), mean in means.items()
            ),
        ),
    ]
