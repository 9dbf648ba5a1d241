"""Draw samples from an OpenAI-compatible server, with a bound on the requests in flight."""

import asyncio
import re
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, Self, TypeVar

from rarscope.core.annotate.replies import RequestFailed, Sample, parse_samples
from rarscope.core.annotate.transport import KEY_VARIABLE, Connection, Rejected, Transport, api_key
from rarscope.core.annotate.unfinished import KeptReplies
from rarscope.core.data.errors import Notice

# A pool scans all of its connections for each request, so several small ones are faster than one large.
_SLOTS_A_POOL = 16
_LONGEST_REASON = 400
_WRONG_KEY = f"Check the key in {KEY_VARIABLE}"
_REFUSALS = {401: _WRONG_KEY, 403: _WRONG_KEY, 404: "Check --model, and that --base-url ends in /v1"}
_Result = TypeVar("_Result")


class ServerRefused(RequestFailed):
    """The key, the address, the model or the server's setup is wrong, so the run must stop."""


class ModelClient:
    def __init__(self, connection: Connection, warn: Callable[[Notice], None]) -> None:
        self._samples_per_request = connection.samples_per_request
        self._wants_max_completion_tokens = False
        self._slots = asyncio.Semaphore(connection.concurrency)
        self._transports = [Transport(connection, warn) for _ in range(0, connection.concurrency, _SLOTS_A_POOL)]
        self._free = [self._transports[slot // _SLOTS_A_POOL] for slot in range(connection.concurrency)]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        for transport in self._transports:
            await transport.pool.aclose()

    async def wait_for_room(self) -> None:
        """Return once every request queued so far has been sent and a slot is free."""
        async with self._slots:
            pass

    async def sample(self, fields: dict[str, Any], seeds: range, kept: KeptReplies) -> list[Sample]:
        """One sample for each seed and in their order, which is unrelated to which finished first."""
        size = self._samples_per_request
        batches = await together(self._fill(fields, seeds[at : at + size], kept) for at in range(0, len(seeds), size))
        return [sample for batch in batches for sample in batch]

    async def _fill(self, fields: dict[str, Any], seeds: range, kept: KeptReplies) -> list[Sample]:
        # Some models refuse any n, even 1.
        body = {**fields, "seed": seeds.start, **({"n": len(seeds)} if len(seeds) > 1 else {})}
        if (samples := kept.get(body)) is None:
            samples = (await self.request(body))[: len(seeds)]
            kept.add(body, samples)
        # A server that ignores n returns one choice: the rest are asked for singly, each with its own seed.
        singles = await together(self._fill(fields, range(seed, seed + 1), kept) for seed in seeds[len(samples) :])
        return samples + [single for (single,) in singles]

    async def request(self, body: dict[str, Any]) -> list[Sample]:
        async with self._slots:
            transport = self._free.pop()
            try:
                return parse_samples(await self._post_with_cap(transport, body), max_tokens=body["max_tokens"])
            except (RequestFailed, ValueError) as error:  # ValueError: a body that is not JSON
                if isinstance(error, Rejected) and error.status in _REFUSALS:
                    raise ServerRefused(f"{_reason(error)}. {_REFUSALS[error.status]}") from None
                raise RequestFailed(_reason(error)) from None
            finally:
                self._free.append(transport)

    async def _post_with_cap(self, transport: Transport, body: dict[str, Any]) -> object:
        """Send the cap as max_tokens until the server asks for its newer name, which older servers silently ignore."""
        if not self._wants_max_completion_tokens:
            try:
                return await transport.post(body)
            except Rejected as error:
                if error.status not in (400, 422) or "max_completion_tokens" not in str(error):
                    raise
        renamed = {"max_completion_tokens" if name == "max_tokens" else name: value for name, value in body.items()}
        reply = await transport.post(renamed)
        self._wants_max_completion_tokens = True  # only once it has worked: a prompt too long may draw the name too
        return reply


def _reason(error: Exception) -> str:
    """One short line without the key, which some servers quote back, and with nothing that a terminal would act on."""
    # JSON and addresses may escape any sign in it, as in \/, \u003d or %2B.
    quoted = re.sub(r"\W", lambda sign: rf"(?:\\*{re.escape(sign[0])}|(?i:(?:\\+u00|%){ord(sign[0]):02x}))", api_key())
    reason = re.sub(quoted, "[key]", str(error)) if quoted else str(error)
    return "".join(filter(str.isprintable, " ".join(reason.split())))[:_LONGEST_REASON]


async def together(jobs: Iterable[Coroutine[Any, Any, _Result]]) -> list[_Result]:
    """Run jobs at once and return their results in order. The first failure cancels the rest and is raised bare."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
