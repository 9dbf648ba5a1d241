"""Gain against layer: for probes in numbered columns, or for a learned detector's fit to each layer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from rarscope.core.data.vectors import numbered
from rarscope.core.results.leaderboard import Leaderboard, Standing

_NAMES_A_LAYER = re.compile(r"layer|block|hidden|(^|[\W_])l_?\*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Sweep:
    """A detector for each layer of a model.

    Attributes:
        name: The vectors, or the columns' pattern, such as `layer_*`.
        standings: Each layer's line of a leaderboard, in the order of the layers.
        board: The leaderboard that they are on.
        chosen: The layer that the saved learned detector reads. It is None for columns.
    """

    name: str
    standings: Mapping[int, Standing]
    board: Leaderboard
    chosen: int | None = None

    @property
    def winners(self) -> list[int]:
        """The layers that reliably beat random, allowing for their number, from the highest gain down."""
        found = (number for number, standing in self.standings.items() if standing.beats_random)
        return sorted(found, key=lambda number: -self.standings[number].performance.qini.value)

    def level_with(self, layer: int) -> list[int]:
        """Return the other layers whose gain cannot be told from this one's."""
        names = set(self.board.level_with(self.standings[layer]))
        return [number for number, standing in self.standings.items() if standing.name in names]


def sweep_of(name: str, board: Leaderboard, layers: Mapping[int, str], chosen: int | None = None) -> Sweep:
    """`layers` gives each layer's detector on the board."""
    standings = {standing.name: standing for standing in board.standings}
    return Sweep(name, {number: standings[detector] for number, detector in layers.items()}, board, chosen)


def column_sweeps(board: Leaderboard) -> list[Sweep]:
    """A sweep for each family of detectors that is named like `layer_0` to `layer_31`."""
    families = numbered(result.name for result in board.results)
    return [sweep_of(name, board, layers) for name, layers in families.items() if _NAMES_A_LAYER.search(name)]
