"""Everything that decides what a sample looks like. Each row stores it, and a run resumes only under the same."""

from dataclasses import asdict, dataclass
from typing import Any

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.prompts import Messages, Prompts

# Set here, or able to change the reply's shape, so an override would make the stored settings untrue.
_OWN_REQUEST_FIELDS = ("model", "messages", "n", "seed", "stream", "temperature", "top_p", "max_tokens")


@dataclass(frozen=True, kw_only=True)
class Settings:
    k: int
    temperature: float
    top_p: float
    max_tokens: int
    rewrite_max_tokens: int
    seed: int
    keep_texts: bool
    extra_body: dict[str, Any] | None = None  # server-specific request fields, such as top_k
    logprobs: bool = False
    staged: bool = False  # If so, k is that of the first round.

    def __post_init__(self) -> None:
        for name in (*_OWN_REQUEST_FIELDS, "max_completion_tokens"):
            if name in (self.extra_body or {}):
                raise RarscopeError(f"--extra-body cannot set '{name}': rarscope controls it. See the other options.")


@dataclass(frozen=True)
class Recipe:
    model: str
    prompts: Prompts
    settings: Settings
    format: int = 2  # A file keeps the columns of the format in which it was begun.
    with_entropy: bool = False  # A file that has a column of the answers' entropy gets it on every row.

    def request_fields(self, messages: Messages, *, max_tokens: int) -> dict[str, Any]:
        """A chat request without its n and seed."""
        return {
            # Left to itself, llama.cpp sends twenty alternatives for each token.
            **({"logprobs": True, "top_logprobs": 1} if self.settings.logprobs else {}),
            **(self.settings.extra_body or {}),
            "model": self.model,
            "messages": messages,
            "temperature": self.settings.temperature,
            "top_p": self.settings.top_p,
            "max_tokens": max_tokens,
        }

    def differences(self, stored: "Recipe") -> list[str]:
        """How this recipe departs from a stored one, in words."""
        if self == stored:
            return []
        now, before = ({"model": one.model, "format": one.format, **asdict(one.settings)} for one in (self, stored))
        changes = [f"{name} was {before[name]!r}, now {now[name]!r}" for name in now if now[name] != before[name]]
        now, before = asdict(self.prompts), asdict(stored.prompts)
        return changes + [f"the {name} prompt differs" for name in now if now[name] != before[name]]
