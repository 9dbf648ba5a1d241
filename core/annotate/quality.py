"""Signs in a run's samples that its deltas measure something other than the rephrasing."""

from collections import Counter
from collections.abc import Callable, Sequence

from rarscope.core.annotate.answers import gold_answer
from rarscope.core.annotate.grading import Graded
from rarscope.core.annotate.questions import Question
from rarscope.core.annotate.replies import Cut, Sample
from rarscope.core.annotate.settings import Recipe
from rarscope.core.data.errors import Notice
from rarscope.core.data.reasoning import BOX, last_boxed

_SHARE_WORTH_A_WARNING = 0.1
_NEARLY_ALL = 0.95
_FEWEST_QUESTIONS, _FEWEST_ANSWERS = 5, 20  # before "nearly all" means anything
_EXAMPLES, _EXAMPLE_LENGTH = 3, 60

_SAMPLING_ADVICE = (
    "Unless answers are very short, the server is not sampling, and k samples hold the information of one. Check "
    "--temperature; transformers serve also needs do_sample in --extra-body (see docs/annotate.md)."
)
_CONTEXT_ADVICE = (
    "The server's context is probably full, so a higher cap will not help: give each request a longer context "
    "(llama.cpp: -c, vLLM: --max-model-len). The teacher's longer prompt is cut sooner, which lowers the deltas."
)
_HOW_CUT = {
    Cut.TOKEN_CAP: "hit the token cap",
    Cut.CONTEXT: "ran out of room below the token cap",
    Cut.LENGTH: "hit the token cap or filled the context (the server gave no count to tell which)",
    Cut.REPETITION: "were stopped for repeating themselves",
    Cut.REASONING: "ended inside their reasoning",
}


class QualityWatch:
    """Warns at once of what would spoil a whole run, before hours are spent on it, and gives totals at the end."""

    def __init__(self, warn: Callable[[Notice], None], recipe: Recipe) -> None:
        self._warn, self._recipe = warn, recipe
        self._warned: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._cuts: dict[str, Counter[Cut | None]] = {side: Counter() for side in ("student", "teacher", "rewrite")}
        self._examples: dict[str, list[str]] = {"unboxed": [], "wrong": []}

    def see_first_answers(self, question: Question, answers: Sequence[Graded]) -> None:
        """Watch the original student samples. Later ones are of selected questions, which may well all be wrong."""
        counts = self._counts
        counts.update(first_questions=1, first_answers=len(answers))
        found = {
            "unboxed": [one for one in answers if one.answer is None],
            "wrong": [one for one in answers if not one.right],
        }
        for kind, failed in found.items():
            counts[f"first_{kind}"] += len(failed)
            if failed and len(self._examples[kind]) < _EXAMPLES:
                self._examples[kind].append(_example(question, failed[0]))
        total = counts["first_answers"]
        if counts["first_questions"] < _FEWEST_QUESTIONS or total < _FEWEST_ANSWERS:
            return
        cuts = self._cuts["student"]
        limit = "the server's context" if cuts[Cut.CONTEXT] > cuts[Cut.TOKEN_CAP] else "--max-tokens"
        for kind, finding in (
            ("unboxed", f"have no \\boxed{{}} to grade. Check the prompt and {limit}."),
            ("wrong", "are graded wrong. If these look right, stop and check the answer column."),
        ):
            if (failures := counts[f"first_{kind}"]) >= _NEARLY_ALL * total:
                lines = [f"{failures:,} of the student's first {total:,} answers {finding}", *self._examples[kind]]
                self._warn_once(f"nearly_all_{kind}", "\n  ".join(lines))
                break

    def see_answers(self, side: str, question: Question, answers: Sequence[Graded]) -> None:
        samples = [one.sample for one in answers]
        self._see_cuts(side, samples)
        identical = len(samples) > 1 and len({sample.content for sample in samples}) == 1
        self._counts.update(
            prompts=1,
            identical_samples=identical,
            answers=len(samples),
            unboxed_answers=sum(one.answer is None and not one.sample.capped for one in answers),
            grading_timed_out=sum(one.timed_out for one in answers),
            missing_logprobs=sum(self._recipe.settings.logprobs and sample.logprob is None for sample in samples),
        )
        if identical:
            message = f"All {len(samples)} samples of a prompt came back identical. {_SAMPLING_ADVICE}"
            self._warn_once("identical_samples", message)
        if self._counts["missing_logprobs"] == self._counts["answers"]:
            self._warn_once("missing_logprobs", "The server sends no log-probabilities, so --logprobs stores nulls.")

    def see_rewrite(self, rewrite: Sample) -> None:
        self._see_cuts("rewrite", [rewrite])
        empty = not rewrite.text.strip()
        self._counts.update(rewrites=1, boxed_rewrites=bool(BOX.search(rewrite.text)), empty_rewrites=empty)
        if empty and rewrite.capped:
            self._warn_once(
                "unfinished_rewrite",
                "A rewrite ended before its reasoning did, so its teacher gets an empty one. A reasoning model may "
                "need a higher --rewrite-max-tokens.",
            )

    def report(self) -> None:
        """Warn with the totals of this run."""
        self._report_cuts()
        many_answers = _SHARE_WORTH_A_WARNING * self._counts["answers"]
        for code, tolerated, unit, finding in (
            ("identical_samples", 1, "prompts", "gave identical samples."),
            (
                "unboxed_answers",
                many_answers,
                "answers",
                "ended without a \\boxed{} and count as wrong, so the deltas partly measure format.",
            ),
            ("grading_timed_out", 0, "answers", "took Math-Verify too long to compare, and count as wrong."),
            ("missing_logprobs", 0, "answers", "came without usable log-probabilities."),
            ("boxed_rewrites", 0, "rewrites", "hold \\boxed: they may solve the problem rather than restate it."),
            ("empty_rewrites", 0, "rewrites", "are empty."),
        ):
            if self._counts[code] > tolerated:
                self._warn(Notice(code, f"{self._counts[code]:,} of {self._counts[unit]:,} {unit} {finding}"))

    def _see_cuts(self, side: str, samples: Sequence[Sample]) -> None:
        self._cuts[side].update(sample.cut for sample in samples)
        if short := next((sample for sample in samples if sample.cut == Cut.CONTEXT), None):
            what = "rewrite" if side == "rewrite" else f"{side} answer"
            where = "" if short.tokens is None else f" at {short.tokens:,} tokens"
            self._warn_once("context_full", f"A {what} was cut{where}, below the token cap. {_CONTEXT_ADVICE}")

    def _report_cuts(self) -> None:
        student, teacher, rewrites = self._cuts.values()
        answers = student + teacher
        many_capped = answers.total() - answers[None] > _SHARE_WORTH_A_WARNING * answers.total()
        for cut, how in _HOW_CUT.items():
            if answers[cut] and (many_capped or cut == Cut.CONTEXT):
                message = (
                    f"{answers[cut]:,} of {answers.total():,} answers {how} and count as wrong, so the deltas partly "
                    f"measure brevity: {student[cut]:,} of the student's {student.total():,}, and {teacher[cut]:,} "
                    f"of the teacher's {teacher.total():,}."
                )
                self._warn(Notice("context_full" if cut == Cut.CONTEXT else "capped_answers", message))
            if rewrites[cut]:
                self._warn(Notice("capped_rewrites", f"{rewrites[cut]:,} of {rewrites.total():,} rewrites {how}."))

    def warn_once(self, notice: Notice) -> None:
        self._warn_once(notice.code, notice.message)

    def _warn_once(self, code: str, message: str) -> None:
        if code not in self._warned:
            self._warned.add(code)
            self._warn(Notice(code, message))


def _example(question: Question, graded: Graded) -> str:
    if graded.answer is not None:
        reply = f"got {_excerpt(last_boxed(graded.sample.text) or '')}"
    else:
        reply = f"the reply {'was cut after' if graded.sample.capped else 'ended'} {_excerpt(graded.sample.content)}"
    return f"Question {_excerpt(question.id)}: expected {_excerpt(gold_answer(question.answer))}, {reply}"


def _excerpt(text: str) -> str:
    """The end of a text, on one line and with nothing that a terminal would act on."""
    text = "".join(filter(str.isprintable, " ".join(text.split())))
    return f"'{'…' if len(text) > _EXAMPLE_LENGTH else ''}{text[-_EXAMPLE_LENGTH:]}'"
