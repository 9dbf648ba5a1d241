"""Deal the questions into folds, so that no model is scored on a question like one that it was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.phrases import count
from rarscope.core.metrics.seed import SEED

FOLDS = 5
FEWEST_GROUPS = 8  # Any fewer are not taken for clusters when a file is read.


@dataclass(frozen=True, eq=False)
class Folds:
    """Each row's fold.

    Attributes:
        of_row: Each row's fold, from 0 to 4.
        order: A random place from 0 up to 1 for each row's group. The rows below x are a share x of every fold.
        together: The columns whose equal values share a fold.
        apart: Those whose equal values link so many rows that they could not.
    """

    of_row: Ints
    order: Floats
    together: tuple[str, ...]
    apart: tuple[str, ...]


def deal_folds(labelled: Mask, links: Mapping[str, Ints], *, cluster: str | None, ids: pd.Series | None) -> Folds:
    """Deal groups of linked rows into folds of about equal size. Outcomes play no part.

    Args:
        labelled: The rows that can be trained on.
        links: By column, an integer label for each row. Rows that share a label are linked. Columns are taken in turn,
            and one is passed over if it would chain more rows together than a fold holds.
        cluster: The first of `links`, if it is the cluster. It is never passed over.
        ids: Something that names each row. With it, the folds do not depend on the order of the rows.
    """
    group: Ints = np.arange(len(labelled))
    together, apart = [], []
    for name, label in links.items():
        joined = _joined(group, label)
        before, after = (np.bincount(each, labelled) for each in (group, joined))
        fits = after.max() <= max(labelled.sum() / FOLDS, before.max()) and np.count_nonzero(after) >= FEWEST_GROUPS
        if fits or name == cluster:
            group = joined
            together.append(name)
        else:
            apart.append(name)
    size = np.bincount(group, labelled)
    if (groups := int(np.count_nonzero(size))) < FEWEST_GROUPS:
        raise RarscopeError(
            f"The labelled rows fall in {count(groups, 'cluster')}, and learning needs {FEWEST_GROUPS} or more. "
            "Cluster by a finer column, or by none."
        )
    shuffled = _shuffled(group, ids)
    fold, order = np.empty(len(size), dtype=np.int8), np.zeros(len(size))
    # The largest groups are dealt first, there and back, which keeps the folds level.
    there_and_back = np.r_[:FOLDS, FOLDS - 1 : -1 : -1]
    fold[np.lexsort((shuffled, -size))] = np.resize(there_and_back, len(size))
    for each in range(FOLDS):
        members = np.flatnonzero((fold == each) & (size > 0))
        order[members[np.argsort(shuffled[members])]] = np.arange(len(members)) / len(members)
    return Folds(fold[group], order[group], tuple(together), tuple(apart))


def _joined(group: Ints, label: Ints) -> Ints:
    """Merge the groups that share a label."""
    from scipy.sparse import coo_array, csgraph  # It is slow to import, and most commands learn nothing.

    groups = int(group.max()) + 1
    nodes = groups + int(label.max()) + 1
    edges = coo_array((np.ones(len(group)), (group, groups + label)), shape=(nodes, nodes))
    return pd.factorize(csgraph.connected_components(edges, directed=False)[1][group])[0]


def _shuffled(group: Ints, ids: pd.Series | None) -> Ints:
    """Give each group a random place: by the hashes of its rows' ids, and among equal hashes by chance."""
    groups = int(group.max()) + 1
    key = np.zeros(groups, dtype=np.uint64)
    if ids is not None:
        np.add.at(key, group, pd.util.hash_pandas_object(ids, index=False).to_numpy())
    return np.argsort(np.lexsort((np.random.default_rng(SEED).random(groups), key)))
