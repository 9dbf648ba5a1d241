"""Files and frames in, one validated table out."""

from rarscope.core.reading.assemble import Conditions, read_conditions, read_frame, read_table
from rarscope.core.reading.checks import Check, check_table
from rarscope.core.reading.columns.clusters import SHARED_STEM, cluster_choices, with_cluster
from rarscope.core.reading.files.sources import Source, Upload
from rarscope.core.reading.names import ROLES
from rarscope.core.reading.options import Options
from rarscope.core.reading.unclear import Unclear

__all__ = [
    "ROLES",
    "SHARED_STEM",
    "Check",
    "Conditions",
    "Options",
    "Source",
    "Unclear",
    "Upload",
    "check_table",
    "cluster_choices",
    "read_conditions",
    "read_frame",
    "read_table",
    "with_cluster",
]
