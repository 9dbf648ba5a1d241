"""What the user has opened and chosen, and the path from there to an analysis. Nothing here draws."""
