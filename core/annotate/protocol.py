"""The measurement of one question."""

from dataclasses import dataclass

from rarscope.core.annotate import rows
from rarscope.core.annotate.client import ModelClient, together
from rarscope.core.annotate.prompts import Messages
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
    """Each method returns a finished row, or raises `RequestFailed` and leaves nothing behind."""

    client: ModelClient
    recipe: Recipe
    quality: QualityWatch

    async def annotate(self, question: Question, seeds: Round, gate: float) -> Row:
        student = await self._answers(self.recipe.prompts.student_messages(question), seeds["k"], seeds["student"])
        row = rows.student_row(question, student, self.recipe, seeds, gate)
        return await self.add_teacher(row) if needs_teacher(row, gate) else row

    async def add_teacher(self, row: Row) -> Row:
        question, seeds, prompts = rows.question_of(row), rows.rounds_of(row)[0], self.recipe.prompts
        assert seeds["rewrite"] is not None
        fields = self.recipe.request_fields(max_tokens=self.recipe.settings.rewrite_max_tokens)
        (rewrite,) = await self.client.sample(
            prompts.rewrite_messages(question), fields, k=1, first_seed=seeds["rewrite"]
        )
        self.quality.see_rewrite(rewrite)
        teacher = await self._answers(prompts.teacher_messages(question, rewrite.text), seeds["k"], seeds["teacher"])
        return rows.with_teacher(row, rewrite, teacher)

    async def remeasure(self, row: Row, seeds: Round) -> Row:
        question, prompts = rows.question_of(row), self.recipe.prompts
        sides = [
            (prompts.student_messages(question), seeds["student"]),
            (prompts.teacher_messages(question, row["rewrite"]), seeds["teacher"]),
        ]
        student, teacher = await together(self._answers(messages, seeds["k"], seed) for messages, seed in sides)
        return rows.with_later_round(row, student, teacher, seeds)

    async def check_server(self) -> None:
        """Ask something harmless, to tell a failing server from a few questions that it cannot take."""
        fields = self.recipe.request_fields(max_tokens=self.recipe.settings.max_tokens)
        await self.client.sample([{"role": "user", "content": "Say OK."}], fields, k=1, first_seed=0)

    async def _answers(self, messages: Messages, k: int, first_seed: int) -> list[Sample]:
        fields = self.recipe.request_fields(max_tokens=self.recipe.settings.max_tokens)
        samples = await self.client.sample(messages, fields, k=k, first_seed=first_seed)
        self.quality.see_answers(samples)
        return samples
