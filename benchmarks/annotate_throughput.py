"""Requests a second that `annotate` sustains, against the ceiling of concurrency / delay.

The server is another process on a loopback port and answers each request after a fixed delay. Time runs from its
first request to the end of the run, so it includes grading, saving and the last, half-empty waves.
"""

import asyncio
import json
import multiprocessing
import os
import re
import socket
import statistics
import tempfile
import time
from contextlib import redirect_stderr
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

import click

from rarscope.core.annotate.first_round import annotate_questions
from rarscope.core.annotate.prompts import LOGIC_PROMPTS
from rarscope.core.annotate.questions import Question
from rarscope.core.annotate.settings import Recipe, Settings
from rarscope.core.annotate.transport import Connection

K = 32
REQUESTS_A_QUESTION = 2 * K + 1
TARGET = 0.85
CASES = ((4, 0.05), (16, 0.1), (64, 0.25), (256, 1.0))
SETTINGS = Settings(k=K, temperature=0.7, top_p=1, max_tokens=2048, rewrite_max_tokens=1024, seed=0, keep_texts=False)


def serve(listener: socket.socket, delay: float, first_request: Synchronized, answered: Synchronized) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while request_line := await reader.readline():
            head = request_line + await reader.readuntil(b"\r\n\r\n")
            request = json.loads(await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0])))
            first_request.value = first_request.value or time.time()
            await asyncio.sleep(delay)
            # About 440 tokens, and wrong, so that every question goes on to the teacher.
            text = f"{request['seed']} {'and so on ' * 146}\\boxed{{False}}"
            choice = {"message": {"content": text}, "finish_reason": "stop"}
            body = json.dumps({"choices": [choice], "usage": {"completion_tokens": 440}}).encode()
            answered.value += 1
            writer.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
            )
        writer.close()

    async def listen() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=1024)).serve_forever()

    asyncio.run(listen())


def requests_a_second(concurrency: int, delay: float, seconds: float) -> float:
    count = max(1, round(seconds * concurrency / delay / REQUESTS_A_QUESTION))
    questions = [Question(str(row), "It is so.", "True", "A fact or a rule. " * 40, {}) for row in range(count)]
    first_request, answered = multiprocessing.Value("d", 0), multiprocessing.Value("i", 0)
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener, tempfile.TemporaryDirectory() as folder:
        server = multiprocessing.Process(target=serve, args=(listener, delay, first_request, answered))
        server.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        connection = Connection(base_url=url, concurrency=concurrency, samples_per_request=1, timeout=60, retries=0)
        try:
            with open(os.devnull, "w") as nowhere, redirect_stderr(nowhere):
                recipe = Recipe("fixed-delay", LOGIC_PROMPTS, SETTINGS)
                outcome = annotate_questions(questions, Path(folder, "out.jsonl"), recipe, connection, gate=0.75)
            elapsed = time.time() - first_request.value
        finally:
            server.terminate()
            server.join()
    if outcome.left or answered.value != count * REQUESTS_A_QUESTION:
        raise click.ClickException(f"The run did not finish cleanly: {outcome}")
    return answered.value / elapsed


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--case", "cases", type=(int, float), multiple=True, default=CASES, metavar="CONCURRENCY DELAY")
@click.option("--waves", default=60, help="Length of a run, in delays.")
@click.option("--repeats", default=1, help="Runs of each case; the median is shown.")
def main(cases: tuple[tuple[int, float], ...], waves: int, repeats: int) -> None:
    click.echo("concurrency  delay, s  ceiling, req/s  measured, req/s  share")
    shares = []
    for concurrency, delay in cases:
        ceiling = concurrency / delay
        rate = statistics.median(requests_a_second(concurrency, delay, waves * delay) for _ in range(repeats))
        shares.append(rate / ceiling)
        click.echo(f"{concurrency:11}  {delay:8}  {ceiling:14.0f}  {rate:15.1f}  {shares[-1]:5.0%}")
    if min(shares) < TARGET:
        raise click.ClickException(f"A case is below {TARGET:.0%} of its ceiling.")


if __name__ == "__main__":
    main()
