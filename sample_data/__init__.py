"""Example files."""
