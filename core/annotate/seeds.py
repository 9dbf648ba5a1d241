"""Seeds for sampling, so that no two samples in a file share one.

Sample i of a side uses that side's first seed plus i. vLLM and llama.cpp seed the choices of one request the same
way, so a sample has the same seed however samples are grouped into requests.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import NotRequired, TypedDict

from rarscope.core.annotate.grading import GRADER

_BLOCK = 256
_BLOCKS = 2**31 // _BLOCK  # some servers hold a seed in 32 bits


class Round(TypedDict):
    """The record of one round of sampling: the original, or a later one."""

    k: int
    seed: int  # the run's --seed
    student: int
    teacher: int
    rewrite: int | None  # None where the round uses the original's rewrite
    grader: NotRequired[str]  # of both sides; older files name one for the whole row
    stage: NotRequired[int]  # the round's number in a staged run, from 2


class SeedBook:
    """Hands out runs of unused seeds. They start from a hash of the id, so they do not follow the row order."""

    def __init__(self) -> None:
        self._taken: set[int] = set()

    def reserve(self, rounds: Iterable[Round]) -> None:
        for used in rounds:
            self._taken.update(_blocks(used["student"], used["k"]))

    def new_round(self, question_id: str, *, number: int, k: int, seed: int, new_rewrite: bool = False) -> Round:
        """Seeds for a question's round `number`, where 0 is the original. Rounds with a new rewrite count apart."""
        name = [seed, question_id, number, *(["new rewrite"] if new_rewrite else [])]
        digest = hashlib.sha256(json.dumps(name).encode()).digest()
        starts = _BLOCKS - len(_blocks(0, k))
        block = int.from_bytes(digest[:8]) % starts
        while not self._taken.isdisjoint(_blocks(block * _BLOCK, k)):
            block = (block + 1) % starts
        first = block * _BLOCK
        rewrite = first + 2 * k if new_rewrite or not number else None
        drawn = Round(k=k, seed=seed, student=first, teacher=first + k, rewrite=rewrite, grader=GRADER)
        self.reserve([drawn])
        return drawn


def _blocks(first: int, k: int) -> range:
    """The blocks that hold k student seeds, k teacher seeds and one for the rewrite."""
    return range(first // _BLOCK, (first + 2 * k) // _BLOCK + 1)
