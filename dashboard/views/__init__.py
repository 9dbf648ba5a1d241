"""One script for each page.

A page keeps its results in functions, not in globals. A script's globals form a reference cycle with its functions,
which would keep a closed file in memory until the next full garbage collection.
"""
