"""Logs of evaluation harnesses, with a module for each tool."""
