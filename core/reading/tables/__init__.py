"""Step 4: from a sheet with a row a question to the `Table`: outcomes, skips, detectors, clusters and second files."""
