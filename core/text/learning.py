"""What a learned detector is worth, and what became of new questions, in plain sentences."""

from rarscope.core.data.phrases import count, listed
from rarscope.core.learn.diagnostics import Calibration, LearningCurve
from rarscope.core.learn.inputs import LEARNED
from rarscope.core.learn.learned import Learned
from rarscope.core.learn.routing import Routed
from rarscope.core.learn.saved import SavedDetector
from rarscope.core.results.comparisons import DetectorPair
from rarscope.core.results.layers import Sweep
from rarscope.core.results.leaderboard import Leaderboard, Standing
from rarscope.core.text.wording import in_a_sentence, percent, ratio

_FAR_SHARE = 0.1


def standing_of(board: Leaderboard, name: str = LEARNED) -> Standing:
    return next(entry for entry in board.standings if entry.name == name)


def against_best_single(board: Leaderboard) -> DetectorPair | None:
    """`learned` minus the best of the other detectors whose figures can be trusted."""
    rival = next((entry.name for entry in board.standings if entry.name != LEARNED and not entry.inflated), None)
    return None if rival is None else board.compare(LEARNED, rival)


def learned_verdict(learned: Learned, board: Leaderboard) -> str:
    standing, inputs = standing_of(board), listed(learned.inputs)
    gain = f"gain over random (QINI) is {in_a_sentence(standing.qini)}"
    if standing.inflated or standing.hinges_on_origin:
        return f"No verdict on the detector learned from {inputs}: its {gain}, but that may be the samples' luck."
    if not standing.beats_random:
        among_many = (
            ", which is within chance for one of several detectors" if standing.performance.qini.above_zero else ""
        )
        return (
            f"Nothing was found: a detector learned from {inputs} does not reliably beat random. On questions that it "
            f"was not trained on, its {gain}{among_many}."
        )
    found = f"A detector learned from {inputs} beats random: on questions that it was not trained on, its {gain}."
    pair = against_best_single(board)
    if pair is None or pair.qini_difference is None:
        return found
    if not pair.differs:
        return f"{found} It cannot be told from the best single detector, {pair.b}."
    place = "ahead of" if pair.qini_difference.value > 0 else "behind"
    return f"{found} It is reliably {place} the best single detector, {pair.b}."


def sweep_verdict(sweep: Sweep) -> str:
    """It gives no figure for the peak, which is the best of many and so runs high."""
    layers = f"the {len(sweep.standings)} layers of {sweep.name}"
    if not sweep.winners:
        return f"None of {layers} is shown to beat random."
    top, level = sweep.winners[0], len(sweep.level_with(sweep.winners[0]))
    found = f"Of {layers}, {len(sweep.winners)} can be shown to beat random. Layer {top} "
    found += f"looks best, but cannot be told from {count(level, 'other')}." if level else "gains most."
    if sweep.chosen is None:
        return found
    return f"{found} The learned detector reads layer {sweep.chosen}, and its own gain allows for that choice."


def calibration_verdict(found: Calibration) -> str:
    slope = found.slope
    if slope is None or slope.low is None or slope.high is None:
        return "It predicts the same delta for every question."
    if slope.low <= 0:
        size = "Higher predictions do not reliably deliver more"
    elif slope.high < 1:
        size = "Its predictions differ more than the deltas that they deliver"
    else:
        size = (
            "Its predictions understate the differences"
            if slope.low > 1
            else "Its predictions are about the right size"
        )
    return f"{size}: the slope is {ratio(slope, '.2f')}, where 1 is exact."


def curve_verdict(curve: LearningCurve) -> str:
    gain = curve.last_doubling
    if gain is None:
        return "There are too few labelled rows to tell whether more would help."
    step = f"going from {curve.rows[-2]:,} to {count(curve.rows[-1])} changed QINI by {in_a_sentence(gain)}."
    # A doubling that surely adds under a tenth of the gain is not worth its annotations.
    if curve.qini[-1].above_zero and gain.high is not None and gain.high < curve.qini[-1].value / 10:
        return f"More labels would add little: {step}"
    if gain.above_zero:
        return f"More labels should help: {step}"
    return f"It is unclear whether more labels would help: {step}"


def folds_line(learned: Learned) -> str:
    together = (
        f" Rows with the same {' or '.join(learned._folds.together)} share a fold." if learned._folds.together else ""
    )
    left_out = " It is trained and scored with one student sample left out." if learned._left_out is not None else ""
    return (
        f"Learned from the original samples of all {count(learned.n, 'labelled row')} in the file. Each row "
        f"is scored by a model trained on the other four of five folds.{together}{left_out}"
    )


def saved_verdict(detector: SavedDetector) -> str:
    training = detector.training
    sends = (
        f"{detector.describe(detector.threshold)} sends {percent(training.fraction)} of "
        f"{count(training.rows, 'labelled question')} in {training.file} to the teacher"
    )
    as_saved = ""
    if training.fraction_as_saved is not None and abs(training.fraction_as_saved - training.fraction) > _FAR_SHARE:
        as_saved = (
            f" But the saved model, trained on all folds, would send about {percent(training.fraction_as_saved)}: its "
            "scores are nearly tied at this threshold, so these figures are not its own. Choose another threshold."
        )
    if training.payoff is None or not training.fraction:
        return f"{sends}.{as_saved}"
    after_cost = " after cost" if training.cost else ""
    return f"{sends}, and pays {in_a_sentence(training.payoff)} per labelled question{after_cost}.{as_saved}"


def routed_verdict(routed: Routed) -> str:
    sends = (
        f"Use the teacher on {routed.n:,} of the {count(len(routed.frame), 'question')} ({percent(routed.fraction)}), "
        f"by {routed.description}."
    )
    if (found := routed.delivered) is None or found.payoff is None:
        return sends
    share = (
        f", and recovered {ratio(found.recovered, '.0%')} of the teacher's gain" if found.recovered is not None else ""
    )
    return f"{sends} On the questions that have outcomes, it paid {in_a_sentence(found.payoff)}{share}."
