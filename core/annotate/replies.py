"""Turn a chat completion into samples, refusing any reply that is not a finished or capped answer."""

from dataclasses import dataclass
from typing import Any

# Other reasons ("abort", "error", "content_filter") mean the server cut in, which says nothing about the model.
_FINISHED = ("stop", "eos", "eos_token", "stop_sequence", "end_turn")


class RequestFailed(Exception):
    """A request gave no usable answer. Its question is left for the next run and is never graded."""


@dataclass(frozen=True)
class Sample:
    text: str
    capped: bool
    tokens: int | None  # None where the server gave no count for this sample alone


def parse_samples(reply: Any, *, max_tokens: int) -> list[Sample]:
    choices = reply.get("choices") if isinstance(reply, dict) else None
    if not isinstance(choices, list) or not choices or not all(isinstance(choice, dict) for choice in choices):
        raise RequestFailed(f"the reply holds no choices: {reply}")
    # With several choices, usage is their sum on vLLM and the first one's on llama.cpp: neither can be shared out.
    usage = reply.get("usage") if len(choices) == 1 else None
    return [_sample(choice, _token_count(choice, usage), max_tokens) for choice in choices]


def _token_count(choice: dict[str, Any], usage: Any) -> int | None:
    if isinstance(choice.get("token_ids"), list):  # vLLM, when asked to return_token_ids
        return len(choice["token_ids"])
    count = usage.get("completion_tokens") if isinstance(usage, dict) else None
    return count if isinstance(count, int) and count > 0 else None  # some gateways fill usage with zeros


def _sample(choice: dict[str, Any], tokens: int | None, max_tokens: int) -> Sample:
    reason, message = choice.get("finish_reason"), choice.get("message")
    # Without a reason, only the count can tell whether the cap was hit.
    if reason not in (*_FINISHED, "length") and (reason is not None or tokens is None):
        raise RequestFailed(f"the server ended a sample with finish_reason {reason!r}")
    if not isinstance(message, dict):
        raise RequestFailed("the reply holds a choice without a message")
    capped = reason == "length" or (tokens is not None and tokens >= max_tokens)
    text = message.get("content")
    if text is None and (capped or any(message.get(part) for part in ("reasoning", "reasoning_content", "refusal"))):
        text = ""  # the model ran, and never came to an answer
    if not isinstance(text, str):
        raise RequestFailed("the reply holds a message without text")
    # Half a surrogate pair is valid JSON, but neither a request nor a table can carry it.
    return Sample(text.encode(errors="replace").decode(), capped, tokens)
