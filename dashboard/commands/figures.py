"""`rarscope figures`: every chart and table of a file, ready for a paper."""

import click

from rarscope.core.data.phrases import count
from rarscope.dashboard.commands.options import analysis_of, printable, selection_of, with_choices
from rarscope.dashboard.content.latex import COLUMN_WIDTH
from rarscope.dashboard.content.transfer import transfer_chosen
from rarscope.dashboard.paper import Paper, contents, folder, images
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs


@click.command()
@click.argument("file", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write into. It is made if need be.")
@click.option(
    "--format",
    type=click.Choice(images.FORMATS, case_sensitive=False),
    default="pdf",
    show_default=True,
    help="The kind of image file.",
)
@click.option("--width", default=COLUMN_WIDTH, show_default=True, metavar="INCHES", help="The width of each figure.")
@click.option("--slice", "slices", multiple=True, metavar="COLUMN", help="Add the mean delta by slice. Repeatable.")
@with_choices
def figures(inputs: Inputs, choices: Choices, output: str, format: str, width: float, slices: tuple[str, ...]) -> None:
    """Write every chart and table of FILE for a paper, with its data and caption."""
    # Reading may take a minute, so whatever can be refused without it is refused first.
    folder.check_folder(output)
    contents.check_width(width)
    images.check_can_draw(format)
    analysis = analysis_of(inputs, choices, ask_for_pair=False)
    paper = Paper(
        analysis,
        selection_of(analysis, choices),
        width=width,
        slices=slices,
        transfer=transfer_chosen(analysis, choices),
    )
    folder.write_files(paper.files(format), output, inputs=inputs.all)
    click.echo(f"Wrote {count(len(paper.charts), 'figure')} and {count(len(paper.tables), 'table')} to {output}.")
    for message in paper.cautions:
        click.echo(printable(message), err=True)
