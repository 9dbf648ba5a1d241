"""The labelled rows of a table on one choice of samples, and the slow results that every analysis of them shares."""

from collections.abc import Callable, Hashable
from typing import TypeVar, cast

import numpy as np

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.gate import Weighted, largest_passing_count, passes, remove_gate_bias, skips_look_gated
from rarscope.core.data.measurement import Measurement
from rarscope.core.data.patterns import Cells, cells_of
from rarscope.core.data.table import Table
from rarscope.core.metrics.empirical_bayes import LARGEST_K, Model
from rarscope.core.metrics.fisher import fisher_p
from rarscope.core.metrics.ranking import Ranking, rank

SAMPLES = ("original", "heldout", "pooled")
T = TypeVar("T")
_UNKNOWN = object()


class Evidence:
    """Arrays here have an entry for each row of `rows`: the table's labelled rows that have the chosen samples."""

    def __init__(self, table: Table, samples: str = "original") -> None:
        self.table = table
        self.samples = samples
        self._all_rows = _choose_samples(table, samples)
        self.rows: Ints = np.flatnonzero(~np.isnan(self._all_rows.delta))
        if not len(table):
            raise RarscopeError(f"No row of {table.name} is in all the chosen slices. Widen the filter.")
        if not len(self.rows):
            raise RarscopeError(f"No row of {table.name} here has a delta: all are skipped. Widen the filter or gate.")
        self.measured: Measurement = self._all_rows.take(self.rows)
        self.delta: Floats = self.measured.delta
        self.clusters: Ints | None = None if table.cluster is None else table.cluster[self.rows]
        # Held-out samples were drawn after any gate or selection, so neither biases them.
        self.gate = None if samples == "heldout" or table.gate is None or table.gate >= 1 else table.gate
        # Unless an export's own record says that they took part in the selection.
        self.later_spent = table.heldout_spent
        self.preselected = None if samples == "heldout" and not self.later_spent else table.preselected
        self._memory: dict[str, dict[Hashable, object]] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def remember(self, kind: str, key: Hashable, compute: Callable[[], T], *, most: int = 64) -> T:
        """Compute once, keeping the `most` recently used results of this kind."""
        memory = self._memory.setdefault(kind, {})
        # Popping and putting back marks the use, and stays safe when a download thread reads along.
        found = memory.pop(key, _UNKNOWN)
        memory[key] = found = compute() if found is _UNKNOWN else found
        for stale in list(memory)[:-most]:
            memory.pop(stale, None)
        return cast(T, found)

    @lazy
    def heldout_delta(self) -> Floats | None:
        """Later samples' deltas, NaN where a row has none. None unless the figures rest on the original samples."""
        if self.samples != "original" or self.table.heldout is None or self.later_spent:
            return None
        later = self.table.heldout.delta[self.rows]
        return None if np.isnan(later).all() else later

    @lazy
    def remeasured(self) -> Mask:
        """Which rows of the table have later samples on both sides."""
        later = self.table.heldout
        return np.zeros(len(self.table), dtype=bool) if later is None else self.table.labelled & ~np.isnan(later.delta)

    @lazy
    def all_remeasured(self) -> bool:
        return bool((self.remeasured == self.table.labelled).all())

    @lazy
    def units(self) -> int:
        """The independent units: clusters if any are chosen, else rows."""
        return len(self) if self.clusters is None else int(np.count_nonzero(np.bincount(self.clusters)))

    @lazy
    def delta_ranking(self) -> Ranking:
        return rank(self.delta)

    @lazy
    def cells(self) -> Cells | None:
        return None if self.measured.counts is None else cells_of(self.measured.counts)

    @property
    def result(self) -> Ints:
        """A number for each row, equal where the rows' results are."""
        return self.delta_ranking.group if self.cells is None else self.cells.of_row

    @lazy
    def cell_p_values(self) -> Floats | None:
        return None if self.cells is None else fisher_p(self.cells.counts)

    @lazy
    def k_range(self) -> tuple[int, int] | None:
        """The fewest and the most samples that a side has."""
        if self.cells is None:
            return None
        both = np.concatenate([self.cells.counts.student_k, self.cells.counts.teacher_k])
        return int(both.min()), int(both.max())

    @property
    def why_no_counts(self) -> str | None:
        if self.measured.counts is not None:
            return None
        return self.table.no_counts_reason or "It needs counts: add student_samples and teacher_samples, or give k."

    @property
    def why_not_fresh(self) -> str | None:
        """Why the counts are not plain binomial draws behind a known gate, as exact corrections assume."""
        if self.preselected:
            return f"These rows were already selected ({self.preselected}). Open the full file."
        if self.samples == "pooled" and (self.gate is not None or not self.all_remeasured):
            return "Pooled samples mix those that chose the rows with later ones. Use original or held-out samples."
        if self._gate_is_unknown:
            return (
                "The skipped rows have higher student rewards, but follow no single gate. Set the gate that was used."
            )
        return self.why_no_counts

    @lazy
    def why_gate_stays(self) -> str | None:
        """Why the bias of a gate, or of an earlier selection, cannot be removed. None if it can or there is none."""
        gated = self.gate is not None or self._gate_is_unknown
        if not gated and not self.preselected and (self.samples != "pooled" or self.all_remeasured):
            return None
        if self.why_not_fresh or self.cells is None or self.gate is None:
            return self.why_not_fresh
        if (largest_passing_count(self.cells.counts.student_k, self.gate) == 0).all():
            return "Only rows with no correct student sample pass the gate. Re-measure both sides, or raise k."
        return None

    @lazy
    def as_measured(self) -> Weighted:
        return Weighted(self.delta, np.ones(len(self)))

    @lazy
    def ungated(self) -> Weighted | None:
        """The deltas free of the gate's bias: as measured without a gate, None where the bias stays."""
        if self.why_gate_stays:
            return None
        if self.gate is None or self.measured.counts is None:
            return self.as_measured
        return remove_gate_bias(self.measured.counts, self.gate)

    @lazy
    def why_no_model(self) -> str | None:
        if self.preselected or self.k_range is None:
            return self.why_not_fresh
        if self.k_range[1] > LARGEST_K:
            return f"With more than {LARGEST_K:,} samples a side, the measured deltas need no shrinking."
        counts = self.measured.counts
        if counts is not None and np.mean(np.minimum(counts.student_k, counts.teacher_k) >= 2) < 0.5:
            return "With k = 1, noise cannot be told from effect. Draw at least 2 samples a side, better 8 or more."
        return None

    @lazy
    def model(self) -> Model | None:
        counts, original = self._all_rows.counts, self.table.original.counts
        if self.why_no_model or counts is None:
            return None
        clusters = None if self.table.cluster is None else self.table.cluster[self._modelled]
        if self.gate is None or original is None or self._gated.any():
            return Model(counts.take(self._modelled), clusters)
        return Model(counts.take(self._modelled), clusters, cut_at=self.gate, gate_k=int(original.student_k.max()))

    @lazy
    def model_cell(self) -> Ints:
        """Each row's cell in the model, which also holds the rows that the gate stopped."""
        assert self.model is not None
        return self.model.cells.of_row[np.cumsum(self._modelled)[self.rows] - 1]

    @lazy
    def posterior_delta(self) -> Floats | None:
        return None if self.model is None else self.model.cell_posterior.delta[self.model_cell]

    @lazy
    def _gate_is_unknown(self) -> bool:
        return self.samples != "heldout" and self.gate is None and skips_look_gated(self.table.original)

    @lazy
    def _gated(self) -> Mask:
        student = self.table.original.student
        if student is not None and self._gate_is_unknown:
            return ~np.isnan(student) & ~self.table.labelled
        if self.gate is None or student is None:
            return np.zeros(len(self.table), dtype=bool)
        return ~np.isnan(student) & ~passes(student, self.gate)

    @lazy
    def _modelled(self) -> Mask:
        return ~np.isnan(self._all_rows.delta) | self._gated


def on_samples(samples: str) -> str:
    """How an export's record names the samples that chose its rows. Stored files hold these words."""
    return "" if samples == "original" else f" on {samples} samples"


def _choose_samples(table: Table, samples: str) -> Measurement:
    if samples not in SAMPLES:
        raise RarscopeError(f"samples is '{samples}'; choose one of {', '.join(SAMPLES)}.")
    if samples == "original":
        return table.original
    later = table.heldout
    if later is None or np.isnan(later.delta[table.labelled]).all():
        raise RarscopeError(
            f"{table.name} has no held-out samples. Add sample lists longer than k_original on both sides, "
            "or use the original samples."
        )
    if samples == "heldout":
        return later.without_teacher(~table.labelled)
    if later.counts is None or table.original.counts is None:
        raise RarscopeError(f"Pooling needs sample counts in both rounds, which {table.name} lacks. Choose one round.")
    return Measurement.from_counts(table.original.counts + later.counts).without_teacher(~table.labelled)
