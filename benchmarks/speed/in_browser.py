"""From a gesture to the frame that shows its result, timed inside Chromium."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.browser import Dashboard, Server, chromium, serve, serve_dashboard
from benchmarks.speed.files import DETECTORS, Files
from benchmarks.speed.lines import Line, within

_BARE = [sys.executable, "-m", "streamlit", "run", str(Path(__file__).with_name("bare_page.py"))]
_QUIET = ["--server.headless=true", "--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
# The baseline gets the product's own speed settings, so that the ratio shows the page and not its configuration.
_TUNED = ["--server.fileWatcherType=none", "--runner.postScriptGC=false"]

_MAIN_PAGES = {"Deltas": "", "Payoff": "payoff", "Detectors": "detectors", "Winner's curse": "winners_curse"}

_WATCH = """(gesture) => {
    const drawn = () => {
        const chart = document.querySelector('[data-testid="stMain"] .js-plotly-plot');
        if (!chart?._fullData || !chart.querySelector('.trace')) return null;
        return JSON.stringify(chart._fullData.map((trace) => [trace.x?.[0], trace.y?.[0], trace.y?.[30]]));
    };
    const before = drawn();
    window.repainted = new Promise((done) => window.addEventListener(gesture, () => {
        const started = performance.now();
        const look = () => {
            const now = drawn();
            if (now === null || now === before) requestAnimationFrame(look);
            else setTimeout(() => done(performance.now() - started));
        };
        look();
    }, {once: true, capture: true}));
}"""

_WATCH_LOAD = """window.repainted = new Promise((done) => {
    const look = () => {
        if (document.querySelector('.js-plotly-plot .trace')) setTimeout(() => done(performance.now()));
        else requestAnimationFrame(look);
    };
    look();
});"""

# A task queued from an animation frame runs once that frame has been painted.
_WATCH_MOVE = """() => {
    const sentence = () => document.querySelector('.rs-answer').textContent, before = sentence();
    window.repainted = new Promise((done, fail) => window.addEventListener('pointermove', (move) => {
        requestAnimationFrame(() => setTimeout(() => {
            if (sentence() === before) fail(new Error('the sentence did not follow'));
            done(performance.now() - move.timeStamp);
        }));
    }, {once: true, capture: true}));
}"""


def _serve_bare() -> AbstractContextManager[Server]:
    return serve([*_BARE, *_QUIET, *_TUNED], "--server.port")


def _timed(tab: Dashboard, event: str, gesture: Callable[[], None]) -> float:
    tab.page.evaluate(_WATCH, event)
    gesture()
    milliseconds = tab.page.evaluate("window.repainted")
    tab.settle()
    return milliseconds / 1000


def _drag(tab: Dashboard, chart: str) -> tuple[list[float], int]:
    """The seconds from each move of one drag to its frame, and the number of requests made before the release."""
    box, mouse = tab.chart(chart).locator(".nsewdrag").bounding_box(), tab.page.mouse
    assert box is not None
    places = [(box["x"] + box["width"] * step / 16, box["y"] + box["height"] / 2) for step in range(3, 14)]
    mouse.move(*places[0])
    mouse.down()
    before, seconds = tab.messages_sent + len(tab.requests), []
    for place in places[1:]:
        tab.page.evaluate(_WATCH_MOVE)
        mouse.move(*place)
        seconds.append(tab.page.evaluate("window.repainted") / 1000)
    requests = tab.messages_sent + len(tab.requests) - before
    mouse.up()
    tab.settle()
    return seconds, requests


def _drag_line(work: str, tab: Dashboard, chart: str, baseline: Dashboard) -> Line:
    moves, redraws, requests = [], [], 0
    for _ in range(3):
        seconds, made = _drag(tab, chart)
        moves, requests = moves + seconds, requests + made
        redraws += [
            _timed(baseline, "keydown", partial(baseline.slider.press, key)) for key in 2 * ["PageDown", "PageUp"]
        ]
    line = within(work, statistics.median(moves), statistics.median(redraws), 0.2)
    result, target = f"{line.result}, {requests} requests", f"{line.target}, none"
    return replace(line, result=result, target=target, met=line.met and not requests)


def pointer_move(files: Files, rows: int) -> Iterator[Line]:
    path = files.with_text(rows) if rows <= 300_000 else files.without_text(rows)
    with chromium() as browser, _serve_bare() as bare, serve_dashboard(str(path)) as server:
        baseline = Dashboard(browser, bare.url)
        for title, page, chart, by in (
            ("Payoff", "payoff", "payoff", DETECTORS[0]),
            ("Winner's curse", "winners_curse", "curse", "delta"),
        ):
            with closing(Dashboard(browser, f"{server.url}/{page}?by={by}&threshold=0.25")) as tab:
                yield _drag_line(f"Pointer move to frame on {title}, {rows:,} rows", tab, chart, baseline)


def many_detectors(files: Files) -> Iterator[Line]:
    def first_visit(detectors: int) -> float:
        path = files.probe_sweep(detectors)
        with serve_dashboard(str(path)) as server, closing(Dashboard(browser, server.url)) as tab:
            started = time.perf_counter()
            tab.visit("Detectors")
            return time.perf_counter() - started

    with chromium() as browser:
        yield within("The Detectors page, 800 detectors against 80", first_visit(800), first_visit(80), 10)


def drop_to_chart(files: Files) -> Iterator[Line]:
    path = files.with_text(30_000)

    def in_a_new_tab(url: str) -> float:
        with closing(Dashboard(browser, url)) as tab:
            return _timed(tab, "drop", partial(tab.drop, path))

    with chromium() as browser, _serve_bare() as bare, serve_dashboard() as server:
        turns = [(in_a_new_tab(server.url), in_a_new_tab(bare.url)) for _ in range(6)]
    ours, baseline = (statistics.median(own[1:]) for own in zip(*turns, strict=True))
    yield within(f"Drop to first chart, 30,000 rows ({path.stat().st_size / 1e6:.0f} MB)", ours, baseline, 1.5)


def first_visits(files: Files) -> Iterator[Line]:
    """From opening a page's address, which starts a new session, to its first chart.

    The first turn is left out: compiling Streamlit's own scripts would swamp the difference between the pages.
    """

    def seconds(url: str) -> float:
        tab.start(url)
        return tab.page.evaluate("window.repainted") / 1000

    with chromium() as browser, _serve_bare() as bare, serve_dashboard() as server:
        tab = Dashboard(browser, bare.url)
        tab.page.add_init_script(_WATCH_LOAD)
        urls = [bare.url, *(f"{server.url}/{path}" for path in _MAIN_PAGES.values())]
        turns = [list(map(seconds, urls)) for _ in range(6)]
    baseline, *ours = (statistics.median(own[1:]) for own in zip(*turns, strict=True))
    for title, found in zip(_MAIN_PAGES, ours, strict=True):
        yield within(f"First visit to {title} on the sample, to its first chart", found, baseline, 1.5)
