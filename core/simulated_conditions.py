"""Seeded files with three or more conditions, whose true accuracies are known."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading.limits import MAX_CONDITIONS

_SHARED_BY_PROMPTS = 0.5  # This share of the variance of a question's own effect is common to all the prompts.
_STRENGTHS = (0.5, 2.0)  # The world's effect is multiplied by this much, for the first prompt and the last.


def check_conditions(conditions: int, remeasure: str, samples_each: int, most_samples: int) -> None:
    if not 2 <= conditions <= MAX_CONDITIONS:
        raise RarscopeError(f"conditions is {conditions}; it must lie from 2 to {MAX_CONDITIONS}.")
    if conditions > 2 and remeasure == "winners":
        raise RarscopeError("Winners belong to a pair. With three or more conditions, remeasure all or none.")
    if conditions * samples_each > 2 * most_samples:
        raise RarscopeError(f"{conditions} conditions pass the limit of {2 * most_samples:,} samples; lower rows or k.")


def draw_rates(
    rng: np.random.Generator, ease: Floats, world: Callable[[Floats, Floats], Floats], conditions: int
) -> Floats:
    """Return true rates, conditions by questions: the bare question's, and then those of ever stronger prompts.

    `ease` is the bare question's log-odds, and `world` gives a prompt's. With no effect, all conditions are identical.
    """
    shared, *own = rng.standard_normal((conditions, len(ease)))
    draws = np.sqrt(_SHARED_BY_PROMPTS) * shared + np.sqrt(1 - _SHARED_BY_PROMPTS) * np.array(own)
    effects = np.linspace(*_STRENGTHS, conditions - 1)[:, None] * (world(ease, draws) - ease)
    return np.asarray(expit(np.vstack([ease, ease + effects])))


def conditions_frame(rng: np.random.Generator, rates: Floats, theory: Ints, k: int, *, remeasure: bool) -> pd.DataFrame:
    """Return a row for each condition and question, with k graded samples and, if asked, k held-out ones."""
    conditions, questions = rates.shape
    samples = 2 * k if remeasure else k
    grades = rng.random((rates.size, samples), dtype=np.float32) < rates.reshape(-1, 1).astype(np.float32)
    digits = pa.array(["0", "1"]).take(grades.ravel().view(np.uint8))
    lists = pc.binary_join(pa.LargeListArray.from_arrays(samples * np.arange(rates.size + 1), digits), ",")
    return pd.DataFrame(
        {
            "id": "sim-" + pd.Series(np.tile(np.arange(questions), conditions)).astype("str"),
            "simulated": True,
            "theory_id": "theory-" + pd.Series(np.tile(theory, conditions)).astype("str"),
            "condition": np.repeat(["bare", *(f"prompt_{number}" for number in range(1, conditions))], questions),
            "k_original": k,
            "correct": "[" + lists.to_pandas() + "]",
        }
    )
