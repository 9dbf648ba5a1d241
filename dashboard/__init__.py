"""Pages, figures, the report and the command line. Nothing here computes a statistic."""

import os

# The statistics are many short dot products, between which OpenBLAS's own threads spin and take the cores that the
# detectors are spread over. This takes effect only before NumPy is first imported, as it is in the `rarscope` command.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
