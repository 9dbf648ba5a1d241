"""`rarscope annotate` and `rarscope remeasure`."""

import click


@click.command()
def annotate() -> None:
    """Measure delta_RaR for each question with a model behind an OpenAI-compatible server."""


@click.command()
def remeasure() -> None:
    """Add fresh samples to annotated questions."""
