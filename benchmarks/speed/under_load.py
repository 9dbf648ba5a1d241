"""Many sessions at once, and many files in a row."""

import statistics
import subprocess
from collections.abc import Iterator

import pandas as pd

from benchmarks.browser import Dashboard, chromium, serve_dashboard
from benchmarks.speed.files import Files, with_scores
from benchmarks.speed.lines import Line


def sessions(files: Files) -> Iterator[Line]:
    """Eight files of one name, dropped before any has been read."""
    paths = [files.folder / f"session-{seed}" / "mine.csv" for seed in range(8)]
    for seed, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        with_scores(30_000, seed=seed).to_csv(path, index=False)
    expected = [f"{(pd.read_csv(path)['delta_rar'] > 0).sum():,}" for path in paths]
    assert len(set(expected)) == len(paths), "the files must be told apart by their counts"
    with chromium() as browser, serve_dashboard() as server:
        tabs = [Dashboard(browser, server.url) for _ in paths]
        for tab, path in zip(tabs, paths, strict=True):
            tab.drop(path)
        for tab in tabs:
            tab.sidebar.locator(".rs-file", has_text="mine.csv").wait_for()
            tab.settle()
        right = sum(tab.metric("Helped").inner_text() == own for tab, own in zip(tabs, expected, strict=True))
    yield Line("Eight sessions, eight files", f"{right} of 8 see their own figures", "", "", "all", right == 8)


def uploads(files: Files) -> Iterator[Line]:
    paths = [files.with_text(30_000, seed) for seed in range(2)]
    resident = []
    with chromium() as browser, serve_dashboard() as server:
        tab = Dashboard(browser, f"{server.url}/payoff")
        for path in 15 * paths:
            tab.open(path)
            resident.append(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.pid)])) * 1024 / 1e6)
    middle, last = statistics.median(resident[10:20]), statistics.median(resident[20:])
    work = "Server memory over uploads 21 to 30, against 11 to 20"
    yield Line(
        work, f"{last:.0f} MB", f"{middle:.0f} MB", f"{last / middle:.2f}×", "at most 1.1×", last <= 1.1 * middle
    )
