"""Files and frames in, one validated table out.

`assemble.py` takes every source through the same four steps, a package each:

1. `files` turns bytes into a `Sheet` of cells, with `harnesses` for the logs of evaluation tools.
2. `columns` gives the sheet's columns their roles.
3. `conditions` finds the student, the teacher and any others, and pairs two of them with a row a question.
4. `tables` makes that sheet a `Table`.

Where a file does not say how it is to be read, a step raises `Unclear` with a best reading, and the caller's answer
comes back as `Options`. The other modules here are what the steps share.
"""

from rarscope.core.reading.assemble import Conditions, read_conditions, read_frame, read_table
from rarscope.core.reading.names import ROLES
from rarscope.core.reading.options import Options, Progress, Source, Upload
from rarscope.core.reading.tables.checks import Check, check_table, numbers_in
from rarscope.core.reading.tables.clusters import NO_CLUSTER, SHARED_STEM, cluster_choices, with_cluster
from rarscope.core.reading.unclear import Unclear

__all__ = [
    "NO_CLUSTER",
    "ROLES",
    "SHARED_STEM",
    "Check",
    "Conditions",
    "Options",
    "Progress",
    "Source",
    "Unclear",
    "Upload",
    "check_table",
    "cluster_choices",
    "numbers_in",
    "read_conditions",
    "read_frame",
    "read_table",
    "with_cluster",
]
