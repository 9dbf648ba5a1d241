"""Three or more conditions compared: the entry point for notebooks."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from rarscope.core.data.errors import Notice
from rarscope.core.data.table import Table
from rarscope.core.reading import Runs, Source, Spec, pair_table, question_filters, read_runs, with_cluster
from rarscope.core.reading.conditions import condition_table
from rarscope.core.reading.spec import check_name
from rarscope.core.results.conditions import ConditionResults, narrowed
from rarscope.core.results.slices import filter_table
from rarscope.core.text.conditions import all_cautions, comparison_summary


def compare(
    source: Source,
    *,
    conditions: Sequence[str] | None = None,
    columns: Mapping[str, str | None] | None = None,
    where: Mapping[str, str | Sequence[str]] | None = None,
    k: int | Literal["none"] | None = None,
    scale: tuple[float, float] | None = None,
    cluster: str | None = None,
    remeasured: Source | None = None,
    metric: str | None = None,
    encoding: str | None = None,
) -> "Comparison":
    """Compare the prompts or models of a source that has a condition column, a column each or a run each.

    Args:
        source: As for `read_table`, which describes the other arguments too.
        conditions: Those to compare: values of the condition column, columns or runs. By default, all that are found.
        remeasured: Fresh samples of every condition, under the same names.

    Raises:
        RarscopeError: If the source cannot be read, or has fewer than three conditions.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"bare": [[0, 0], [1, 0]], "hint": [[1, 1], [0, 0]], "steps": [[1, 0], [1, 1]]})
    >>> found = compare(frame)
    >>> found.best, found.best_per_question.hindsight.value
    ('steps', 1.0)
    """
    settings = {"columns": columns, "where": where, "k": k, "scale": scale, "metric": metric, "encoding": encoding}
    spec = Spec.of(conditions=conditions, **settings, needs="conditions")
    return Comparison(read_runs(source, spec, remeasured=remeasured), spec, check_name("cluster", cluster))


class Comparison(ConditionResults):
    """The conditions of one source, compared. Make one with `compare`. Accuracies are fractions: 0.1 is ten points."""

    def __init__(self, runs: Runs, given: Spec, cluster: str | None) -> None:
        self._runs, self._slices, self._cluster = runs, question_filters(runs, given), cluster
        super().__init__(narrowed(condition_table(runs), self._cluster, self._slices))

    @property
    def usual_pair(self) -> tuple[str, str]:
        """The student and teacher to start from: the first two conditions, unless one is named like a baseline."""
        return self._runs.usual_pair

    def table(self, student: str, teacher: str) -> Table:
        """Return any two conditions as a table for `analyze`, with the others' accuracies among its detectors."""
        return filter_table(with_cluster(pair_table(self._runs, student, teacher), self._cluster), self._slices)

    def warnings(self) -> list[Notice]:
        """Return every caution that applies. Each has a stable `code` and a `message`."""
        return all_cautions(self)

    def to_dict(self, baseline: str | None = None) -> dict[str, Any]:
        """Return what `rarscope compare --json` prints. The baseline is for the correlations."""
        return comparison_summary(self, baseline or self.usual_pair[0])
