"""The metrics applied to one table, with a module for each question that a user asks of it."""
