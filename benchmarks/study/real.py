"""Real model outputs: predictions against held-out samples, and standard errors against grf's."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.study import truth
from benchmarks.study.draws import GATE, gated_table, seeded
from benchmarks.study.markdown import judged, signed, table
from rarscope.core import analyze, read_table

CRUXEVAL = {"GPT-3.5": "cruxeval_output_gpt35_cot_t02.csv", "CodeLlama": "cruxeval_output_codellama34b_cot_t08.csv"}
SPLITS = 20
_HALF = 5
_THRESHOLDS = (0.2, 0.4, 0.6)


def split_errors(path: Path, gate: float, splits: int = SPLITS) -> pd.DataFrame:
    """Estimates from five random samples a side, less the same figure on the other five."""
    source, rng, found = read_table(path), seeded(path.name, gate), []
    counts = source.original.counts
    for _ in range(splits):
        student = rng.hypergeometric(counts.student, counts.student_k - counts.student, _HALF)
        teacher = rng.hypergeometric(counts.teacher, counts.teacher_k - counts.teacher, _HALF)
        analysis = analyze(gated_table(student, teacher, _HALF, {}, gate=gate))
        rows = analysis._labelled.indices
        later = ((counts.teacher - teacher) - (counts.student - student))[rows] / _HALF
        errors = {}
        for threshold in _THRESHOLDS:
            winners = analysis.select("delta", threshold)
            delivered = later[winners.members].mean()
            errors[f"measured {threshold}"] = winners.measured.value - delivered
            errors[f"split-half {threshold}"] = winners.split_half.value - delivered
            errors[f"predicted {threshold}"] = winners.predicted.value - delivered
        for name in ("headroom", "uncertainty"):
            scores, result = analysis.table.detectors[name].scores[rows], analysis.detector(name)
            errors[f"{name} held-out"] = delivered = truth.qini(scores, later)
            errors[f"{name} measured"] = result.measured.qini.value - delivered
            errors[f"{name} corrected"] = result.corrected.qini.value - delivered
            errors[f"{name} posterior"] = truth.qini(scores, analysis._labelled.posterior_delta) - delivered
        found.append(errors)
    return pd.DataFrame(found)


def _against_grf(folder: Path) -> list[list[str]]:
    lines = []
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if expected["labelled"] < 800:
            continue
        analysis = analyze(folder / "tables" / name)
        for detector, grf in expected["detectors"].items():
            ours = analysis.detector(detector).measured
            ratios = ours.autoc.se / grf["autoc_se"], ours.qini.se / grf["qini_se"]
            lines.append([Path(name).stem, detector, *(judged(f"{r:.3f}", abs(r - 1) <= 0.1) for r in ratios)])
    return lines


def report(folder: Path | None) -> list[str]:
    if folder is None or not (folder / "expected.json").is_file():
        return ["The real tables were skipped: name their folder with --real-data or RARSCOPE_REAL_DATA."]
    found = {
        (model, "none" if gate == 1 else gate): split_errors(folder / "tables" / name, gate)
        for model, name in CRUXEVAL.items()
        for gate in (1.0, GATE)
    }
    ways = ("held-out", "measured", "corrected", "posterior")
    return [
        table(
            f"Mean error against held-out samples (real, CRUXEval, {SPLITS} five-and-five splits)",
            ["Model", "Gate", "Delta ≥", "Measured", "Split-half", "Predicted", "Predicted, mean absolute"],
            (
                [
                    *setting,
                    threshold,
                    *(signed(errors[f"{way} {threshold}"].mean(), 3) for way in ("measured", "split-half")),
                    judged(signed(predicted.mean(), 3), abs(predicted.mean()) < 0.02),
                    f"{np.abs(predicted).mean():.3f}",
                ]
                for setting, errors in found.items()
                for threshold in _THRESHOLDS
                for predicted in [errors[f"predicted {threshold}"]]
            ),
        ),
        table(
            "QINI on held-out samples, and each estimate's mean error against it (real, the same splits)",
            ["Model", "Gate", "Detector", *(way.capitalize() for way in ways)],
            (
                [*setting, name, *(signed(errors[f"{name} {way}"].mean()) for way in ways)]
                for setting, errors in found.items()
                for name in ("headroom", "uncertainty")
            ),
        ),
        table("Standard error over grf's (real)", ["Table", "Detector", "AUTOC", "QINI"], _against_grf(folder)),
    ]
