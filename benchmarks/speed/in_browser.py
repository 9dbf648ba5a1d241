"""From a gesture to the frame that shows its result, timed inside Chromium."""

import statistics
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path

from benchmarks.browser import Dashboard, Server, chromium, serve, serve_dashboard
from benchmarks.speed.files import DETECTORS, Files
from benchmarks.speed.lines import Line, within

_BARE = [sys.executable, "-m", "streamlit", "run", str(Path(__file__).with_name("bare_page.py"))]
_QUIET = ["--server.headless=true", "--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
# The baseline gets the product's own speed settings, so that the ratio shows the page and not its configuration.
_TUNED = ["--server.fileWatcherType=none", "--runner.postScriptGC=false"]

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


def _serve_bare() -> AbstractContextManager[Server]:
    return serve([*_BARE, *_QUIET, *_TUNED], "--server.port")


def _timed(tab: Dashboard, event: str, gesture: Callable[[], None]) -> float:
    tab.page.evaluate(_WATCH, event)
    gesture()
    milliseconds = tab.page.evaluate("window.repainted")
    tab.settle()
    return milliseconds / 1000


def _median_move(*tabs: Dashboard) -> list[float]:
    turns = [
        [_timed(tab, "keydown", partial(tab.main.get_by_role("slider").press, key)) for tab in tabs]
        for key in 16 * ["PageDown", "PageUp"]
    ]
    return [statistics.median(own[2:]) for own in zip(*turns, strict=True)]


def threshold_move(files: Files) -> Iterator[Line]:
    with chromium() as browser, _serve_bare() as bare:
        baseline = Dashboard(browser, bare.url)
        for rows, path in ((30_000, files.with_text(30_000)), (3_000_000, files.without_text(3_000_000))):
            with serve_dashboard(str(path)) as server:
                for page, by in (("payoff", DETECTORS[0]), ("winners_curse", "delta")):
                    tab = Dashboard(browser, f"{server.url}/{page}?by={by}&threshold=0.25")
                    where = "Payoff" if page == "payoff" else "Winner's curse"
                    yield within(f"Threshold move on {where}, {rows:,} rows", *_median_move(tab, baseline), 1.5)
                    tab.close()


def drop_to_chart(files: Files) -> Iterator[Line]:
    path = files.with_text(30_000)

    def in_a_new_tab(url: str) -> float:
        with closing(Dashboard(browser, url)) as tab:
            return _timed(tab, "drop", partial(tab.drop, path))

    with chromium() as browser, _serve_bare() as bare, serve_dashboard() as server:
        turns = [(in_a_new_tab(server.url), in_a_new_tab(bare.url)) for _ in range(8)]
    ours, baseline = (statistics.median(own[1:]) for own in zip(*turns, strict=True))
    yield within(f"Drop to first chart, 30,000 rows ({path.stat().st_size / 1e6:.0f} MB)", ours, baseline, 2)
