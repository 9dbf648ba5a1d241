"""The immutable table, sample counts, the gate and the errors. Every other layer builds on these."""
