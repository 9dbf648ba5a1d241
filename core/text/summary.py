"""An analysis as plain JSON values. Keys not named `corrected_*` or `predicted` are as measured."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from itertools import combinations
from typing import Any

from rarscope.core.data.reading import Reading
from rarscope.core.data.table import Table
from rarscope.core.learn.learned import Learned, learned_in
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.accuracy import accuracy_of
from rarscope.core.results.deltas import Distribution, distribution_of
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.leaderboard import Leaderboard, Standing
from rarscope.core.results.parallel import for_each
from rarscope.core.results.selection import Selection
from rarscope.core.results.store import ResultStore
from rarscope.core.text import verdicts
from rarscope.core.text.cautions import all_cautions
from rarscope.core.text.detectors import detectors_verdict
from rarscope.core.text.new_rewrite import new_rewrite_verdict

Json = dict[str, Any]


def summary_of(
    store: ResultStore,
    board: Leaderboard,
    lower: frozenset[str],
    selection: Selection | None,
    *,
    cost: float,
    oracle_fraction: float,
) -> Json:
    """The verdicts are those of `board`. The figures of each detector keep the direction that `lower` gives."""
    labelled, names = store.labelled, tuple(result.name for result in board.results)
    table, found = labelled.table, distribution_of(labelled)
    measured, given = store.leaderboard(names, lower, False), store.leaderboard(names, lower, True)
    standings = {entry.name: entry for entry in given.standings}
    figures = for_each(lambda name: _detector(standings[name], cost, oracle_fraction), names, rows=len(labelled))
    return {
        "file": {"name": table.name, "sha256": table.digest, "simulated": table.simulated, "roles": dict(table.roles)},
        "reading": _reading(table.reading),
        "settings": _reading_settings(labelled)
        | {"where": filters_json(table), "cost": cost, "oracle_fraction": oracle_fraction},
        "rows": {key: getattr(found, key) for key in ("total", "labelled", "skipped", "remeasured")},
        "accuracy": (accuracy := accuracy_of(labelled)) and estimates_json(accuracy, "student", "teacher"),
        "delta": _delta(found),
        "detectors": dict(zip(names, figures, strict=True)),
        "comparisons": list(_comparisons(measured, given)),
        "leader": board.leader and {"name": board.leader.name, "qini": estimate_json(board.leader.qini)},
        "selection": selection and _selection(selection),
        "learned": _learned(learned_in(table)),
        "verdicts": {
            "deltas": verdicts.deltas_verdict(found, corrected=True),
            "detectors": detectors_verdict(board),
            "best_detector": None if board.best is None else board.best.name,
            "best_is_lower": board.best and board.best.detector.lower,
            "best_for_routing": None if board.best_for_routing is None else board.best_for_routing.name,
            "level_with_best": board.level_with_best,
            "selection": None if selection is None else verdicts.curse_verdict(selection),
            "new_rewrite": None if selection is None else new_rewrite_verdict(selection),
        },
        "warnings": [
            {"code": notice.code, "message": notice.message} for notice in all_cautions(labelled, board, selection)
        ],
    }


def filters_json(table: Table) -> Json:
    return {column: list(kept) for column, kept in table.reading.filters.items()}


def _reading(reading: Reading) -> Json:
    """Each of the first three names the student's and then the teacher's."""
    pairs = {"pair": reading.pair, "runs": reading.runs, "graded": reading.graded, "scale": reading.scale}
    return {key: list(pair) if pair else None for key, pair in pairs.items()}


def _reading_settings(labelled: LabelledRows) -> Json:
    table = labelled.table
    return {
        "samples": labelled.samples,
        "k": None if labelled.k_range is None else dict(zip(("min", "max"), labelled.k_range, strict=True)),
        "staged": table.selection is not None,
        "k_inferred": table.k_inferred,
        "gate": table.gate,
        "gate_inferred": table.gate_inferred,
        "cluster": table.cluster_column,
    }


def _comparisons(measured: Leaderboard, corrected: Leaderboard) -> Iterator[Json]:
    correctable = {result.name for result in corrected.results if result._rule.corrected is not None}
    for pair in combinations([result.name for result in corrected.results], 2):
        plain, fair = measured.compare(*pair), corrected.compare(*pair)
        both = {plain.a, plain.b} <= correctable
        yield {
            "a": plain.a,
            "b": plain.b,
            "n": plain.n,
            "qini_difference": estimate_json(plain.qini_difference),
            "p_adjusted": plain.p_adjusted,
            "corrected_qini_difference": estimate_json(fair.qini_difference) if both else None,
            "corrected_p_adjusted": fair.p_adjusted if both else None,
        }


def estimate_json(estimate: Estimate | None) -> Json | None:
    if estimate is None:
        return None
    value = None if math.isnan(estimate.value) else estimate.value
    return {"value": value, "se": estimate.se, "low": estimate.low, "high": estimate.high}


def estimates_json(source: object | None, *names: str, prefix: str = "") -> Json:
    return {prefix + name: None if source is None else estimate_json(getattr(source, name)) for name in names}


def _delta(found: Distribution) -> Json:
    tests, noise = found.significance, found.noise_only
    return {
        "n": found.n,
        **estimates_json(found, "mean", "corrected_mean"),
        "mean_over_all_rows": found.mean_over_all,
        **{key: getattr(found, key) for key in ("helped", "tied", "hurt")},
        **{f"{test}_significant": tests and getattr(tests, test) for test in ("fisher", "bonferroni", "bh")},
        "noise_only": noise
        and {key: getattr(noise, key) for key in ("mean", "helped", "fisher_significant", "p_value")},
    }


def _detector(standing: Standing, cost: float, oracle_fraction: float) -> Json:
    result = standing.detector
    auc, share = result.auc(oracle_fraction), result.measured.oracle_share
    found = {
        "n": result.n,
        "lower": result.lower,
        **estimates_json(result.measured, "autoc", "qini"),
        "auc": estimate_json(auc.auc),
        "auc_fraction": auc.fraction,
        "corrected_auc": estimate_json(result.corrected_auc(oracle_fraction)),
        "auc_noise_only": result.auc_noise_only(oracle_fraction),
        "oracle_share": None if share is None else share.value,
        "oracle_share_estimate": estimate_json(share),
        "shares_noise": result.shares_noise,
        "noise_source": result.noise.source,
        **{key: getattr(result, key) for key in ("needs_rewrite", "needs_answer", "origin", "origin_declared")},
        **{key: getattr(result, key) for key in ("judged_on", "depends_on_origin")},
        "beats_random": standing.beats_random,
        "better_reversed": standing.better_reversed,
        "corrected_qini_if_shared": estimate_json(result.qini_if_shared),
        **estimates_json(result.corrected, "qini", "autoc", "oracle_share", prefix="corrected_"),
    }
    for prefix, evaluation in (("", result._rule.measured), ("corrected_", result._rule.corrected)):
        best = None if evaluation is None else evaluation.best_threshold(cost)
        found[f"{prefix}best_threshold"] = best and {
            "threshold": best.threshold,
            "n": best.n,
            **estimates_json(best, "in_sample", "cross_validated", "always", "over_always"),
        }
        found |= estimates_json(
            evaluation and result.routing(corrected=bool(prefix)), "apgr", "cpt_50", "cpt_80", prefix=prefix
        )
    return found


def _learned(learned: Learned | None) -> Json | None:
    if learned is None:
        return None
    calibration, curve = learned.calibration, learned.curve
    groups, sizes = (
        zip(calibration.predicted, calibration.delivered, strict=True),
        zip(curve.rows, curve.qini, strict=True),
    )
    return {
        "n": learned.n,
        "inputs": [asdict(each) for each in learned.reliance],
        "calibration": [{"predicted": predicted, "delivered": estimate_json(mean)} for predicted, mean in groups],
        "calibration_slope": estimate_json(calibration.slope),
        "curve": [{"rows": rows, "qini": estimate_json(qini)} for rows, qini in sizes],
        "last_doubling": estimate_json(curve.last_doubling),
    }


def _selection(selection: Selection) -> Json:
    return {
        "by": selection.by,
        "threshold": selection.threshold,
        "lower": selection.lower,
        "n": selection.n,
        "fraction": selection.fraction,
        **estimates_json(selection, "payoff", "corrected_payoff", "measured", "split_half", "predicted"),
        "n_remeasured": selection.n_remeasured,
        **estimates_json(selection, "heldout", "curse"),
        "heldout_speaks_for_all": selection.heldout_speaks_for_all,
        "share_of_file": selection.share_of_file,
        "accuracy": estimate_json(selection.accuracy),
        "overall_accuracy": selection.overall_accuracy(corrected=False),
        "corrected_overall_accuracy": None if selection._rule.corrected is None else selection.overall_accuracy(),
        "spend": selection.spend,
        "recovered": recovered[0] if len(recovered := selection.recovered()) == 1 else None,
        "n_new_rewrite": selection.n_new_rewrite,
        **estimates_json(selection, "new_rewrite", "rewrite_luck"),
    }
