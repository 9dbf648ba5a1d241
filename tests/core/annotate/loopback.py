"""A scripted OpenAI-compatible server on a loopback port, and a way to run the commands against it."""

import csv
import json
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from click.testing import CliRunner

from rarscope.dashboard.cli import main

REWRITE_MARK = "RESTATED"


@dataclass(frozen=True)
class Request:
    body: dict
    headers: Message

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def side(self):
        if self.prompt.startswith("Rephrase"):
            return "rewrite"
        return "teacher" if REWRITE_MARK in self.prompt else "student"

    @property
    def number(self):
        """Which question this is about, or None for any other prompt."""
        found = re.search(r"(?:Theory|Claim) (\d+)", self.prompt)
        return found and int(found.group(1))

    @property
    def seeds(self):
        return range(self.body["seed"], self.body["seed"] + self.body.get("n", 1))


def correct_in_four(side, number):
    """Of any four consecutive seeds, the student of question i gets i mod 5 right, and its teacher gets 3."""
    return number % 5 if side == "student" else 3


def tokens_for(seed):
    return 10 + seed % 7


def logprobs_for(seed):
    """Two tokens whose mean is minus the seed's last digit."""
    return {"content": [{"token": "a", "logprob": 0.0}, {"token": "b", "logprob": -2.0 * (seed % 10)}]}


def choice(text, finish_reason="stop", **more):
    return {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason, **more}


def completion(*choices, tokens=9, prompt_tokens=None):
    return 200, {"choices": list(choices), "usage": {"completion_tokens": tokens, "prompt_tokens": prompt_tokens}}


def error(status, message="scripted fault"):
    return status, {"error": {"message": message}}


class ModelServer(ThreadingHTTPServer):
    """Answers as a function of prompt and seed. `script(request)` may return (status, body) to answer instead."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.script = lambda request: None
        self.honours_n = True
        self.reply_headers = {"Retry-After-Ms": "1"}
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        self.released = threading.Event()

    def hang(self):
        self.released.wait(30)

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            seeds = request.seeds if self.honours_n else request.seeds[:1]
            wanted = request.body.get("logprobs")
            choices = (choice(self._text(request, seed), logprobs=wanted and logprobs_for(seed)) for seed in seeds)
            return self.script(request) or completion(*choices, tokens=sum(map(tokens_for, seeds)))
        finally:
            with self.lock:
                self.in_flight -= 1

    def _text(self, request, seed):
        if request.side == "rewrite":
            return f"{REWRITE_MARK} with seed {seed}"
        correct = seed % 4 < correct_in_four(request.side, request.number or 0)
        return f"Seed {seed}, so \\boxed{{{correct}}}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # a killed or cancelled client
            super().handle()

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        sent = self.rfile.read(length)
        if len(sent) < length:
            raise ConnectionError
        request = Request(json.loads(sent), self.headers)
        status, body = self.server.answer(request) if self.path.endswith("/v1/chat/completions") else error(404)
        if status is None:
            raise ConnectionError
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        for name, value in self.server.reply_headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass


class Bench:
    """A folder of questions, whose answers are all True, and the commands aimed at one server."""

    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        self.questions, self.output = folder / "questions.csv", folder / "annotated.jsonl"
        self.remeasured = folder / "remeasured.jsonl"
        self.write_questions(5)

    def write_questions(self, count, **columns):
        """Keyword arguments add or replace columns, and None removes one."""
        columns = {
            "id": [f"{number:03}" for number in range(count)],
            "theory": [f"Theory {number}." for number in range(count)],
            "question": [f"Claim {number}." for number in range(count)],
            "answer": ["True"] * count,
        } | columns
        columns = {name: cells for name, cells in columns.items() if cells is not None}
        with self.questions.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])

    def arguments(self, command, *options, source=None):
        paths = (self.questions, self.output) if command == "annotate" else (self.output, self.remeasured)
        fixed = ["--base-url", self.server.url, "--model", "tiny", "--retries", 0]
        fixed += [] if "--keep" in options else ["--k", 4]
        return list(map(str, [command, source or paths[0], "-o", paths[1], *fixed, *options]))

    def annotate(self, *options, exit_code=0, source=None):
        return self.invoke(self.arguments("annotate", *options, source=source), exit_code)

    def remeasure(self, *options, exit_code=0, source=None):
        return self.invoke(self.arguments("remeasure", *options, source=source), exit_code)

    def invoke(self, arguments, exit_code=0):
        self.server.requests.clear()
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    @contextmanager
    def process(self, command, *options):
        """The command in a process of its own, to be interrupted."""
        program = [sys.executable, "-c", "from rarscope.dashboard.cli import main; main()"]
        with subprocess.Popen([*program, *self.arguments(command, *options)], stderr=subprocess.PIPE, text=True) as run:
            try:
                yield run
            finally:
                run.kill()


@contextmanager
def open_bench(folder):
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield Bench(folder, server)
        finally:
            server.released.set()
            server.shutdown()


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def wait_for_lines(path, count):
    deadline = time.monotonic() + 60
    while not path.exists() or path.read_bytes().count(b"\n") < count:
        assert time.monotonic() < deadline, f"{path.name} never reached {count} lines"
        time.sleep(0.01)
