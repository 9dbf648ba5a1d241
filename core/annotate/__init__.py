"""Produce and re-measure annotations with a model server."""
