"""Step 2: which column plays which role, on what scale it grades, and the question to ask where that is unclear."""
