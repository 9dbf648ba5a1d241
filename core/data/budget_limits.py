"""What a budget of generations must allow for staged sampling to make sense."""

from rarscope.core.data.errors import RarscopeError, require_given_numbers

FEWEST_FIRST = 2  # With one sample a side, the noise model cannot tell noise from effect.
FEWEST_PER_QUESTION = 2 * FEWEST_FIRST + 1
MOST_GENERATIONS = 10**15


def check_keep(keep: int, questions: int) -> None:
    """Refuse a number of questions to keep that leaves nothing to choose."""
    require_given_numbers(whole=True, keep=keep, questions=questions)
    if not 0 < keep < questions:
        raise RarscopeError(f"Cannot keep {keep:,} of {questions:,} questions. Keep at least one, and fewer than all.")
    if questions * FEWEST_PER_QUESTION > MOST_GENERATIONS:
        raise RarscopeError(f"{questions:,} questions need more than the limit of {MOST_GENERATIONS:,} generations.")


def check_generations(generations: int, questions: int) -> None:
    """Refuse a budget that cannot pay for a first round."""
    require_given_numbers(whole=True, generations=generations)
    if generations < (least := questions * FEWEST_PER_QUESTION):
        raise RarscopeError(
            f"{generations:,} generations are too few for {questions:,} questions: a first round of {FEWEST_FIRST} "
            f"samples a side and a rewrite takes {least:,}. Allow more generations, or use fewer questions."
        )
    if generations > MOST_GENERATIONS:
        raise RarscopeError(f"{generations:,} generations pass the limit of {MOST_GENERATIONS:,}. Allow fewer.")
