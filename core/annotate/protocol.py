"""The measurement of one question."""

import asyncio
from dataclasses import dataclass, field, replace

from rarscope.core.annotate import rows
from rarscope.core.annotate.client import ModelClient, together
from rarscope.core.annotate.grading import Graded, grade
from rarscope.core.annotate.quality import QualityWatch
from rarscope.core.annotate.questions import Question
from rarscope.core.annotate.replies import Sample
from rarscope.core.annotate.rows import Row
from rarscope.core.annotate.seeds import Round
from rarscope.core.annotate.settings import Recipe
from rarscope.core.data.gate import passes


def needs_teacher(row: Row, gate: float) -> bool:
    return not rows.is_labelled(row) and bool(passes(row["student_reward"], gate))


@dataclass(frozen=True)
class Measurer:
    """Each measurement returns a finished row, or raises `RequestFailed` and leaves nothing behind."""

    client: ModelClient
    recipe: Recipe
    quality: QualityWatch
    _grading: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def annotate(self, question: Question, seeds: Round, gate: float) -> Row:
        student = await self._answers(question, seeds, rewrite=None)
        self.quality.see_first_answers(question, student)
        row = rows.student_row(question, student, self.recipe, seeds, gate)
        return await self.add_teacher(row) if needs_teacher(row, gate) else row

    async def add_teacher(self, row: Row) -> Row:
        question, seeds = rows.question_of(row), rows.rounds_of(row)[0]
        rewrite = await self._rewrite(question, seeds)
        return rows.with_teacher(row, rewrite, await self._answers(question, seeds, rewrite=rewrite.text))

    async def remeasure(self, row: Row, seeds: Round) -> Row:
        """Sample both sides again, with a new rewrite if the round has a seed for one."""
        question = rows.question_of(row)
        new = None if seeds["rewrite"] is None else await self._rewrite(question, seeds)
        rewrites = (None, row["rewrite"] if new is None else new.text)
        student, teacher = await together(self._answers(question, seeds, rewrite=rewrite) for rewrite in rewrites)
        if new is None:
            return rows.with_later_round(row, student, teacher, seeds)
        return rows.with_new_rewrite(row, new, student, teacher, seeds)

    async def check_server(self) -> Sample:
        """Ask something harmless, to see how the server answers apart from any question."""
        fields = self.recipe.request_fields(max_tokens=self.recipe.settings.max_tokens)
        (sample,) = await self.client.sample([{"role": "user", "content": "Say OK."}], fields, k=1, first_seed=0)
        return sample

    async def _rewrite(self, question: Question, seeds: Round) -> Sample:
        assert seeds["rewrite"] is not None
        messages = self.recipe.prompts.rewrite_messages(question)
        fields = self.recipe.request_fields(max_tokens=self.recipe.settings.rewrite_max_tokens)
        (sample,) = await self.client.sample(messages, fields, k=1, first_seed=seeds["rewrite"])
        rewrite = sample.without_reasoning()
        # Where the chat template opens the reasoning, a reply cut off inside it bears no mark. A finished one tells.
        may_be_reasoning = rewrite.capped and rewrite.text and not (sample.closes_reasoning or sample.reasoned_apart)
        if may_be_reasoning and (await self.check_server()).closes_reasoning:
            rewrite = replace(rewrite, text="")
        self.quality.see_rewrite(rewrite)
        return rewrite

    async def _answers(self, question: Question, seeds: Round, *, rewrite: str | None) -> list[Graded]:
        """The teacher's graded samples, or without a rewrite the student's."""
        if rewrite is None:
            side, first_seed, messages = "student", seeds["student"], self.recipe.prompts.student_messages(question)
        else:
            side, first_seed = "teacher", seeds["teacher"]
            messages = self.recipe.prompts.teacher_messages(question, rewrite)
        fields = self.recipe.request_fields(max_tokens=self.recipe.settings.max_tokens)
        samples = await self.client.sample(messages, fields, k=seeds["k"], first_seed=first_seed)
        grader = self.recipe.grader
        # In a thread, so that a slow comparison holds up no request; one side at a time, so that Ctrl-C is prompt.
        async with self._grading:
            graded = await asyncio.to_thread(lambda: [grade(one, question.answer, grader) for one in samples])
        self.quality.see_answers(side, question, graded)
        return graded
