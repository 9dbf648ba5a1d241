"""Ask Math-Verify whether two answers are equal, in a process that can be killed.

It evaluates what the model wrote, and a tower of powers never finishes. Its own time limit is an alarm signal, which
needs the main thread of a POSIX system and would hold up every request in flight.
"""

import atexit
import json
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rarscope.core.annotate.replies import RequestFailed
from rarscope.core.data.errors import RarscopeError

TIME_LIMIT = 5  # seconds for one answer, as in Math-Verify


class Comparison(NamedTuple):
    equal: bool
    spelling: str | None  # the answer as SymPy prints it, or None if it is not mathematics


def compare(gold: str, answer: str) -> Comparison:
    """Compare two pieces of LaTeX, or raise `TimeoutError`."""
    if (comparison := _compare_once(gold, answer)) is None:
        raise TimeoutError
    return comparison


@lru_cache(maxsize=4096)
def _compare_once(gold: str, answer: str) -> Comparison | None:
    """None means that the time ran out, which is remembered too."""
    return _WORKER.compare(gold, answer)


class _Worker:
    """Starts on first use, and again after it has been killed."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def compare(self, gold: str, answer: str) -> Comparison | None:
        with self._lock:
            process = self._process = self._process or self._start()
            assert process.stdin is not None and process.stdout is not None  # noqa: PT018
            timed_out = threading.Event()

            def give_up() -> None:
                timed_out.set()
                process.kill()

            timer = threading.Timer(TIME_LIMIT, give_up)
            timer.start()
            with suppress(OSError):  # a process that has died gives no reply, which is dealt with below
                process.stdin.write(json.dumps([gold, answer]).encode() + b"\n")
                process.stdin.flush()
            reply = process.stdout.readline()
            timer.cancel()
            timer.join()
            if reply and not timed_out.is_set():
                return Comparison(*json.loads(reply))
            self._stop()
            if timed_out.is_set():
                return None
            raise RequestFailed("the process that grades answers ended unexpectedly")

    def _start(self) -> subprocess.Popen[bytes]:
        # -P keeps this folder's modules from hiding those of the libraries.
        command = [sys.executable, "-P", str(Path(__file__).with_name("mathematics_worker.py"))]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert process.stdout is not None
        if not process.stdout.readline():
            process.communicate()
            raise RarscopeError('Math-Verify did not start. To see why, run: python -c "import math_verify"')
        return process

    def _stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
            self._process = None


_WORKER = _Worker()
