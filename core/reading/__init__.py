"""Files and frames in, one validated table out."""

from rarscope.core.reading.assemble import read_frame, read_table
from rarscope.core.reading.checks import Check, check_table
from rarscope.core.reading.columns.clusters import SHARED_STEM, cluster_choices, with_cluster
from rarscope.core.reading.files.sources import Source, Upload
from rarscope.core.reading.names import ROLES
from rarscope.core.reading.unclear import MetricNeeded, RolesNeeded, SecondRunNeeded

__all__ = [
    "ROLES",
    "SHARED_STEM",
    "Check",
    "MetricNeeded",
    "RolesNeeded",
    "SecondRunNeeded",
    "Source",
    "Upload",
    "check_table",
    "cluster_choices",
    "read_frame",
    "read_table",
    "with_cluster",
]
