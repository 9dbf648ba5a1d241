"""Statistics, reading and simulation. Nothing here draws."""
