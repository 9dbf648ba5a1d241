"""The seeded accuracy study behind docs/accuracy.md: `python -m benchmarks.study`."""
