"""Does it help, and how much of the spread is noise?"""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.measurement import Counts
from rarscope.core.metrics.estimate import LEVEL, Estimate, mean_of
from rarscope.core.metrics.fisher import TESTS, adjust, fisher_p, significant
from rarscope.core.metrics.null_test import NoiseOnly, noise_only
from rarscope.core.results.bins import Lattice, delta_lattice
from rarscope.core.results.labelled import Evidence

_FINEST_TRUE_BIN = 0.09  # finer bins would show the model's grid, not the data


@dataclass(frozen=True)
class Significance:
    """Rows significant at the 5% level by the one-sided Fisher exact test."""

    fisher: int
    bonferroni: int
    bh: int
    smallest_delta: float | None  # that can be significant, which it is only against a student at zero
    at_smallest_delta: int | None  # rows with that delta or more, significant or not


@dataclass(frozen=True, eq=False)
class Distribution:
    total: int
    labelled: int
    skipped: int
    remeasured: int
    n: int  # rows behind the figures: the labelled ones, or with held-out samples the re-measured ones
    mean: Estimate
    corrected_mean: Estimate | None  # free of the gate's bias
    mean_over_all: float | None  # were skipped rows left as they are; None when only some labelled rows count
    helped: int
    tied: int
    hurt: int
    significance: Significance | None
    noise_only: NoiseOnly | None
    lattice: Lattice
    histogram: Ints
    significant_histogram: Ints | None


def distribution_of(evidence: Evidence) -> Distribution:
    table, delta, cells = evidence.table, evidence.delta, evidence.cells
    labelled = int(table.labelled.sum())
    mean, ungated = mean_of(delta, evidence.clusters), evidence.ungated
    assert mean is not None
    corrected: Estimate | None = mean
    if ungated is not evidence.as_measured:
        corrected = None if ungated is None else mean_of(ungated.delta, evidence.clusters, ungated.weight)
    lattice = delta_lattice(evidence)
    ranking = evidence.delta_ranking
    significance = hits = noise = None
    if cells is not None and evidence.cell_p_values is not None:
        significance = _significance(evidence)
        hits = lattice.histogram(cells.counts.delta, cells.size * significant(evidence.cell_p_values, LEVEL))
        # Behind a gate of no correct samples only one split is possible, so "noise" would just repeat the data.
        noise = (
            None
            if evidence.why_not_fresh or evidence.why_gate_stays
            else noise_only(cells, evidence.gate, lattice.edges)
        )
    helped, hurt = int((delta > 0).sum()), int((delta < 0).sum())
    return Distribution(
        total=len(table),
        labelled=labelled,
        skipped=len(table) - labelled,
        remeasured=int(evidence.remeasured.sum()),
        n=len(delta),
        mean=mean,
        corrected_mean=corrected,
        mean_over_all=mean.value * labelled / len(table) if len(delta) == labelled else None,
        helped=helped,
        tied=len(delta) - helped - hurt,
        hurt=hurt,
        significance=significance,
        noise_only=noise,
        lattice=lattice,
        histogram=lattice.histogram(ranking.levels, ranking.sizes),
        significant_histogram=hits,
    )


def _significance(evidence: Evidence) -> Significance:
    cells, p_values, k_range = evidence.cells, evidence.cell_p_values, evidence.k_range
    assert cells is not None
    assert p_values is not None
    fisher, bonferroni, bh = (
        int(cells.size[significant(adjust(p_values, cells, test), LEVEL)].sum()) for test in TESTS
    )
    if k_range is not None and k_range[0] == k_range[1]:
        teacher = np.arange(min(k_range[0], 10) + 1)
        k = np.full_like(teacher, k_range[0])
        against_zero = Counts(np.zeros_like(teacher), k, teacher, k)
        enough = against_zero.delta[significant(fisher_p(against_zero), LEVEL)]
        if len(enough):
            return Significance(fisher, bonferroni, bh, float(enough[0]), int((evidence.delta >= enough[0]).sum()))
    return Significance(fisher, bonferroni, bh, None, None)


@dataclass(frozen=True, eq=False)
class Joint:
    """Rows counted on a grid: `rows[i, j]` of them at `x[j]`, `y[i]`."""

    x: Floats
    y: Floats
    rows: Ints


def rewards_joint(evidence: Evidence) -> Joint | None:
    """Student reward across, teacher reward up."""
    student, teacher = evidence.measured.student, evidence.measured.teacher
    if student is None or teacher is None:
        return None
    joint = _joint(student, teacher, delta_lattice(evidence))
    zero = len(joint.x) // 2
    return Joint(joint.x[zero:], joint.y[zero:], joint.rows[zero:, zero:])


def retest_joint(evidence: Evidence) -> Joint | None:
    """Original delta across, held-out delta up."""
    later = evidence.heldout_delta
    return None if later is None else _joint(evidence.delta, later, delta_lattice(evidence))


def _joint(x: Floats, y: Floats, lattice: Lattice) -> Joint:
    both = ~np.isnan(x + y)
    size = len(lattice.centres)
    rows = np.bincount(lattice.cell_of(x[both], y[both]), minlength=size * size)
    return Joint(lattice.centres, lattice.centres, rows.reshape(size, size))


@dataclass(frozen=True, eq=False)
class TrueDeltas:
    """The model's estimate of the labelled rows' true deltas. Its tails are better known than its fine shape."""

    lattice: Lattice
    share: Floats  # of the rows, in each bin
    measured_share: Floats
    sd: float
    measured_sd: float


def true_deltas(evidence: Evidence) -> TrueDeltas | None:
    model = evidence.model
    if model is None:
        return None
    rows = np.bincount(evidence.model_cell, minlength=len(model.cells.size)) / len(evidence)
    mass, truth = model.mass_of(rows).ravel(), model.true_delta.ravel()
    lattice = delta_lattice(evidence).no_finer_than(_FINEST_TRUE_BIN)
    ranking = evidence.delta_ranking
    return TrueDeltas(
        lattice=lattice,
        share=np.bincount(lattice.bin_of(truth), mass, len(lattice.centres)).astype(np.float64),
        measured_share=lattice.histogram(ranking.levels, ranking.sizes) / len(evidence),
        sd=float(np.sqrt(mass @ (truth - mass @ truth) ** 2)),
        measured_sd=float(evidence.delta.std()),
    )
