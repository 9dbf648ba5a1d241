"""Record docs/drag.gif: the threshold being dragged on the simulated sample. Run `make animation`."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.browser import Dashboard, chromium, serve_dashboard

_CLIP = {"x": 265, "y": 56, "width": 905, "height": 684}
_THRESHOLDS = np.r_[np.linspace(0.3, -0.25, 12), np.linspace(-0.2, 0.25, 10)]
_ARROW = np.array([(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)])


def frame_at(tab: Dashboard, threshold: float) -> Image.Image:
    """A screenshot leaves the pointer out, so it is drawn in."""
    x, y = tab.point_on("payoff", threshold, depth=0.8)
    tab.page.mouse.move(x, y)
    frame = Image.open(io.BytesIO(tab.page.screenshot(clip=_CLIP))).convert("RGB")
    arrow = _ARROW + np.array([x - _CLIP["x"], y - _CLIP["y"]])
    ImageDraw.Draw(frame).polygon(arrow.ravel().tolist(), "black", "white")
    return frame


with chromium() as browser, serve_dashboard() as server:
    tab = Dashboard(browser, f"{server.url}/payoff?by=probe_strong&threshold=0.3", size=(1180, 800))
    tab.page.mouse.move(*tab.point_on("payoff", 0.3))
    tab.page.mouse.down()
    frames = [frame_at(tab, threshold) for threshold in _THRESHOLDS]
first, *others = (frame.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2) for frame in frames)
first.save(Path(__file__).parents[1] / "docs" / "drag.gif", save_all=True, append_images=others, duration=220, loop=0)
