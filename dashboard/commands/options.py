"""The flags that `dashboard`, `analyze`, `select` and `report` share."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from rarscope.core.analysis import DEFAULT_ORACLE_FRACTION, Analysis
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.phrases import listed
from rarscope.core.data.table import Table
from rarscope.core.reading import Unclear
from rarscope.core.results.labelled import SAMPLES
from rarscope.core.results.selection import Selection
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.state.choices import AMOUNTS, Choices, parse_k
from rarscope.dashboard.state.pipeline import File, Inputs

_OPTIONS = (
    click.option("--by", metavar="RULE", help="Select by delta, posterior, a detector, fisher, bonferroni or bh."),
    click.option(
        "--threshold",
        type=float,
        metavar="T",
        help="Keep scores of T or more (or less, with --lower). For a test, its level.",
    ),
    click.option(
        "--fraction", type=float, metavar="F", help="Instead of a threshold: keep at most this share, as 0.1."
    ),
    click.option("--rows", type=int, metavar="N", help="Instead of a threshold: keep at most N rows."),
    click.option(
        "--recover", type=float, metavar="R", help="Or a target: the cheapest that recovers this share of the gain."
    ),
    click.option(
        "--spend", type=float, metavar="S", help="Or a target: the best within this spend, or share of the calls."
    ),
    click.option("--cost-column", metavar="NAME", help="Each row's cost of using the teacher, in your own unit."),
    click.option("--student-cost-column", metavar="NAME", help="The student's cost, which a cascade always pays."),
    click.option("--across", metavar="COLUMN", help="Judge the detectors, and carry a threshold, across its slices."),
    click.option("--detector", multiple=True, metavar="NAME", help="Score only this detector or pattern. Repeatable."),
    click.option(
        "--origin",
        multiple=True,
        metavar="NAME=ORIGIN",
        help="The graded samples that a detector comes from: independent (none), student or teacher. Repeatable.",
    ),
    click.option("--learn", is_flag=True, help="Learn a detector from the file, and score it as `learned`."),
    click.option("--use", multiple=True, metavar="COLUMN", help="Learn from this, not the usual inputs. Repeatable."),
    click.option("--lower", multiple=True, metavar="NAME", help="A detector where lower is better. Repeatable."),
    click.option("--higher", multiple=True, metavar="NAME", help="A detector never to turn round. Repeatable."),
    click.option(
        "--cost",
        type=float,
        default=0.0,
        metavar="C",
        help="Cost of the teacher on a row: 0.02 is two accuracy points.",
    ),
    click.option(
        "--oracle-fraction",
        type=float,
        default=DEFAULT_ORACLE_FRACTION,
        show_default=True,
        metavar="Q",
        help="Top share of rows by delta that AUC looks for.",
    ),
    click.option(
        "--samples",
        type=click.Choice(SAMPLES),
        default="original",
        show_default=True,
        help="Which samples the figures rest on.",
    ),
    click.option(
        "--as-measured", is_flag=True, help="Leave the corrections out of charts, rankings and verdicts. JSON has both."
    ),
    click.option(
        "--cluster",
        metavar="COLUMN",
        help="Questions with equal values here are not independent; or none. Default: a shared theory or passage.",
    ),
    click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Keep only this slice. Repeatable."),
    click.option("--gate", type=float, metavar="G", help="Skip rows with a student reward above G. Default: inferred."),
    click.option(
        "--k",
        type=parse_k,
        metavar="K",
        help="Samples a side, for a file without lists; or none, if rewards are scores.",
    ),
    click.option("--pair", nargs=2, metavar="A B", help="The student and the teacher: two conditions, or two columns."),
    click.option(
        "--condition", multiple=True, metavar="NAME", help="One of three or more conditions to compare. Repeatable."
    ),
    click.option(
        "--scale",
        nargs=2,
        type=float,
        metavar="WORST BEST",
        help="The range of the grades: 0 10, or 1 0 for error rates.",
    ),
    click.option("--encoding", metavar="NAME", help="The encoding of a text file that is not read right."),
    click.option("--column", multiple=True, metavar="ROLE=NAME", help="Give a column its role. Repeatable."),
    click.option(
        "--teacher", multiple=True, metavar="FILE2", help="The teacher's run, paired by id. FILE is then the student's."
    ),
    click.option("--scores", metavar="FILE2", help="Detector scores, joined by id."),
    click.option(
        "--remeasured",
        multiple=True,
        metavar="FILE2",
        help="Fresh samples on both sides, joined by id. For two runs, give it twice, the student's first.",
    ),
    click.option(
        "--vectors", metavar="FILE2", help="Embeddings or hidden states to learn from, joined by id: .npz or Parquet."
    ),
    click.option("--metric", metavar="NAME", help="The scorer, metric or filter to take from a harness log."),
)


def with_choices(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared flags. The command takes `inputs`, None without a FILE, and `choices` in their place."""

    @wraps(command)
    def gather(scores: str | None = None, vectors: str | None = None, **flags: Any) -> None:
        file, teacher, remeasured = (_files(flags.pop(name, ())) for name in ("file", "teacher", "remeasured"))
        given = {field.name: flags.pop(field.name, field.default) for field in fields(Choices)}
        given["detector"] = tuple(filter(None, given["detector"])) if given["detector"] else None
        given |= {name: given[name] or () for name in ("pair", "scale")}
        if file is None and (teacher or scores or remeasured or vectors):
            raise RarscopeError("A second file needs a first: give FILE too.")
        inputs = None if file is None else Inputs(file, teacher, scores, remeasured, vectors)
        choices = Choices(**given)
        command(
            inputs=inputs, choices=choices.learning() if choices.learn or choices.use or vectors else choices, **flags
        )

    for option in reversed(_OPTIONS):
        gather = option(gather)
    return gather


def _files(given: tuple[str, ...]) -> File | None:
    return given[0] if len(given) == 1 else given or None


def load(inputs: Inputs, choices: Choices, *, ask_for_pair: bool = False) -> Table:
    with reading(choices) as progress:
        return pipeline.load(inputs, choices, progress, ask_for_pair=ask_for_pair)


@contextmanager
def reading(choices: Choices) -> Iterator[Callable[[float, str], None] | None]:
    """Around a read: in a terminal, one that takes over a second shows how far it is, and a question is an error."""
    started, shown = time.monotonic(), False

    def progress(fraction: float, message: str) -> None:
        nonlocal shown
        if time.monotonic() - started > 1:
            shown = True
            click.echo(f"\r\033[K{fraction:4.0%} {printable(message)}", err=True, nl=False)

    try:
        yield progress if sys.stderr.isatty() else None
    except Unclear as unclear:
        raise RarscopeError(_with_command(unclear, choices)) from None
    finally:
        if shown:
            click.echo("\r\033[K", err=True, nl=False)


def _with_command(unclear: Unclear, choices: Choices) -> str:
    """The question, and the command that was typed with each reading that was tried added to it."""
    words = list(click.get_current_context().meta["arguments"])
    if all("--pair" in offer.flags for offer in unclear.offers):
        for at in [place for place, word in enumerate(words) if word.partition("=")[0] == "--pair"][::-1]:
            del words[at : at + 2 + (words[at] == "--pair")]
    # A later flag replaces an earlier one, except for a filter, which would be added to it.
    for entry in choices.where:
        column, _, value = entry.partition("=")
        if any(value not in offer.spec.where.get(column, [value]) for offer in unclear.offers):
            at = next(place for place, word in enumerate(words) if word in (entry, f"--where={entry}"))
            del words[at - (words[at] == entry) : at + 1]
    return unclear.explained(["rarscope", *words])


def analysis_of(inputs: Inputs, choices: Choices, *, ask_for_pair: bool = True) -> Analysis:
    table = load(inputs, choices, ask_for_pair=ask_for_pair)
    with reading(choices) as progress:
        return pipeline.analysis_for(pipeline.results_for(table, choices, progress), choices)


def selection_of(analysis: Analysis, choices: Choices) -> Selection | None:
    """Only what was asked for: a script gets no default threshold."""
    if choices.by is None:
        if choices.amount:
            raise RarscopeError("Say what to select by: add --by delta, --by posterior, a test or a detector.")
        return None
    analysis._rule(choices.by)  # A misspelt name is reported first.
    if len(choices.amount) != 1:
        flags = listed([f"--{amount}" for amount in AMOUNTS])
        raise RarscopeError(f"To select by {choices.by}, give exactly one of {flags}.")
    return analysis.select(choices.by, **choices.amount)


def check_suffix(output: str, suffixes: tuple[str, ...], advice: str = "") -> None:
    """Refuse a name that promises another format. A name with no suffix promises none."""
    if Path(output).suffix.lower() not in ("", *suffixes):
        raise RarscopeError(f"Cannot write '{output}' in that format. End the name in {suffixes[0]}. {advice}".strip())


def printable(text: str) -> str:
    """Names from a file must not steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)
