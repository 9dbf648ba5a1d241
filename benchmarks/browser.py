"""Drive the dashboard in Chromium on loopback. The browser tests and the benchmarks share this."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright
from playwright.sync_api import TimeoutError as BrowserTimeout

RARSCOPE = [str(Path(sys.executable).with_name("rarscope"))]
PAGES = ("Deltas", "Payoff", "Detectors", "Winner's curse", "Learn", "Questions", "Data")
PATIENCE_MS = int(os.environ.get("PATIENCE_MS", 90_000))
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=PATIENCE_MS)


def chromium_path() -> str | None:
    return os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=_QUIET)
        yield browser
        browser.close()


@dataclass(frozen=True)
class Server:
    url: str
    pid: int


@contextmanager
def serve(command: Sequence[str], port_flag: str = "--port", **popen: Any) -> Iterator[Server]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([*command, f"{port_flag}={port}"], stdout=log, stderr=log, **popen)
        try:
            deadline = time.monotonic() + 300
            while not _listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"The server did not start:\n{log.read()}")
                time.sleep(0.1)
            yield Server(f"http://127.0.0.1:{port}", process.pid)
        finally:
            process.kill()
            process.wait()


def serve_dashboard(*arguments: str) -> Any:
    return serve([*RARSCOPE, "dashboard", *arguments, "--no-browser"])


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Dashboard:
    """One browser tab, used as a person would use it."""

    def __init__(self, browser: Browser, url: str, *, size: tuple[int, int] = (1440, 900), dark: bool = False) -> None:
        context = browser.new_context()
        context.set_default_timeout(PATIENCE_MS)
        self.page: Page = context.new_page()
        self.requests: list[str] = []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.messages_sent = 0
        self.page.on("websocket", lambda socket: socket.on("framesent", self._count_message))
        self.start(url, size=size, dark=dark)

    def start(self, url: str, *, size: tuple[int, int] = (1440, 900), dark: bool = False) -> None:
        """Begin a new session, as a first-time visitor."""
        self.page.context.clear_cookies()
        self.page.set_viewport_size({"width": size[0], "height": size[1]})
        self.page.emulate_media(color_scheme="dark" if dark else "light")
        self.page.goto(url)
        self.answer.wait_for()
        self.settle()

    def _count_message(self, _: object) -> None:
        self.messages_sent += 1

    @property
    def slider(self) -> Locator:
        return self.main.get_by_role("slider")

    @property
    def main(self) -> Locator:
        return self.page.get_by_test_id("stMain")

    @property
    def sidebar(self) -> Locator:
        return self.page.get_by_test_id("stSidebar")

    @property
    def answer(self) -> Locator:
        return self.main.locator(".rs-answer").first

    def metric(self, label: str) -> Locator:
        named = self.page.locator(".rs-label").get_by_text(label, exact=True)
        return self.page.locator(".rs-readout").filter(has=named).last.locator("b")

    def chart(self, name: str) -> Locator:
        return self.page.locator(f".st-key-chart-{name} .js-plotly-plot")

    def settle(self) -> None:
        """Wait until the script has been idle, with nothing stale on the page, for a moment."""
        self.page.evaluate("window.busyAt = performance.now()")
        self.page.wait_for_function(
            """() => {
                const idle = document.querySelector('[data-test-script-state="notRunning"]');
                if (!idle || document.querySelector('[data-stale="true"], [data-testid="stSkeleton"], .rs-moving'))
                    window.busyAt = performance.now();
                return performance.now() - window.busyAt > 350;
            }""",
            polling=40,  # Asking on every frame would keep the browser drawing.
        )
        assert not self.page.get_by_test_id("stException").all_inner_texts()

    def visit(self, name: str) -> None:
        self.page.get_by_test_id("stTopNavLink").filter(has_text=name).last.click()
        expect(self.page).to_have_title(f"{name} · rarscope")
        self.settle()

    def drop(self, path: Path | list[Path], zone: Locator | None = None) -> None:
        """A real drop event, carrying the bytes of one file or several, on the first drop zone in `zone`."""
        self.drop_on((zone or self.sidebar).get_by_test_id("stFileUploaderDropzone").first, path)

    def drop_on(self, target: Locator, path: Path | list[Path]) -> None:
        self.page.evaluate(
            "document.body.append(Object.assign(document.createElement('input'), {type: 'file', id: 'held', hidden: "
            "true, multiple: true}))"
        )
        self.page.locator("#held").set_input_files(path)
        transfer = self.page.evaluate_handle(
            """() => {
                const held = document.getElementById('held'), transfer = new DataTransfer();
                for (const file of held.files) transfer.items.add(file);
                held.remove();
                return transfer;
            }"""
        )
        target.dispatch_event("drop", {"dataTransfer": transfer})

    def open(self, path: Path) -> None:
        self.drop(path)
        expect(self.sidebar.locator(".rs-file b")).to_have_text(path.name)
        self.settle()

    def choose(self, label: str, option: str) -> None:
        box = self.page.get_by_role("combobox", name=label)
        box.scroll_into_view_if_needed()
        self.settle()  # A scroll that ends after the click would close the list again.
        box.click()
        choice = self.page.get_by_role("option", name=option, exact=True)
        try:
            choice.click(timeout=PATIENCE_MS / 6)
        except BrowserTimeout:  # On a busy machine a late layout shift can close it too.
            box.click()
            choice.click()
        self.settle()

    def type(self, label: str, text: str) -> None:
        box = self.page.get_by_label(label, exact=True)
        box.fill(text)
        box.press("Enter")
        self.settle()

    def point_on(self, name: str, x: float, depth: float = 0.5) -> tuple[float, float]:
        """Where in the window `x`, in the chart's own units, lies at `depth` of the way down the chart."""
        self.chart(name).scroll_into_view_if_needed()
        return self.chart(name).evaluate(
            """(chart, [x, depth]) => {
                const {xaxis, yaxis} = chart._fullLayout, box = chart.getBoundingClientRect();
                return [box.left + xaxis._offset + xaxis.d2p(x), box.top + yaxis._offset + yaxis._length * depth];
            }""",
            [x, depth],
        )

    def hover_curve(self, name: str, x: float, depth: float = 0.5) -> None:
        self.page.mouse.move(*self.point_on(name, x, depth), steps=3)
        expect(self.chart(name).locator(".hoverlayer")).not_to_be_empty()

    def click_curve(self, name: str, x: float, depth: float = 0.5) -> None:
        self.page.mouse.click(*self.point_on(name, x, depth))
        self.settle()

    def download(self, button: Locator, folder: Path) -> Path:
        with self.page.expect_download() as started:
            button.click()
        path = folder / started.value.suggested_filename
        started.value.save_as(path)
        return path

    def close(self) -> None:
        self.page.context.close()
