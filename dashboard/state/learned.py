"""The detectors last learned from each open table, kept so that a change of filter does not train again."""

from weakref import WeakKeyDictionary

from rarscope.core.data.table import Table
from rarscope.core.learn.inputs import choose_inputs, usual_inputs
from rarscope.core.learn.learned import Learned, learn
from rarscope.core.reading import Progress
from rarscope.dashboard.state.choices import Choices

_MOST_KEPT = 3  # Browser tabs may share a table.
_kept: WeakKeyDictionary[Table, tuple[tuple[object, Learned], ...]] = WeakKeyDictionary()


def learned_for(as_read: Table, declared: Table, choices: Choices, progress: Progress | None = None) -> Learned:
    """Learn from `declared`, which is the table `as_read` with the cluster and origins of `choices`."""
    offers = choose_inputs(declared, choices.use or usual_inputs(declared, choices.detector))
    key = choices.cluster, offers
    learned = dict(_kept.get(as_read, ())).get(key)
    if learned is None:
        learned = learn(declared, offers, progress)
        _kept[as_read] = (*_kept.get(as_read, ()), (key, learned))[-_MOST_KEPT:]
    return learned
