"""A package, so that all its tests can share one browser."""
