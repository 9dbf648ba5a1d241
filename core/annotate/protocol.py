"""The measurement of one question."""

import asyncio
from dataclasses import dataclass, field, replace

from rarscope.core.annotate import rows
from rarscope.core.annotate.answers import is_logic_label
from rarscope.core.annotate.client import ModelClient, together
from rarscope.core.annotate.grading import GRADER, Graded, grade
from rarscope.core.annotate.quality import QualityWatch
from rarscope.core.annotate.questions import Question
from rarscope.core.annotate.replies import Sample
from rarscope.core.annotate.rows import Row
from rarscope.core.annotate.seeds import Round
from rarscope.core.annotate.settings import Recipe
from rarscope.core.annotate.truncation import TEST_PROMPT, TruncationCheck
from rarscope.core.annotate.unfinished import Unfinished
from rarscope.core.data.gate import passes
from rarscope.core.data.prompts import Messages


def needs_teacher(row: Row, gate: float) -> bool:
    return not rows.is_labelled(row) and bool(passes(row["student_reward"], gate))


def _grades_stand(row: Row) -> bool:
    """Whether the row holds enough to grade its student again, and this grader then gives the stored grades."""
    texts = row.get("student_texts")
    if texts is None and is_logic_label(row["answer"]):  # Other final answers are stored without their units.
        texts = [f"\\boxed{{{answer or ''}}}" for answer in row.get("student_answers", [])]
    samples = zip(texts or [], row["student_capped"], strict=False)
    grades = [not capped and grade(Sample(text, text), row["answer"]).right for text, capped in samples]
    return grades == row["student_samples"]


@dataclass
class Measurer:
    """Each measurement returns a finished row, or raises `RequestFailed`."""

    client: ModelClient
    recipe: Recipe
    quality: QualityWatch
    truncation: TruncationCheck
    unfinished: Unfinished
    _grading: asyncio.Lock = field(default_factory=asyncio.Lock)
    _model_reasons: bool = False  # whether any reply so far has shown it
    _server_checked: bool = False

    async def annotate(self, question: Question, seeds: Round, gate: float) -> Row:
        student = await self._answers(question, seeds, rewrite=None)
        self.quality.see_first_answers(question, student)
        row = rows.student_row(question, student, self.recipe, seeds, gate)
        return await self._add_teacher(row, student[0].sample) if needs_teacher(row, gate) else row

    async def admit(self, row: Row, seeds: Round, gate: float) -> Row:
        """Give a teacher to a row that a lower gate skipped. Both sides of a round must be graded alike.

        Where another grader's grades cannot be confirmed, they are set aside and the row begins again with `seeds`.
        """
        if rows.grader_of(row, rows.rounds_of(row)[0]) == GRADER or await asyncio.to_thread(_grades_stand, row):
            return await self._add_teacher(rows.with_first_round_graded_by(row, GRADER) | {"gate": gate}, None)
        return rows.superseding(row, await self.annotate(rows.question_of(row), seeds, gate))

    async def _add_teacher(self, row: Row, student: Sample | None) -> Row:
        question, seeds = rows.question_of(row), rows.rounds_of(row)[0]
        rewrite = await self._rewrite(question, seeds)
        teacher = await self._answers(question, seeds, rewrite=rewrite.text)
        await self._check_prompt(question, rewrite.text, teacher[0].sample, student, rewrite.tokens)
        return rows.with_teacher(row, rewrite, teacher)

    async def remeasure(self, row: Row, seeds: Round) -> Row:
        """Sample both sides again, with a new rewrite if the round has a seed for one."""
        question = rows.question_of(row)
        if seeds["rewrite"] is None:
            student, teacher = await together(
                self._answers(question, seeds, rewrite=rewrite) for rewrite in (None, row["rewrite"])
            )
            await self._check_prompt(
                question, row["rewrite"], teacher[0].sample, student[0].sample, row["rewrite_tokens"]
            )
            return rows.with_later_round(row, student, teacher, seeds)
        student = await self._answers(question, seeds, rewrite=None)  # These come first: they may show reasoning.
        new = await self._rewrite(question, seeds)
        teacher = await self._answers(question, seeds, rewrite=new.text)
        await self._check_prompt(question, new.text, teacher[0].sample, student[0].sample, new.tokens)
        return rows.with_new_rewrite(row, new, student, teacher, seeds)

    async def check_server(self) -> None:
        """Ask something harmless, to see how the server answers apart from any question."""
        fields = self.recipe.request_fields(TEST_PROMPT, max_tokens=self.recipe.settings.max_tokens)
        (sample, *_) = await self.client.request(fields | {"seed": 0})
        self._model_reasons |= sample.closes_reasoning
        self._server_checked = not sample.capped

    async def _check_prompt(
        self, question: Question, rewrite: str, teacher: Sample, student: Sample | None, rewrite_tokens: int | None
    ) -> None:
        messages = self.recipe.prompts.answer_messages(question.question, question.theory, rewrite=rewrite)
        await self.truncation.check(messages, teacher, student, rewrite_tokens)

    async def _sample(self, question: Question, messages: Messages, max_tokens: int, seeds: range) -> list[Sample]:
        fields = self.recipe.request_fields(messages, max_tokens=max_tokens)
        samples = await self.client.sample(fields, seeds, self.unfinished.replies_to(question.id))
        self._model_reasons |= any(sample.closes_reasoning for sample in samples)
        return samples

    async def _rewrite(self, question: Question, seeds: Round) -> Sample:
        seed, messages = seeds["rewrite"], self.recipe.prompts.rewrite_messages(question.text_to_rephrase)
        assert seed is not None
        (sample,) = await self._sample(
            question, messages, self.recipe.settings.rewrite_max_tokens, range(seed, seed + 1)
        )
        rewrite = sample.without_reasoning()
        # Where the chat template opens the reasoning, a reply cut off inside it bears no mark. A finished one tells.
        if rewrite.capped and rewrite.text and not (sample.closes_reasoning or sample.reasoned_apart):
            if not (self._model_reasons or self._server_checked):
                await self.check_server()
            if self._model_reasons:
                rewrite = replace(rewrite, text="")
        self.quality.see_rewrite(rewrite)
        return rewrite

    async def _answers(self, question: Question, seeds: Round, *, rewrite: str | None) -> list[Graded]:
        """The teacher's graded samples, or without a rewrite the student's."""
        side, first = ("student", seeds["student"]) if rewrite is None else ("teacher", seeds["teacher"])
        messages = self.recipe.prompts.answer_messages(question.question, question.theory, rewrite=rewrite)
        samples = await self._sample(
            question, messages, self.recipe.settings.max_tokens, range(first, first + seeds["k"])
        )
        # In a thread, so that a slow comparison holds up no request; one side at a time, so that Ctrl-C is prompt.
        async with self._grading:
            graded = await asyncio.to_thread(lambda: [grade(one, question.answer) for one in samples])
        self.quality.see_answers(side, question, graded)
        return graded
