"""What a new browser session opens on."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from rarscope.core.data.table import Table
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs, load

SAMPLE = Inputs(str(files("rarscope.sample_data") / "simulated_card.csv.gz"))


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
