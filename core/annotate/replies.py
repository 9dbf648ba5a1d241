"""Turn a chat completion into samples, refusing any reply that is not a finished or capped answer."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import fmean
from typing import Any, Self

from rarscope.core.data.reasoning import FINISH_REASONS, REASONING_CLOSES, after_reasoning

# Other reasons ("abort", "error", "content_filter") mean the server cut in, which says nothing about the model.
_CUT_SHORT = ("length", "repetition")
_UNKNOWN_LOGPROB = -9999  # what OpenAI and vLLM send in place of a very low one


class RequestFailed(Exception):
    """A request gave no usable answer. Its question is left for the next run and is never graded."""


class Cut(StrEnum):
    """Why a sample never came to its end. Files store these words."""

    TOKEN_CAP = "token_cap"
    CONTEXT = "context"  # a `length` finish below the cap
    LENGTH = "length"  # one of those two, with no token count to tell which
    REPETITION = "repetition"
    REASONING = "reasoning"  # the model stopped while it was still reasoning


@dataclass(frozen=True)
class Sample:
    content: str  # as the server sent it
    text: str  # the part that is graded, or shown to the teacher
    cut: Cut | None = None
    tokens: int | None = None  # None where the server gave no count for this sample alone
    logprob: float | None = None  # the mean over its tokens
    reasoned_apart: bool = False  # the server sent reasoning in a field of its own
    prompt_tokens: int | None = None  # how much of the prompt the server says that it read

    @property
    def capped(self) -> bool:
        return self.cut is not None

    @property
    def closes_reasoning(self) -> bool:
        return re.search(REASONING_CLOSES, self.content) is not None

    def without_reasoning(self) -> Self:
        rest = after_reasoning(self.content)
        if rest is None or (self.reasoned_apart and not rest.strip()):
            return replace(self, text="", cut=self.cut or Cut.REASONING)
        return replace(self, text=rest)


def parse_samples(reply: Any, *, max_tokens: int) -> list[Sample]:
    choices = reply.get("choices") if isinstance(reply, dict) else None
    if not isinstance(choices, list) or not choices or not all(isinstance(choice, dict) for choice in choices):
        raise RequestFailed(f"the reply holds no choices: {reply}")
    # With several choices, usage is their sum on vLLM and the first one's on llama.cpp: neither can be shared out.
    usage, prompt_tokens = _usage(reply, "completion_tokens"), _usage(reply, "prompt_tokens")
    samples = [_sample(choice, usage if len(choices) == 1 else None, prompt_tokens, max_tokens) for choice in choices]
    # Either way it bounds the first choice, and a context that one choice fills is as full for the others.
    if samples[0].cut == Cut.LENGTH and usage is not None and usage < max_tokens:
        return [replace(sample, cut=Cut.CONTEXT) if sample.cut == Cut.LENGTH else sample for sample in samples]
    return samples


def _usage(reply: dict[str, Any], name: str) -> int | None:
    usage = reply.get("usage")
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) and count > 0 else None  # some gateways fill usage with zeros


def _sample(choice: dict[str, Any], tokens: int | None, prompt_tokens: int | None, max_tokens: int) -> Sample:
    if isinstance(choice.get("token_ids"), list):  # vLLM, when asked to return_token_ids
        tokens = len(choice["token_ids"])
    reason, message = choice.get("finish_reason"), choice.get("message")
    # Without a reason, only the count can tell whether the cap was hit.
    if reason not in (*FINISH_REASONS, *_CUT_SHORT) and (reason is not None or tokens is None):
        raise RequestFailed(f"the server ended a sample with finish_reason {reason!r}")
    if not isinstance(message, dict):
        raise RequestFailed("the reply holds a choice without a message")
    cut = _cut(reason, tokens, max_tokens)
    reasoned_apart = bool(message.get("reasoning") or message.get("reasoning_content"))
    text = message.get("content")
    if text is None and (cut or reasoned_apart or message.get("refusal")):
        text = ""  # the model ran, and never came to an answer
    if not isinstance(text, str):
        raise RequestFailed("the reply holds a message without text")
    # Half a surrogate pair is valid JSON, but neither a request nor a table can carry it.
    text = text.encode(errors="replace").decode()
    return Sample(text, text, cut, tokens, _mean_logprob(choice), reasoned_apart, prompt_tokens)


def _cut(reason: str | None, tokens: int | None, max_tokens: int) -> Cut | None:
    # An answer may come to its own end with the last token that it is allowed.
    longest = max_tokens if reason in FINISH_REASONS else max_tokens - 1
    if tokens is not None and tokens > longest:
        return Cut.TOKEN_CAP
    if reason == "length":
        return Cut.LENGTH if tokens is None else Cut.CONTEXT
    return Cut.REPETITION if reason == "repetition" else None


def _mean_logprob(choice: dict[str, Any]) -> float | None:
    """None unless every token has a usable value: a mean without the least likely tokens would flatter the sample."""
    try:
        values = [token["logprob"] for token in choice["logprobs"]["content"]]
        return fmean(values) if values and all(_UNKNOWN_LOGPROB < value < 1 for value in values) else None
    except (KeyError, TypeError):
        return None
