"""Start the `rarscope` command. It tunes its own process first, which importing the package must never do."""

import atexit
import gc
import os


def main() -> None:
    # The statistics are many short dot products, between which OpenBLAS's own threads spin and take the cores that the
    # detectors are spread over. This setting and the next are read when NumPy and Arrow are first imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what reading a file has freed, where NumPy cannot reuse it.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # glibc hands freed memory back to the system, to be faulted in again by the next temporary array, until it has seen
    # a larger block freed (see M_MMAP_THRESHOLD in mallopt(3)). This is the largest that counts, and is never touched.
    bytes(2**25 - 2**16)
    # On the way out Python would search every imported library for garbage, which takes a quarter of a second.
    atexit.register(gc.freeze)

    from rarscope.dashboard import cli

    cli.main()
