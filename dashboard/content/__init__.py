"""Each section's sentence, figures, charts and tables, composed once for page, report and terminal."""
