"""How often the grader accepts a wrong answer or rejects a right one, on model-labelled pairs."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click

from rarscope.core.annotate.grading import grade
from rarscope.core.annotate.replies import Sample

PAIRS = Path(__file__).with_suffix(".txt")


class Pair(NamedTuple):
    style: str
    gold: str
    boxed: str
    is_right: bool


def read_pairs(path: Path) -> Iterator[Pair]:
    style = ""
    for line in path.read_text(encoding="utf-8").splitlines():
        if " ;; " in line and not line.startswith("#"):
            gold, right, wrong = line.split(" ;; ")
            yield from (Pair(style, gold, boxed, True) for boxed in right.split(" | "))
            yield from (Pair(style, gold, boxed, False) for boxed in wrong.split(" | "))
        elif line.startswith("["):
            style = line.strip("[]")


def is_accepted(pair: Pair) -> bool:
    reply = f"So \\boxed{{{pair.boxed}}}."
    return grade(Sample(reply, reply), pair.gold).right


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True, path_type=Path), default=PAIRS)
def main(path: Path) -> None:
    pairs = list(read_pairs(path))
    misgraded = [pair for pair in pairs if is_accepted(pair) != pair.is_right]
    click.echo(f"{'style':18}{'wrong, accepted':>18}{'right, rejected':>18}")
    for style in dict.fromkeys(pair.style for pair in pairs):
        counts = [
            [sum((pair.style, pair.is_right) == (style, label) for pair in among) for among in (misgraded, pairs)]
            for label in (False, True)
        ]
        click.echo(f"{style:18}" + "".join(f"{f'{errors} of {total}':>18}" for errors, total in counts))
    for pair in misgraded:
        click.echo(f"{'Rejected' if pair.is_right else 'Accepted'} {pair.boxed} for {pair.gold}")


if __name__ == "__main__":
    main()
