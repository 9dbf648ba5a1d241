"""An analysis as plain JSON values. Keys not named `corrected_*` or `predicted` are as measured."""

from typing import TYPE_CHECKING, Any

from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.deltas import Distribution
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.selection import Selection
from rarscope.core.text import verdicts

if TYPE_CHECKING:
    from rarscope.core.analysis import Analysis

Json = dict[str, Any]


def summary_of(analysis: "Analysis", selection: Selection | None) -> Json:
    table, found, evidence = analysis.table, analysis.distribution, analysis.evidence
    # First, while the detectors' arrays are not yet in memory beside its own.
    selected = None if selection is None else _selection(selection)
    pairs = zip(analysis.as_measured().leaderboard.comparisons, analysis.leaderboard.comparisons, strict=True)
    correctable = {name for name in analysis.detectors if analysis.detector(name).corrected is not None}
    best = analysis.leaderboard.best
    return {
        "file": {"name": table.name, "sha256": table.digest, "simulated": table.simulated, "roles": dict(table.roles)},
        "settings": {
            "samples": evidence.samples,
            "k": None if evidence.k_range is None else dict(zip(("min", "max"), evidence.k_range, strict=True)),
            "k_inferred": table.k_inferred,
            "gate": table.gate,
            "gate_inferred": table.gate_inferred,
            "cluster": table.cluster_column,
            "cost": analysis.cost,
            "oracle_fraction": analysis.oracle_fraction,
        },
        "rows": {key: getattr(found, key) for key in ("total", "labelled", "skipped", "remeasured")},
        "delta": _delta(found),
        "detectors": {name: _detector(analysis, analysis.detector(name)) for name in analysis.detectors},
        "comparisons": [
            {
                "a": measured.a,
                "b": measured.b,
                "n": measured.n,
                "qini_difference": _estimate(measured.qini_difference),
                "p_adjusted": measured.p_adjusted,
                "corrected_qini_difference": _estimate(corrected.qini_difference) if fair else None,
                "corrected_p_adjusted": corrected.p_adjusted if fair else None,
            }
            for measured, corrected in pairs
            for fair in [{measured.a, measured.b} <= correctable]
        ],
        "selection": selected,
        "verdicts": {
            "deltas": verdicts.deltas_verdict(found, corrected=True),
            "detectors": verdicts.detectors_verdict(analysis.leaderboard),
            "best_detector": None if best is None else best.name,
            "level_with_best": analysis.leaderboard.level_with_best,
            "selection": None if selection is None else verdicts.curse_verdict(selection, found),
        },
        "warnings": [{"code": notice.code, "message": notice.message} for notice in analysis.warnings(selection)],
    }


def _estimate(estimate: Estimate | None) -> Json | None:
    return None if estimate is None else {key: getattr(estimate, key) for key in ("value", "se", "low", "high")}


def _estimates(source: object | None, *names: str, prefix: str = "") -> Json:
    return {prefix + name: None if source is None else _estimate(getattr(source, name)) for name in names}


def _delta(found: Distribution) -> Json:
    tests, noise = found.significance, found.noise_only
    return {
        "n": found.n,
        **_estimates(found, "mean", "corrected_mean"),
        "mean_over_all_rows": found.mean_over_all,
        **{key: getattr(found, key) for key in ("helped", "tied", "hurt")},
        **{f"{test}_significant": tests and getattr(tests, test) for test in ("fisher", "bonferroni", "bh")},
        "noise_only": noise
        and {key: getattr(noise, key) for key in ("mean", "helped", "fisher_significant", "p_value")},
    }


def _detector(analysis: "Analysis", result: DetectorResult) -> Json:
    auc, share = result.auc(analysis.oracle_fraction), result.measured.oracle_share
    found = {
        "n": result.n,
        "lower": result.lower,
        **_estimates(result.measured, "autoc", "qini"),
        "auc": _estimate(auc.auc),
        "auc_fraction": auc.fraction,
        "oracle_share": None if share is None else share.value,
        "oracle_share_estimate": _estimate(share),
        "shares_noise": result.shares_noise,
        "noise_source": result.noise.source,
        "needs_rewrite": result.needs_rewrite,
        **_estimates(result.corrected, "qini", "autoc", "oracle_share", prefix="corrected_"),
    }
    for prefix, version in (("", analysis.as_measured()), ("corrected_", analysis)):
        best = routing = None
        if not prefix or result.corrected is not None:
            best, routing = version.best_threshold(result.name), result.routing(corrected=bool(prefix))
        found[f"{prefix}best_threshold"] = best and {
            "threshold": best.threshold,
            "n": best.n,
            **_estimates(best, "in_sample", "cross_validated", "always", "over_always"),
        }
        found |= _estimates(routing, "apgr", "cpt_50", "cpt_80", prefix=prefix)
    return found


def _selection(selection: Selection) -> Json:
    return {
        "by": selection.by,
        "threshold": selection.threshold,
        "n": selection.n,
        "fraction": selection.fraction,
        **_estimates(selection, "payoff", "corrected_payoff", "measured", "split_half", "predicted"),
        "n_remeasured": selection.n_remeasured,
        **_estimates(selection, "heldout", "curse"),
    }
