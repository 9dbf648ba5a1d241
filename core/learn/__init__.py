"""Learn a detector from a table, save it, and apply it to new questions. Only fitting imports scikit-learn."""
