"""Files and frames in, one validated table out.

Every source takes the same four steps, each a function of the one before. `read.py` strings them together.

1. `load` turns bytes into a `Sheet` of cells. `sources` finds the files, `spreadsheets`, `records` and `columnar` parse
   them, and `harnesses` has an adapter for each evaluation tool.
2. `propose` completes the user's `Spec`. Every guess is made there, from the words in `names`: `roles` has the columns,
   grades and scale, `rows` the conditions of a long file, and `matching` what two runs are paired on.
3. `apply` checks the `invariants`, and has `gather` bring each question's rows together. It guesses nothing, and gives
   `Runs`. The rule for k is in `runs`.
4. `pairs` gives the `Table` of any two conditions, with its `detectors`, its gate and clusters (`design`), and any
   second files (`joins`, `fresh`). `carried` decides which of two runs' columns are shared and which are named after
   their side. `conditions` gives three or more side by side.

A step that cannot go on raises a `Doubt` with possible answers. `offers` tries those, and the user gets `Unclear` with
the readings that work.
"""

from rarscope.core.reading.checks import Check, check_table, numbers_in
from rarscope.core.reading.design import NO_CLUSTER, SHARED_STEM, cluster_choices, with_cluster
from rarscope.core.reading.names import ROLES
from rarscope.core.reading.offers import Offer, Unclear
from rarscope.core.reading.pairs import pair_table
from rarscope.core.reading.read import question_filters, read_frame, read_runs, read_table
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
    "pair_table",
    "question_filters",
    "read_frame",
    "read_runs",
    "read_table",
    "with_cluster",
]
