"""Folds, splits, bands and refits all draw from this one seed, so the same file always gives the same figures."""

SEED = 0
