"""Pages, figures, the report and the command line. Nothing here computes a statistic."""
