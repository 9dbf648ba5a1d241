"""Pages, figures, the report and the command line. Nothing here computes a statistic."""

import os

# The statistics are many short dot products, between which OpenBLAS's own threads spin and take the cores that the
# detectors are spread over. This takes effect only before NumPy is first imported, as it is in the `rarscope` command.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# glibc hands freed memory back to the system, to be faulted in again by the next temporary array, until it has seen a
# larger block freed (see M_MMAP_THRESHOLD in mallopt(3)). This is the largest that counts, and it is never touched.
bytes(2**25 - 2**16)
