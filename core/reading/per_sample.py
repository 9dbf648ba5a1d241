"""Built-in detectors from the student's per-sample columns: answer entropy, agreement, and the mean of a number.

Each is also computed with every sample left out in turn, so that it can be judged on a sample that it has not seen.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import special

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.detector import Detector, LeftOutScores
from rarscope.core.data.measurement import SampleLists
from rarscope.core.reading import cells, names
from rarscope.core.reading.lists import BrokenList, lengths_of, parse_lists

LONGEST_ANSWER = 100  # A column whose usual text is longer holds whole completions, not final answers.

_COUNT_WORDS = {"token", "tokens", "length", "lengths", "logprob", "logprobs"}
_MOST_VALUES = 50_000_000  # Past this many samples in a column, the left-out scores would take gigabytes.
_DECIMALS = 12  # Equal multisets of answers must tie exactly, in whatever order they were summed.


@dataclass(frozen=True, eq=False)
class _Score:
    """A score on all of each row's samples, and with each one left out (samples by rows)."""

    whole: Floats
    left_out: Floats


def stem_of(name: str) -> str:
    """Return what a per-sample column holds, which is its name without the side: `tokens` for `student_tokens`."""
    return "_".join(word for word in cells.words(name) if word != "student")


def per_sample_detectors(
    name: str, column: pd.Series, k: Ints | None, grades: SampleLists | None
) -> dict[str, Detector]:
    """Return the detectors that one column of lists gives, by their names.

    Only the first `k` entries of a list count, as later ones are held out. Without the grades in the same order,
    no sample can be left out, and the score is judged like any other that comes from the student's samples.
    """
    lists = _as_lists(column)
    lengths = lengths_of(lists)
    # A list of another length, such as one entry for each token, does not describe the samples.
    fitting = lengths > 0 if k is None else (lengths >= k) & (k > 0)
    if grades is not None:
        fitting &= lengths <= np.diff(grades.offsets)
    if 2 * fitting.sum() <= np.count_nonzero(lengths):
        return {}
    used = np.where(fitting, lengths if k is None else k, 0)
    return {
        title: Detector(
            score.whole,
            built_in=True,
            origin="student",
            _left_out=None if grades is None else _with_grades(score, grades, used),
            column=name,
        )
        for title, score in _scores(name, lists, used).items()
    }


def usual_length(column: pd.Series) -> int | None:
    """Return the commonest length of the column's lists that are not empty, or None if it has none."""
    lengths = lengths_of(_as_lists(column))
    return int(np.bincount(lengths[lengths > 0]).argmax()) if lengths.any() else None


def _as_lists(column: pd.Series) -> pa.Array:
    """The column as Arrow lists of numbers or of text. If it holds anything else, every list is missing."""
    with suppress(BrokenList):
        if not pa.types.is_nested((lists := parse_lists(column)).type.value_type):
            return lists
    return pa.nulls(len(column), pa.large_list(pa.float64()))


def _scores(name: str, lists: pa.Array, used: Ints) -> dict[str, _Score]:
    """Compute the column's scores from the first `used` entries of each list."""
    if not 0 < int(used.max(initial=0)) * len(used) <= _MOST_VALUES:
        return {}
    items, words = lists.flatten(), cells.words(name)
    present = np.arange(used.max())[:, None] < used
    starts = np.cumsum(lengths_of(lists), dtype=np.int64) - lengths_of(lists)
    place = np.where(present, starts + np.arange(used.max())[:, None], 0)
    is_text = items.type in (pa.string(), pa.large_string())
    stem = stem_of(name)
    if not is_text and (_COUNT_WORDS & set(words) or not names.ANSWER & set(words)):
        values = items.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)[place]
        return {f"mean_{stem.removeprefix('mean_')}": _mean(values, present & np.isfinite(values))}
    answers = pc.utf8_trim_whitespace(items.cast(pa.large_string())).fill_null("")
    if pc.approximate_median(pc.utf8_length(answers)).as_py() > LONGEST_ANSWER:
        return {}
    entropy, agreement = _spread_of_answers(pc.dictionary_encode(answers).indices.to_numpy()[place], present)
    if names.ANSWER & set(words):
        return {"answer_entropy": entropy, "agreement": agreement}
    return {f"{stem}_entropy": entropy, f"{stem}_agreement": agreement}


def _mean(values: Floats, known: Mask) -> _Score:
    values = np.where(known, values, 0.0)
    total, count = values.sum(axis=0), known.sum(axis=0)
    return _Score(_per(total, count), _per(total - values, count - known))


def _spread_of_answers(answer: Ints, present: Mask) -> tuple[_Score, _Score]:
    """Return the entropy of the answers in bits, and the share that gives the commonest one.

    Samples with no answer count as one more answer. If m samples give an answer, the entropy of k samples is
    (k log k - sum of m log m) / k, so leaving one out changes only its own answer's term.
    """
    k, row = present.sum(axis=0), np.broadcast_to(np.arange(answer.shape[1]), answer.shape)
    label = pd.factorize(row[present] * (np.int64(answer.max()) + 1) + answer[present])[0]
    alike = np.zeros(answer.shape)
    alike[present] = np.bincount(label)[label]

    def m_log_m(m: NDArray[Any]) -> Floats:
        return special.xlogy(np.maximum(m, 0), np.maximum(m, 0)) / np.log(2)

    terms = np.log2(np.maximum(alike, 1)).sum(axis=0)
    whole, left_out = m_log_m(k) - terms, m_log_m(k - 1) - (terms - m_log_m(alike) + m_log_m(alike - 1))
    entropy = _Score(_per(whole, k).round(_DECIMALS) + 0.0, _per(left_out, k - 1).round(_DECIMALS) + 0.0)
    most = alike.max(axis=0)
    only_leader = (alike == most) & ((alike == most).sum(axis=0) == most)
    return entropy, _Score(_per(most, k), _per(most - only_leader, k - 1))


def _per(total: NDArray[Any], count: NDArray[Any]) -> Floats:
    return np.divide(total, count, out=np.full(np.broadcast(total, count).shape, np.nan), where=count > 0)


def _with_grades(score: _Score, grades: SampleLists, used: Ints) -> LeftOutScores:
    position = np.arange(len(score.left_out))[:, None]
    present = position < used
    correct = grades.grades[np.where(present, grades.offsets[:-1] + position, 0)]
    return LeftOutScores(score.left_out, correct, (present & ~np.isnan(score.left_out)) / np.maximum(used, 1))
