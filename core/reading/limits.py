"""Sizes past which a file is refused. Each is far above real use."""

MAX_BYTES = 8 * 2**30  # On disk, and again once unpacked.
MAX_ROWS = 50_000_000
MAX_COLUMNS = 2_000
MAX_CONDITIONS = 100
MAX_SAMPLES = 20_000  # For a question and side.
MAX_DEPTH = 32  # Levels of objects and lists inside a cell.
