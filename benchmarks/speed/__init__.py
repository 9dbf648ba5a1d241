"""Speed and memory, each beside its baseline in one run. See docs/speed.md."""
