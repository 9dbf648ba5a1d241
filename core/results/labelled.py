"""The labelled rows of a table on one choice of samples, and what can be assumed about them."""

import numpy as np

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.gate import largest_passing_count, passes, skips_look_gated
from rarscope.core.data.measurement import Measurement
from rarscope.core.data.patterns import CountPatterns, count_patterns
from rarscope.core.data.table import Table
from rarscope.core.metrics.assumptions import bottom_rows_missing, depends_on
from rarscope.core.metrics.empirical_bayes import LARGEST_K, Model, Truncation, fit_model
from rarscope.core.metrics.estimate import count_units, mean_of
from rarscope.core.metrics.fisher import fisher_p
from rarscope.core.metrics.histogram import Bins, delta_bins
from rarscope.core.metrics.left_out import Recounted, remove_gate_bias, replace_a_student_sample
from rarscope.core.metrics.null_test import NoiseOnly, noise_only
from rarscope.core.metrics.ranked_deltas import WeightedDeltas
from rarscope.core.metrics.ranking import Ranking, rank
from rarscope.core.metrics.staging import follows_rounds
from rarscope.core.results.sample_order import sample_order_notices
from rarscope.core.results.samples import are_copies, repetitions, without_repeats

SAMPLES = ("original", "heldout", "pooled")
_NEARLY_ALL = 0.95
_CLEARLY_ABOVE_ZERO = 2.33  # In standard errors, this is a one-sided test at 1%.
_FAIR_SAMPLE_LEVEL = 0.01
_FEWEST_TO_JUDGE = 200  # A smaller sample of the rows would lose more power than a second reading does.
_GATE_OF_ZERO_STEPS = 70
_FLOOR = "The rows with the lowest student rewards seem to have been deleted."
_REPEATED = "The samples repeat each other, so k is not what it seems."


class LabelledRows:
    """The rows of a table that have a delta on the chosen samples. Arrays here have one entry for each of them.

    A `why_...` property is a sentence that says why something cannot be computed, or None if it can.

    Attributes:
        indices: Each row's number in the table.
        measured: Their deltas, with the rewards and counts behind them where the file has those.
        gate: The gate that biases these samples, if any.
        preselected: The earlier selection that biases these samples, if any.
        repetitions: The sides whose samples repeat each other. `measured` allows for them.
    """

    def __init__(self, table: Table, samples: str = "original") -> None:
        self.table = table
        self.samples = samples
        self.repetitions = repetitions(table)
        self._all_rows = without_repeats(_choose_samples(table, samples), self.repetitions)
        self.indices: Ints = np.flatnonzero(~np.isnan(self._all_rows.delta))
        if not len(table):
            raise RarscopeError(f"No row of {table.name} is in all the chosen slices. Widen the filter.")
        if not len(self.indices):
            raise RarscopeError(f"No row of {table.name} here has a delta: all are skipped. Widen the filter or gate.")
        self.measured: Measurement = self._all_rows.take(self.indices)
        self.delta: Floats = self.measured.delta
        self.clusters: Ints | None = None if table.cluster is None else table.cluster[self.indices].astype(np.intp)
        # Held-out samples were drawn after the gate and any selection, so neither biases them, unless that selection
        # was made on them.
        self.gate = None if samples == "heldout" or table.gate is None or table.gate >= 1 else table.gate
        self.preselected = None if samples == "heldout" and not table.heldout_spent else table.preselected

    def __len__(self) -> int:
        return len(self.indices)

    @lazy
    def heldout_delta(self) -> Floats | None:
        """Later samples' deltas, NaN where a row has none. None unless the figures rest on the original samples."""
        if self.samples != "original" or self.table.heldout is None or self.table.heldout_spent:
            return None
        later = self.table.heldout.delta[self.indices]
        return None if np.isnan(later).all() or (self.repetitions and are_copies(later, self.delta)) else later

    @lazy
    def heldout_can_judge(self) -> bool:
        """Whether the re-measured rows are all the rows or a fair sample, so that they can judge a detector."""
        if self.heldout_delta is None or sample_order_notices(self.table):
            return False
        enough = min(len(self) / 2, max(_FEWEST_TO_JUDGE, len(self) / 10))
        outcomes = [each for each in (self.delta, np.abs(self.delta), self.measured.student) if each is not None]
        remeasured = int(np.count_nonzero(~np.isnan(self.heldout_delta)))
        return remeasured >= enough and self.remeasured_regardless_of(*outcomes)

    def remeasured_regardless_of(self, *quantities: Floats, among: Mask | None = None) -> bool:
        """Whether nearly all rows, or those `among` them, were re-measured, or else none of these chose which."""
        again = self.remeasured[self.indices][slice(None) if among is None else among]
        chosen = not again.any() or depends_on(again, *quantities, level=_FAIR_SAMPLE_LEVEL)
        return float(again.mean()) >= _NEARLY_ALL or not chosen

    @lazy
    def later(self) -> "LabelledRows":
        """The re-measured rows, on their held-out samples."""
        return LabelledRows(self.table, "heldout")

    @lazy
    def nothing_to_find(self) -> bool:
        """Whether the file was tested for any effect and shows none, so that a score's gain can only be a leak."""
        if self.heldout_can_judge and self.heldout_delta is not None:
            again = ~np.isnan(self.heldout_delta)
            # With no effect a later delta has mean zero whatever the first was, and so has their product.
            product = mean_of((self.delta * self.heldout_delta)[again])
            if product is not None and product.value > _CLEARLY_ABOVE_ZERO * (product.se or np.inf):
                return False
        if self.gate_is_zero and self.ungated is not None:
            mean = mean_of(self.ungated.delta, self.clusters, variance_factor=self.ungated.variance_factor)
            return mean is not None and not (mean.above_zero or mean.below_zero)
        return self.noise_only is not None and self.noise_only.finds_nothing

    @lazy
    def remeasured(self) -> Mask:
        """Which rows of the whole table have later samples on both sides."""
        later = self.table.heldout
        return np.zeros(len(self.table), dtype=bool) if later is None else self.table.labelled & ~np.isnan(later.delta)

    @lazy
    def all_remeasured(self) -> bool:
        return bool((self.remeasured == self.table.labelled).all())

    @lazy
    def pooled_by_result(self) -> bool:
        """Whether these samples pool several rounds, in which the rows' own results may have earned some rows more."""
        if self.samples == "original":  # A staged file that does not mark its first round gives itself away by its k.
            return self.patterns is not None and follows_rounds(self.patterns.counts.student_k)
        return self.samples == "pooled" and (self.table.selection is not None or not self.all_remeasured)

    @lazy
    def units(self) -> int:
        """The number of independent units: clusters if any are chosen, else rows."""
        return count_units(len(self), self.clusters)

    @lazy
    def delta_ranking(self) -> Ranking:
        return rank(self.delta)

    @lazy
    def patterns(self) -> CountPatterns | None:
        return None if self.measured.counts is None else count_patterns(self.measured.counts)

    @property
    def outcome_group(self) -> Ints:
        """An integer label for each row. Rows with identical counts, or else identical deltas, share a label."""
        return self.delta_ranking.group if self.patterns is None else self.patterns.of_row

    @lazy
    def pattern_p_values(self) -> Floats | None:
        """Fisher's p-value for each of `patterns`."""
        return None if self.patterns is None else fisher_p(self.patterns.counts)

    @lazy
    def k_range(self) -> tuple[int, int] | None:
        """The fewest and the most samples that a side has."""
        if self.patterns is None:
            return None
        both = np.concatenate([self.patterns.counts.student_k, self.patterns.counts.teacher_k])
        return int(both.min()), int(both.max())

    @property
    def common_k(self) -> int | None:
        """The number of samples a side, if it is the same everywhere."""
        return self.k_range[0] if self.k_range and self.k_range[0] == self.k_range[1] else None

    @lazy
    def bins(self) -> Bins:
        return delta_bins(self.delta_ranking.levels, self.common_k)

    @property
    def why_no_counts(self) -> str | None:
        if self.measured.counts is not None:
            return None
        if self.repetitions:
            return _REPEATED
        return self.table.no_counts_reason or "It needs counts: add student_samples and teacher_samples, or give k."

    @property
    def why_not_binomial(self) -> str | None:
        """Why the counts are not independent binomial draws behind a known gate, as exact corrections assume."""
        return self._why_no_null or ("The two sides seem to share their samples." if self.runs_copied else None)

    @property
    def runs_copied(self) -> bool:
        """Whether the two sides agree far better than independent samples could."""
        return self._null is not None and self._null.too_alike

    @property
    def breaks_assumptions(self) -> bool:
        """Whether a check has found a fault that no correction can allow for."""
        return bool(self.repetitions) or self.floor_possible or self.runs_copied

    @lazy
    def floor_possible(self) -> bool:
        """Whether the rows with the lowest student rewards seem deleted. A gate of 1 says that none were."""
        counts = self.table.original.counts
        if counts is None or self.samples == "heldout" or self.table.gate == 1 or self.preselected or self.repetitions:
            return False
        return bottom_rows_missing(counts)

    @property
    def noise_only(self) -> NoiseOnly | None:
        """What sampling noise alone would give, where that can be known."""
        # Behind a gate of no correct samples only one split is possible, so "noise" would just repeat the data.
        return None if self.why_not_binomial or self.gate_is_zero else self._null

    @lazy
    def _null(self) -> NoiseOnly | None:
        return (
            None
            if self._why_no_null or self.patterns is None
            else noise_only(self.patterns, self.gate, self.bins.edges)
        )

    @property
    def _why_no_null(self) -> str | None:
        if self.preselected:
            return f"These rows were already selected ({self.preselected}). Open the full file."
        if self.pooled_by_result or (self.samples == "pooled" and self.gate is not None):
            return "Pooled samples mix those that chose the rows with later ones. Use original or held-out samples."
        if self.floor_possible:
            return _FLOOR
        if self._gate_is_unknown:
            return (
                "The skipped rows have higher student rewards, but follow no single gate. Set the gate that was used."
            )
        return _REPEATED if self.repetitions else self.why_no_counts

    @lazy
    def why_gate_stays(self) -> str | None:
        """Why the bias of a gate, or of an earlier selection, cannot be removed. None if it can or there is none."""
        gated = self.gate is not None or self._gate_is_unknown or self.floor_possible
        if not gated and not self.preselected and not self.pooled_by_result:
            return None
        if self.gate_is_zero and (self.why_no_model or not self._stopped.any()):
            return "Only rows with no correct student sample pass the gate. Re-measure both sides, or raise k."
        return self.why_not_binomial

    @lazy
    def gate_is_zero(self) -> bool:
        """Whether only rows with no correct student sample pass the gate, so that no sample can be left out."""
        if self.gate is None or self.patterns is None:
            return False
        return not largest_passing_count(self.patterns.counts.student_k, self.gate).any()

    @property
    def can_leave_out(self) -> bool:
        """Whether a figure can be corrected by gating and ranking on all samples but one."""
        return self.patterns is not None and not (self.why_not_binomial or self.why_gate_stays or self.gate_is_zero)

    @property
    def unbiased(self) -> bool:
        """Whether the deltas need no correction, there being neither a gate nor an earlier selection."""
        return self.gate is None and not self.why_gate_stays

    @lazy
    def as_measured(self) -> WeightedDeltas:
        return WeightedDeltas(self.delta, np.ones(len(self)))

    @lazy
    def ungated(self) -> WeightedDeltas | None:
        """The deltas free of the gate's bias. They are as measured without a gate, and None where the bias stays."""
        if self.why_gate_stays:
            return None
        if self.gate is None or self.measured.counts is None:
            return self.as_measured
        return self.without_student_luck if self.gate_is_zero else remove_gate_bias(self.measured.counts, self.gate)

    def ungated_within(self, part: Ints) -> WeightedDeltas | None:
        """The same for comparing parts of the file. `part` numbers each row of the table's, or is -1 if unknown.

        Behind a gate of zero the student's true rate is known only from the rows that were stopped. It differs between
        an easy part and a hard one, so each part needs its own stopped rows.
        """
        model, ungated = self.model if self.gate_is_zero else None, self.ungated
        if model is None or ungated is None or self.measured.teacher is None:
            return ungated
        known = part >= 0
        if known[self._stopped].mean() < _NEARLY_ALL * known[self.indices].mean():
            return None
        part = np.unique(part[self._modelled], return_inverse=True)[1]
        rows = np.zeros((part.max() + 1, len(model.patterns.frequency)))
        np.add.at(rows, (part, model.patterns.of_row), 1)
        rates = np.stack([each.student_rate for each in model.refitted(rows, None, _GATE_OF_ZERO_STEPS)])
        own = rates[part[np.cumsum(self._modelled)[self.indices] - 1], self.model_pattern]
        # The rows that this rate rests on crowd into the easiest parts, where a ranking's weights are largest.
        borrowed = 2 * (ungated.variance_factor - 1)
        return WeightedDeltas(self.measured.teacher - own, ungated.weight, 1 + borrowed)

    @lazy
    def recounted(self) -> tuple[Recounted, ...]:
        """The deltas with one student sample left out, on which every function of the student's count is judged."""
        return () if self.patterns is None else replace_a_student_sample(self.patterns, self.gate)

    @lazy
    def why_no_model(self) -> str | None:
        if self.preselected or self.k_range is None or self.runs_copied or self.floor_possible:
            return self.why_not_binomial
        if self.k_range[1] > LARGEST_K:
            return f"With more than {LARGEST_K:,} samples a side, the measured deltas need no shrinking."
        counts = self.measured.counts
        if counts is not None and np.mean(np.minimum(counts.student_k, counts.teacher_k) >= 2) < 0.5:
            return "With k = 1, noise cannot be told from effect. Draw at least 2 samples a side, better 8 or more."
        return None

    @property
    def assumed_k(self) -> str | None:
        """The number of samples a side, in figures, if claims rest on it and the file did not state it."""
        if not self.table.k_inferred or self.k_range is None or self.k_range[1] == 1:
            return None
        return " and ".join(f"{k:,}" for k in dict.fromkeys(self.k_range))

    @lazy
    def model(self) -> Model | None:
        """The empirical-Bayes model, fitted to these rows and to those that the gate stopped."""
        counts = self._all_rows.counts
        if self.why_no_model or counts is None:
            return None
        return fit_model(counts.take(self._modelled), None if self._stopped.any() else self.truncation)

    @property
    def truncation(self) -> Truncation | None:
        """The gate, as the model needs it for a set of rows that all passed."""
        original = self.table.original.counts
        return None if self.gate is None or original is None else Truncation(self.gate, int(original.student_k.max()))

    @lazy
    def model_pattern(self) -> Ints:
        """Each row's pattern in the model. These differ from `patterns`, as the model also holds stopped rows."""
        assert self.model is not None
        return self._pattern_in(self.model)

    def _pattern_in(self, model: Model) -> Ints:
        return model.patterns.of_row[np.cumsum(self._modelled)[self.indices] - 1]

    @lazy
    def staged(self) -> Measurement | None:
        """The rows on every sample that took part in selecting, where their own results decided how many each got.

        A posterior is valid on those samples, but a mean or a test is not. So only `selecting` is fitted to them.
        """
        return None if self._all_staged is None else self._all_staged.take(self.indices)

    @property
    def _all_staged(self) -> Measurement | None:
        if self.why_no_model or self.repetitions or self.samples == "heldout":
            return None
        return self._all_rows if self.pooled_by_result else self.table.selection

    @lazy
    def selecting(self) -> tuple[Model, Ints] | None:
        """The model behind the rows' posteriors, and each row's pattern in it. It is `model` unless they are staged."""
        if self._all_staged is None or (counts := self._all_staged.counts) is None:
            return None if self.model is None else (self.model, self.model_pattern)
        model = fit_model(counts.take(self._modelled), None if self._stopped.any() else self.truncation, staged=True)
        return model, self._pattern_in(model)

    @lazy
    def posterior_delta(self) -> Floats | None:
        return None if self.selecting is None else self.selecting[0].posterior.delta[self.selecting[1]]

    @lazy
    def without_student_luck(self) -> WeightedDeltas | None:
        """The teacher's reward minus the student's expected true rate, given its count.

        This conditions on the count, so it needs no correction for a gate.
        """
        if self.model is None or self.measured.teacher is None:
            return None
        delta = self.measured.teacher - self.model.student_rate[self.model_pattern]
        if not self.gate_is_zero:
            return WeightedDeltas(delta, self.as_measured.weight)
        # The student's rate here comes mostly from the rows with one correct sample, and each moves its sum by 1 / k.
        seen = self.model.patterns
        borrowed = seen.frequency @ ((seen.counts.student == 1) / seen.counts.student_k.astype(np.float64) ** 2)
        return WeightedDeltas(delta, self.as_measured.weight, 1 + borrowed / max(len(delta) * delta.var(), 1e-9))

    @lazy
    def _gate_is_unknown(self) -> bool:
        return self.samples != "heldout" and self.gate is None and skips_look_gated(self.table.original)

    @lazy
    def _stopped(self) -> Mask:
        """Which rows of the whole table the gate stopped."""
        student = self.table.original.student
        if student is not None and self._gate_is_unknown:
            return ~np.isnan(student) & ~self.table.labelled
        if self.gate is None or student is None:
            return np.zeros(len(self.table), dtype=bool)
        return ~np.isnan(student) & ~passes(student, self.gate)

    @lazy
    def _modelled(self) -> Mask:
        return ~np.isnan(self._all_rows.delta) | self._stopped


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
    earlier = (table.selection or table.original).counts
    if later.counts is None or earlier is None:
        raise RarscopeError(f"Pooling needs sample counts in both rounds, which {table.name} lacks. Choose one round.")
    return Measurement.from_counts(earlier + later.counts).without_teacher(~table.labelled)
