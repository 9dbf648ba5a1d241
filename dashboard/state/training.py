"""Training in a thread of its own, so that the pages stay usable meanwhile."""

import threading

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.table import Table
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.learned import learned_for
from rarscope.dashboard.state.pipeline import as_declared

_BEFORE_THE_CURVE = 0.6  # This share of the time goes to the detector itself.


class _Stopped(Exception):
    """Raised inside the thread, to end it."""


class Training:
    """One run. It leaves its result where `pipeline.results_for` looks, so these choices then take effect at once.

    Attributes:
        fraction: How far it is.
        message: What it is doing.
        error: Why it failed, if it did.
    """

    def __init__(self, table: Table, choices: Choices) -> None:
        self.table, self.choices = table, choices
        self.fraction, self.message = 0.0, "Starting to learn"
        self.error: str | None = None
        self._stopped = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> bool:
        """Wait this long at most, and return whether it has ended."""
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def stop(self) -> None:
        """End it at its next step."""
        self._stopped = True

    def _report(self, fraction: float, message: str) -> None:
        if self._stopped:
            raise _Stopped
        self.fraction, self.message = _BEFORE_THE_CURVE * fraction, message

    def _run(self) -> None:
        try:
            learned = learned_for(self.table, as_declared(self.table, self.choices), self.choices, self._report)
            self._report(1.0, "Learning from fewer rows, for the learning curve")
            _ = learned.curve
        except RarscopeError as error:
            self.error = str(error)
        except MemoryError:
            self.error = "There is not enough memory to learn from these inputs. Use fewer rows or shorter text."
        except _Stopped:
            pass
