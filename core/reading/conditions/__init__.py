"""Step 3: where a sheet keeps its conditions, with each one's rows gathered by question, and any two paired."""
