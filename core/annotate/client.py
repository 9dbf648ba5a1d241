"""Draw samples from an OpenAI-compatible server, with a bound on the requests in flight."""

import asyncio
import os
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import openai

from rarscope.core.annotate.replies import RequestFailed, Sample, parse_samples
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.prompts import Messages

KEY_VARIABLE = "OPENAI_API_KEY"
# A client scans all of its connections for each request, so several small ones are faster than one large.
_SLOTS_A_CLIENT = 16
_LONGEST_REASON = 400
_Result = TypeVar("_Result")


class ServerRefused(RequestFailed):
    """The key, address or model is wrong, so every other request would fail too."""


@dataclass(frozen=True, kw_only=True)
class Connection:
    """How requests travel. None of it changes a sample, so it is not stored and may change between runs."""

    base_url: str
    concurrency: int
    samples_per_request: int
    timeout: float
    retries: int

    def __post_init__(self) -> None:
        try:
            address = urlsplit(self.base_url)
            valid = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
        except ValueError:
            valid = False
        if not valid or not self.base_url.isprintable():
            raise RarscopeError("--base-url must be an http or https address, such as http://127.0.0.1:8000/v1.")


class ModelClient:
    def __init__(self, connection: Connection) -> None:
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise RarscopeError(f"{KEY_VARIABLE} holds a character that cannot be sent in a header.")
        self._samples_per_request = connection.samples_per_request
        self._wants_max_completion_tokens = False
        self._slots = asyncio.Semaphore(connection.concurrency)
        self._clients = [
            openai.AsyncOpenAI(
                base_url=connection.base_url,
                api_key=self._key or "none",  # the client insists on one; local servers need none
                timeout=openai.Timeout(connection.timeout, connect=min(connection.timeout, 10)),
                max_retries=connection.retries,
            )
            for _ in range(0, connection.concurrency, _SLOTS_A_CLIENT)
        ]
        self._clients_of_free_slots = [self._clients[slot // _SLOTS_A_CLIENT] for slot in range(connection.concurrency)]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        for client in self._clients:
            await client.close()

    async def wait_for_room(self) -> None:
        """Return once every request queued so far has been sent and a slot is free."""
        async with self._slots:
            pass

    async def sample(self, messages: Messages, fields: dict[str, Any], *, k: int, first_seed: int) -> list[Sample]:
        """Exactly k samples in the order of their seeds, which is unrelated to which finished first."""
        seeds, size = range(first_seed, first_seed + k), self._samples_per_request
        batches = await together(
            self._fill(messages, fields, seeds[start : start + size]) for start in range(0, k, size)
        )
        return [sample for batch in batches for sample in batch]

    async def _fill(self, messages: Messages, fields: dict[str, Any], seeds: range) -> list[Sample]:
        samples = await self._request(messages, fields, seeds)
        # A server that ignores n returns one choice: the rest are asked for singly, each with its own seed.
        missing = (seeds[index : index + 1] for index in range(len(samples), len(seeds)))
        singles = await together(self._request(messages, fields, seed) for seed in missing)
        return samples + [single for (single,) in singles]

    async def _request(self, messages: Messages, fields: dict[str, Any], seeds: range) -> list[Sample]:
        body = {**fields, "messages": messages, "n": len(seeds), "seed": seeds.start}
        try:
            reply = await self._post(body)
            return parse_samples(reply, max_tokens=fields["max_tokens"])[: len(seeds)]
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            raise ServerRefused(f"{self._reason(error)}. Check the key in {KEY_VARIABLE}") from None
        except openai.NotFoundError as error:
            raise ServerRefused(f"{self._reason(error)}. Check --model, and that --base-url ends in /v1") from None
        except (openai.OpenAIError, RequestFailed, ValueError) as error:  # ValueError: a body that is not JSON
            raise RequestFailed(self._reason(error)) from None

    async def _post(self, body: dict[str, Any]) -> object:
        async with self._slots:
            client = self._clients_of_free_slots.pop()
            try:
                return await self._post_with_cap(client, body)
            finally:
                self._clients_of_free_slots.append(client)

    async def _post_with_cap(self, client: openai.AsyncOpenAI, body: dict[str, Any]) -> object:
        """Send the cap as max_tokens until the server asks for its newer name, which older servers silently ignore."""
        # Plain JSON rather than the client's models, which are not validated and would hide a missing field.
        post = partial(client.post, "/chat/completions", cast_to=object)
        if not self._wants_max_completion_tokens:
            try:
                return await post(body=body)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if "max_completion_tokens" not in error.message:
                    raise
        renamed = {"max_completion_tokens" if name == "max_tokens" else name: value for name, value in body.items()}
        reply = await post(body=renamed)
        self._wants_max_completion_tokens = True  # only once it has worked: a prompt too long may draw the name too
        return reply

    def _reason(self, error: Exception) -> str:
        """One short line without the key, which some servers quote back."""
        if isinstance(error, openai.APIStatusError):
            reason = f"HTTP {error.status_code}: {error.body or error.message}"
        elif isinstance(error, openai.APITimeoutError):
            reason = "the request timed out (see --timeout)"
        elif isinstance(error, openai.APIConnectionError):
            reason = f"the connection failed ({error.__cause__!r})"
        else:
            reason = str(error)
        reason = reason.replace(self._key, "[key]") if self._key else reason
        return " ".join(reason.split())[:_LONGEST_REASON]


async def together(jobs: Iterable[Coroutine[Any, Any, _Result]]) -> list[_Result]:
    """Run jobs at once and return their results in order. The first failure cancels the rest and is raised bare."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
