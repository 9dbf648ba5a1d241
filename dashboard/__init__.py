"""Pages, figures, the report and the command line. Nothing here computes a statistic.

The settings below are for rarscope's own processes. The first two take effect only before NumPy and Arrow are first
imported, as they are in the `rarscope` command.
"""

import os

# The statistics are many short dot products, between which OpenBLAS's own threads spin and take the cores that the
# detectors are spread over.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Arrow's own allocator keeps what reading a file has freed, where NumPy cannot reuse it.
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")

# glibc hands freed memory back to the system, to be faulted in again by the next temporary array, until it has seen a
# larger block freed (see M_MMAP_THRESHOLD in mallopt(3)). This is the largest that counts, and it is never touched.
bytes(2**25 - 2**16)
