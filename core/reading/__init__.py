"""Files and frames in, one validated table out.

Every source takes the same four steps, each a function of the one before. `read.py` strings them together.

1. `load` turns bytes into a `Sheet` of cells, with an adapter in `harnesses` for each evaluation tool.
2. `propose` completes the user's `Spec`. Every guess is made there, with `roles`, from the words in `names`.
3. `apply` checks the invariants and gathers the conditions into `Runs`. It guesses nothing.
4. `Runs.pair` gives the `Table` of any two conditions. The rule for k is in `counts`, and second files are in `joins`.

A step that cannot go on raises a `Doubt` with possible answers. Those are tried, and the user gets `Unclear` with the
readings that work.
"""

from rarscope.core.reading.checks import Check, check_table, numbers_in
from rarscope.core.reading.clusters import NO_CLUSTER, SHARED_STEM, cluster_choices, with_cluster
from rarscope.core.reading.names import ROLES
from rarscope.core.reading.read import Offer, Unclear, question_filters, read_frame, read_runs, read_table
from rarscope.core.reading.runs import Runs
from rarscope.core.reading.spec import Progress, Source, Spec, Upload

__all__ = [
    "NO_CLUSTER",
    "ROLES",
    "SHARED_STEM",
    "Check",
    "Offer",
    "Progress",
    "Runs",
    "Source",
    "Spec",
    "Unclear",
    "Upload",
    "check_table",
    "cluster_choices",
    "numbers_in",
    "question_filters",
    "read_frame",
    "read_runs",
    "read_table",
    "with_cluster",
]
