"""Notice a server that drops part of a long prompt and answers anyway, as Ollama does."""

import asyncio
import math
from dataclasses import dataclass, field
from secrets import token_hex

from rarscope.core.annotate.client import ModelClient, ServerRefused
from rarscope.core.annotate.replies import RequestFailed, Sample
from rarscope.core.annotate.settings import Recipe
from rarscope.core.data.prompts import Messages

TEST_PROMPT = [{"role": "user", "content": "Say OK."}]


class PromptTruncated(ServerRefused):
    """The server answered after reading only part of a prompt."""


@dataclass
class TruncationCheck:
    client: ModelClient
    recipe: Recipe
    _longest_tested: float = 0  # A prompt of up to this many characters needs no further test.
    _testing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def check(
        self, messages: Messages, teacher: Sample, student: Sample | None, rewrite_tokens: int | None
    ) -> None:
        """Raise `PromptTruncated` if the server did not read all of the teacher's prompt, `messages`.

        The server should count at least the student's prompt and the rewrite. Caches and hidden reasoning can upset
        that sum, so a shortfall only leads to a test: whether a slightly longer prompt gets a higher count.
        """
        read, length = teacher.prompt_tokens, len(str(messages))
        bare = student and student.prompt_tokens
        if read is None or (bare and rewrite_tokens and read >= bare + rewrite_tokens):
            return
        async with self._testing:
            if length <= self._longest_tested:
                return
            if await self._tokens_read(_padded(messages)) > read:
                self._longest_tested = length
            elif await self._tokens_read(TEST_PROMPT) == read:  # Some gateways give every prompt the same count.
                self._longest_tested = math.inf
            else:
                raise PromptTruncated(
                    f"it read only {read:,} tokens of a teacher's prompt and dropped the rest, which would lower the "
                    "deltas. Give it a context that holds the prompt and --max-tokens (Ollama: OLLAMA_CONTEXT_LENGTH)"
                )

    async def _tokens_read(self, messages: Messages) -> float:
        """The server's count, or infinity if it gives none: a server that refuses a long prompt does not cut it."""
        try:
            (sample, *_) = await self.client.request(self.recipe.request_fields(messages, max_tokens=1) | {"seed": 0})
        except RequestFailed:
            return math.inf
        return sample.prompt_tokens or math.inf


def _padded(messages: Messages) -> Messages:
    """The prompt with a random word, which no cache has seen, in the message that a server would drop first."""
    first = next(index for index, message in enumerate(messages) if message["role"] != "system")
    longer = messages[first] | {"content": f"{token_hex(4)} {messages[first]['content']}"}
    return [*messages[:first], longer, *messages[first + 1 :]]
