"""Results as sentences and as JSON, worded once for the pages, the report and the terminal."""
