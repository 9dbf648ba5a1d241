import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from threading import Event

import pytest

from rarscope.core import analyze, read_table
from rarscope.core.data.cache import lazy, memoized
from rarscope.core.reading import cluster_choices
from rarscope.core.results import deltas, questions, retest, slices
from tests.core.builders import simulated

PATIENCE = 20  # Seconds, which only a failing test waits out.


@dataclass(frozen=True, eq=False)
class Owner:
    """Its slow results announce that they have started, and then wait to be released."""

    calls: list = field(default_factory=list)
    started: Event = field(default_factory=Event)
    released: Event = field(default_factory=Event)

    def work(self, key, *, slow):
        self.calls.append(key)
        if slow:
            self.started.set()
            assert self.released.wait(PATIENCE)
        return [key]

    @lazy
    def slow_property(self):
        return self.work("property", slow=True)

    @memoized(keep=2)
    def result(self, key, *, slow=False):
        return self.work(key, slow=slow)

    @memoized(keep=None)
    def kept(self, key):
        return self.work(key, slow=False)


slow_reads = pytest.mark.parametrize(
    "read", [lambda owner: owner.slow_property, lambda owner: owner.result("a", slow=True)], ids=["lazy", "memoized"]
)


@slow_reads
def test_two_threads_compute_a_result_once(read):
    owner = Owner()
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(read, owner)
        assert owner.started.wait(PATIENCE)
        second = pool.submit(read, owner)
        wait([second], timeout=0.05)  # This gives it the chance to start computing, were nothing to stop it.
        owner.released.set()
    assert first.result() is second.result()
    assert len(owner.calls) == 1


@slow_reads
def test_a_slow_result_holds_up_no_other(read):
    busy, other = Owner(), Owner()
    other.released.set()
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(read, busy)
        assert busy.started.wait(PATIENCE)
        theirs = read(other)
        assert busy.result("b") == ["b"]
        assert not slow.done()
        busy.released.set()
    assert slow.result() == theirs
    assert slow.result() is not theirs


def test_the_least_recently_used_result_is_dropped():
    owner = Owner()
    assert [owner.result(key) for key in "abacab"] == [[key] for key in "abacab"]
    assert owner.calls == list("abcb")


def test_without_a_limit_nothing_is_dropped():
    owner = Owner()
    for key in [*range(50), *range(50)]:
        owner.kept(key)
    assert owner.calls == list(range(50))


@pytest.mark.parametrize("keep", [lazy, lambda function: property(memoized()(function))], ids=["lazy", "memoized"])
def test_an_exception_is_not_kept_but_none_is(keep):
    divisors = [1, 1, 0]

    class Flaky:
        @keep
        def result(self):
            divmod(1, divisors.pop())

    flaky = Flaky()
    with pytest.raises(ZeroDivisionError):
        _ = flaky.result
    assert (flaky.result, flaky.result, divisors) == (None, None, [1])


def use_fully(analysis):
    """Fill every cache, and return some of the figures."""
    table, labelled, found = analysis.table, analysis._labelled, []
    for by in ("delta", "probe_strong", "headroom"):
        selection = analysis.first_selection(by)
        found += [analysis.to_dict(selection), analysis.plan(selection, margin=0.1)]
        analysis.curse_curve(by)
        analysis.to_frame(selection)
        for evaluation in map(selection._rule.evaluation, (False, True)):
            found += [evaluation.curve(analysis.cost).payoff.tolist(), evaluation.band(analysis.cost).margin.tolist()]
    for result in analysis.leaderboard.results:
        found += [result.auc_curve.auc.tolist(), questions.worst_misses(result).tolist()]
    for view in (deltas.ceiling_of, deltas.rewards_histogram, deltas.true_deltas_of, retest.retest_histogram):
        view(labelled)
    found += [view(table) for view in (slices.slice_columns, questions.skip_reasons, cluster_choices)]
    questions.extremes(labelled, harmed=True)
    return [*found, analysis.compare_rules(20), slices.slice_means(labelled, "depth")]


def small_analysis():
    frame = simulated(rows=300, k=8)
    frame.loc[::7, "difficulty"] = None
    return analyze(read_table(frame, cluster="theory_id"), cost=0.01)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_used_analysis_and_its_table_can_be_copied_and_pickled(clone):
    analysis = small_analysis()
    expected = use_fully(analysis)
    assert use_fully(clone(analysis)) == expected
    table = clone(analysis.table)
    assert table.frame.equals(analysis.table.frame)
    assert analyze(table, cost=0.01).to_dict() == analysis.to_dict()


def test_a_used_analysis_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        analysis = small_analysis()
        use_fully(analysis)
        parts = {
            "analysis": weakref.ref(analysis),
            "store": weakref.ref(analysis._store),
            "labelled rows": weakref.ref(analysis._labelled),
            "model": weakref.ref(analysis._labelled.model),
            "corrected deltas": weakref.ref(analysis._rule("headroom").corrected.deltas),
            "table": weakref.ref(analysis.table),
        }
        assert all(part() is not None for part in parts.values())
        del analysis
        assert [name for name, part in parts.items() if part() is not None] == []
    finally:
        gc.enable()
