"""Step 1: from a path or an upload to a sheet of cells, with no meaning given to any column yet."""
