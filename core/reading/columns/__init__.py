"""From a sheet's columns to what they mean: roles, outcomes, skips, clusters and scores."""
