"""A detector with its threshold, as a file. It is JSON, so opening one runs no code.

The fields of these classes and of the model are the format. Files outlive the program: a field may be added with a
default, and any other change needs a new `DETECTOR_FORMAT`.
"""

import codecs
import io
import json
import os
import sys
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.data.detector import Origin
from rarscope.core.data.errors import RarscopeError
from rarscope.core.learn.inputs import LEARNED, score_as_input
from rarscope.core.learn.learned import learned_in, saved_scores_in
from rarscope.core.learn.model import Input, Model
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.ranking import rank
from rarscope.core.reading import Upload
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.selection import Selection

DETECTOR_FORMAT = 2  # It adds vectors. A detector without them is still written as format 1, which older installs open.
MOST_BYTES = 200 * 2**20


@dataclass(frozen=True)
class Training:
    """Where a saved detector came from, and how it did there. A learned one's figures are cross-fitted.

    Attributes:
        file: The training file's name.
        sha256: The hash of its bytes.
        simulated: Whether its data is simulated.
        version: The version of rarscope that saved the detector.
        rows: The labelled rows that the figures rest on.
        samples: The samples that they rest on.
        gate: The gate that those rows had passed, if any.
        cost: The cost that is taken off the payoff.
        fraction: The share of those rows that pass the threshold.
        fraction_with_skipped: The same share with the skipped rows counted in.
        beats_random: Whether the detector reliably beat random selection.
        qini: Its gain over random, corrected where possible.
        apgr: Its APGR, where the mean delta was clearly above zero.
        payoff: The accuracy gained per labelled question at the threshold, unless it holds a bias or is a range.
        rows_kept: The filters that those rows had passed, in words. It is empty if there were none.
        fraction_as_saved: The share of those rows that the saved model passes. `fraction` is that of the folds' models.
        student_k: The fewest and the most student samples that those rows had, if that is known.
        pair: The names of its student and teacher, if the file gave them any.
        origin: The graded samples that the score was computed from, if that was known.
    """

    file: str
    sha256: str
    simulated: bool
    version: str
    rows: int
    samples: str
    gate: float | None
    cost: float
    fraction: float
    fraction_with_skipped: float
    beats_random: bool
    qini: Estimate
    apgr: Estimate | None
    payoff: Estimate | None
    rows_kept: str = ""
    fraction_as_saved: float | None = None
    student_k: tuple[int, int] | None = None
    pair: tuple[str, str] | None = None
    origin: Origin | None = None

    def __post_init__(self) -> None:
        if not 0 < self.rows <= sys.maxsize:
            raise ValueError("rows must be a count of 1 or more")
        if not all(0 <= share <= 1 for share in (self.fraction, self.fraction_with_skipped, self.gate or 0)):
            raise ValueError("the fractions and the gate must be from 0 to 1")


@dataclass(frozen=True)
class SavedDetector:
    """A rule that decides which new questions get the teacher.

    Attributes:
        score: The learned model, or the one existing score that the threshold is on.
        threshold: The score that a question must reach.
        lower: Whether it must be at most the threshold instead.
        training: Where it came from, and how it did there.
    """

    __pydantic_config__: ClassVar[dict[str, Any]] = {"strict": True, "allow_inf_nan": False}

    score: Model | Input
    threshold: float
    lower: bool
    training: Training

    def __post_init__(self) -> None:
        if isinstance(self.score, Input) and self.score.kind != "number":
            raise ValueError("a threshold needs a number")

    def __repr__(self) -> str:
        return f"<SavedDetector {self.describe(self.threshold)}, from {self.training.file!r}>"

    @property
    def name(self) -> str:
        """The score's name."""
        return LEARNED if isinstance(self.score, Model) else self.score.name

    @property
    def inputs(self) -> tuple[Input, ...]:
        """What it reads of each question."""
        return self.score.inputs if isinstance(self.score, Model) else (self.score,)

    def describe(self, threshold: float) -> str:
        """Return the rule in words, such as `learned ≥ 0.05`."""
        return f"{self.name} {'≤' if self.lower else '≥'} {threshold:.12g}"

    def to_json(self) -> str:
        """Return the text of its file. The long part, the model, comes last."""
        fields = asdict(self, dict_factory=lambda pairs: {key: value for key, value in pairs if key != "readings"})
        fields["score"] = fields.pop("score")
        format = DETECTOR_FORMAT if fields["score"].get("vectors") else 1
        return json.dumps({"detector_format": format, **fields}, indent=1, allow_nan=False) + "\n"


def detector_of(selection: Selection, board: Leaderboard) -> SavedDetector:
    """The rule behind a selection by a detector, which must be on the `board`."""
    rule, labelled = selection._rule, selection._rule.labelled
    table, standing = labelled.table, next(entry for entry in board.standings if entry.name == rule.name)
    learned = learned_in(table) if rule.name == LEARNED else None
    if learned and rule.ranking.lower:
        raise RarscopeError(
            f"'{LEARNED}' is the predicted delta, so lower is not better: that rule would give the teacher the "
            "questions that gain least. Take it off the scores for which lower is better (--lower)."
        )

    def passing(scores: Floats) -> float:
        ranking = rank(scores[np.isfinite(scores)], lower=rule.ranking.lower)
        return ranking.rows_in(ranking.groups_at(selection.threshold)) / len(ranking)

    payoff = selection.corrected_payoff
    routing = standing.detector.routing(corrected=True)
    k = None if table.original.counts is None else table.original.counts.student_k[labelled.indices]
    training = Training(
        file=table.name,
        sha256=table.digest,
        simulated=table.simulated,
        version=version("rarscope"),
        rows=len(rule.ranking),
        samples=labelled.samples,
        gate=None if table.gate == 1 else table.gate,
        cost=selection.cost,
        fraction=selection.fraction,
        fraction_with_skipped=passing(table.detectors[rule.name].scores),
        beats_random=standing.beats_random,
        qini=rule.evaluation(True).readings[0].qini,
        apgr=None if routing is None else routing.apgr,
        payoff=None if payoff is None or payoff.readings else payoff,
        rows_kept=table.reading.rows_kept,
        fraction_as_saved=None if learned is None else passing(saved_scores_in(table)[labelled.indices]),
        student_k=None if k is None else (int(k.min()), int(k.max())),
        pair=table.reading.pair,
        origin=standing.detector.noise.origin,
    )
    score = score_as_input(table, standing.detector) if learned is None else learned._model
    return SavedDetector(score, selection.threshold, rule.ranking.lower, training)


def load_detector(source: str | os.PathLike[str] | Upload) -> SavedDetector:
    """Open a detector that `save_detector`, `rarscope learn` or the Learn page wrote.

    Args:
        source: A path, or an `Upload`.

    Raises:
        RarscopeError: If the file is no detector, is damaged, or comes from a newer rarscope.
    """
    from pydantic import TypeAdapter, ValidationError  # It is slow to import, and nothing else needs it.

    name, text = _text_of(source)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        document = None
    format = document.get("detector_format") if isinstance(document, dict) else None
    if type(format) is not int or format < 1:  # To isinstance, true is an integer too.
        raise RarscopeError(
            f"{name} is not a saved detector, or is cut short. Give the JSON file that `rarscope learn` or the Learn "
            "page wrote."
        )
    if format > DETECTOR_FORMAT:
        raise RarscopeError(f"{name} was saved by a newer rarscope. Upgrade rarscope to open it.")
    try:
        return TypeAdapter(SavedDetector).validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in first["loc"] if "[" not in str(part)) or "the top"
        raise RarscopeError(f"{name} is damaged at {place} ({first['msg']}). Save the detector again.") from error


def _text_of(source: str | os.PathLike[str] | Upload) -> tuple[str, bytes]:
    if not isinstance(source, str | os.PathLike | Upload):
        raise RarscopeError("Cannot open that as a detector. Give one file.")
    name = source.name if isinstance(source, Upload) else os.fspath(source)
    try:
        with io.BytesIO(source.data) if isinstance(source, Upload) else Path(name).expanduser().open("rb") as stream:
            text = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise RarscopeError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    if len(text) > MOST_BYTES:
        raise RarscopeError(f"{name} is not a saved detector: it is over the limit of {MOST_BYTES // 2**20} MiB.")
    return name, text.removeprefix(codecs.BOM_UTF8)
