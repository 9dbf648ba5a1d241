"""`rarscope dashboard`: start Streamlit on the app."""

from pathlib import Path

import click

from rarscope.dashboard.commands.options import load, selection_of, with_choices
from rarscope.dashboard.state import pipeline, startup
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs


@click.command()
@click.argument("file", nargs=-1)
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Default: 8501, or the next free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@with_choices
def dashboard(inputs: Inputs | None, choices: Choices, port: int | None, no_browser: bool) -> None:
    """Open the dashboard on FILE, or on a simulated sample."""
    inputs = inputs or startup.SAMPLE
    # Read here, so that bad input is a message in the terminal and every browser tab shares one copy.
    table = load(inputs, choices)
    analysis = pipeline.analysis_for(pipeline.results_for(table, choices), choices)
    (selection_of if choices.amount else pipeline.selection_for)(analysis, choices)
    startup.given = startup.Start(inputs, choices, table)

    from rarscope.dashboard.widgets import internals  # Streamlit is slow to import, and no other command needs it.

    app = Path(__file__).parents[1] / "app.py"
    flags = (["--server.headless=true"] if no_browser else []) + ([f"--server.port={port}"] if port else [])
    internals.run(str(app), flags)
