"""Write the sample with answer texts. Templates stand in for the model, and rarscope's own grader grades them."""

import gzip
import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rarscope.core.annotate import rows
from rarscope.core.annotate.grading import Graded, grade
from rarscope.core.annotate.prompts import GENERAL_PROMPTS
from rarscope.core.annotate.questions import Question
from rarscope.core.annotate.replies import Cut, Sample
from rarscope.core.annotate.seeds import SeedBook
from rarscope.core.annotate.settings import Recipe, Settings

OUTPUT = Path(__file__).parents[1] / "sample_data" / "simulated_answers.jsonl.gz"
QUESTIONS, K, CAP = 120, 16, 200
SETTINGS = Settings(k=K, temperature=0.7, top_p=1, max_tokens=CAP, rewrite_max_tokens=CAP, seed=0, keep_texts=True)
RECIPE = Recipe("simulated", GENERAL_PROMPTS, SETTINGS)

OPENINGS = ("Let me work through this.", "Start from what is given.", "One step at a time.", "First, the numbers.")
CHECKS = ("That seems to fit.", "Nothing else is given.", "The arithmetic holds.", "So I can answer.")
CLOSINGS = ("The answer is", "That gives", "So we get", "In the end we have")


@dataclass(frozen=True)
class Solution:
    thought: str
    working: str
    result: int


@dataclass(frozen=True)
class Problem:
    """A question that is easy to misread. One rewrite settles its meaning, and another invites the misreading."""

    question: str
    clear_rewrite: str
    misleading_rewrite: str
    right: Solution
    misread: Solution


def fence(rng: random.Random) -> Problem:
    gap, gaps = rng.randint(2, 6), rng.randint(6, 40)
    length = gap * gaps
    return Problem(
        f"A straight fence of {length} m has a post every {gap} m, from end to end. How many posts are there?",
        f"A post stands at 0 m, and another after every {gap} m up to and including {length} m. Count the posts.",
        f"A fence of {length} m is divided into lengths of {gap} m, with a post for each. Count the posts.",
        Solution("There is one more post than there are gaps.", f"{length} / {gap} + 1 = {gaps + 1}.", gaps + 1),
        Solution(f"Every {gap} m of fence needs a post.", f"{length} / {gap} = {gaps}.", gaps),
    )


def shelves(rng: random.Random) -> Problem:
    fewer, upper = rng.randint(3, 19), rng.randint(20, 70)
    more, less = 2 * upper + fewer, 2 * upper - fewer
    return Problem(
        f"The top shelf holds {upper} jars, {fewer} fewer than the bottom one. How many jars are on both?",
        f"The top shelf has {upper} jars. The bottom shelf has {fewer} more than that. Find the total.",
        f"One shelf has {upper} jars, and the shelves differ by {fewer} fewer jars. Find the total.",
        Solution("The top shelf has fewer, so the bottom has more.", f"{upper} + ({upper} + {fewer}) = {more}.", more),
        Solution("It says fewer, so I subtract.", f"{upper} + ({upper} - {fewer}) = {less}.", less),
    )


def tank(rng: random.Random) -> Problem:
    litres, part = 60 * rng.randint(2, 30), rng.randint(3, 5)
    rest, drained = litres - litres // part, litres // part
    left, too_few = rest // 2, litres // 2 - drained
    return Problem(
        f"A tank holds {litres} litres. We drain 1/{part} of it, then half of the rest. How many litres remain?",
        f"Remove 1/{part} of {litres} litres. Then remove half of what is still in the tank. What remains?",
        f"Of {litres} litres, first 1/{part} is drained and then one half. What remains?",
        Solution("The half is of what is left.", f"{litres} - {drained} = {rest}, and {rest} / 2 = {left}.", left),
        Solution("Both parts come off the full tank.", f"{litres} - {drained} - {litres // 2} = {too_few}.", too_few),
    )


def sample(rng: random.Random, problem: Problem, rate: float) -> Sample:
    """A reply that is right with probability `rate`. Otherwise it misreads, slips in the last step or runs on."""
    kind = rng.choices(("right", "misread", "slip", "endless"), (rate / (1 - rate), 0.75, 0.15, 0.1))[0]
    solution = problem.misread if kind == "misread" else problem.right
    thought = f"<think>{rng.choice(OPENINGS)} {solution.thought}"
    if kind == "endless":
        text = thought + f" Or is it? {problem.misread.thought} But wait. {problem.right.thought}" * 6
        return Sample(text, text, Cut.TOKEN_CAP, CAP)
    result = solution.result + (rng.choice((2, 10)) if kind == "slip" else 0)
    working = solution.working.replace(f"= {solution.result}.", f"= {result}.")
    text = f"{thought} {rng.choice(CHECKS)}</think>\n{working}\n{rng.choice(CLOSINGS)} \\boxed{{{result}}}."
    return Sample(text, text, tokens=len(text) // 4)


def annotated_row(rng: random.Random, number: int, problem: Problem, seed_book: SeedBook) -> rows.Row:
    student_rate = rng.uniform(0.15, 0.55)
    rewrite, delta = rng.choices(
        [(problem.clear_rewrite, 0.4), (problem.question, 0), (problem.misleading_rewrite, -0.12)], (4, 3, 2)
    )[0]
    delta = round(delta * rng.uniform(0.5, 1), 3)
    truth = {"simulated": True, "true_student_rate": round(student_rate, 3), "true_delta": delta}
    question = Question(f"sim-{number}", problem.question, str(problem.right.result), None, truth)

    def side(rate: float) -> list[Graded]:
        return [grade(sample(rng, problem, rate), question.answer) for _ in range(K)]

    seeds = seed_book.new_round(question.id, number=0, k=K, seed=0)
    row = rows.student_row(question, side(student_rate), RECIPE, seeds, gate=1)
    return rows.with_teacher(row, Sample(rewrite, rewrite, tokens=len(rewrite) // 4), side(student_rate + delta))


def main() -> None:
    rng, seed_book = random.Random(0), SeedBook()
    kinds: tuple[Callable[[random.Random], Problem], ...] = (fence, shelves, tank)
    problems: dict[str, Problem] = {}
    while len(problems) < QUESTIONS:
        problem = rng.choice(kinds)(rng)
        problems[problem.question] = problem
    annotated = (annotated_row(rng, number, problem, seed_book) for number, problem in enumerate(problems.values()))
    OUTPUT.write_bytes(gzip.compress("".join(f"{json.dumps(row)}\n" for row in annotated).encode(), mtime=0))


if __name__ == "__main__":
    main()
