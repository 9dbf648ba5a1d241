"""What a new browser session opens on."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from rarscope.core.data.table import Table
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.link import short_digest
from rarscope.dashboard.state.pipeline import File, Inputs, load

SAMPLES = {
    title: Inputs(str(files("rarscope.sample_data") / name))
    for title, name in (
        ("A real effect, 30,000 rows", "simulated_card.csv.gz"),
        ("No effect at all, 10,000 rows", "simulated_no_effect.csv.gz"),
        ("A small file, 120 rows", "simulated_small.csv"),
        ("With answers to read, 120 rows", "simulated_answers.jsonl.gz"),
        ("Five conditions, 2,000 questions", "simulated_conditions.csv.gz"),
    )
}
SAMPLE = next(iter(SAMPLES.values()))


@dataclass(frozen=True, eq=False)
class Start:
    inputs: Inputs
    choices: Choices
    table: Table


given: Start | None = None  # set by `rarscope dashboard`, which serves from its own process


@cache
def _sample() -> Start:
    return Start(SAMPLE, Choices(), load(SAMPLE, Choices()))


def start() -> Start:
    return given or _sample()


@cache
def _samples_by_digest() -> dict[str | None, File]:
    return {short_digest(sample.file): sample.file for sample in SAMPLES.values()}


def sample_with_digest(digest: str) -> File | None:
    """A link to a bundled sample need not wait for it."""
    return _samples_by_digest().get(digest)
