"""The files themselves, as a browser draws them."""

import asyncio
import base64
import io
import re
import sys
from contextlib import ExitStack, nullcontext
from xml.etree import ElementTree

import pytest
from fontTools.ttLib import TTFont
from PIL import Image

from benchmarks.browser import chromium_path
from rarscope.core import RarscopeError, analyze, simulate
from rarscope.dashboard.paper import Paper, images
from tests.conftest import require


@pytest.fixture(scope="module", autouse=True)
def browser_path():
    require(chromium_path(), "no Chromium found: install it, or set CHROMIUM to its path")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BROWSER_PATH", chromium_path())
        yield


@pytest.fixture(scope="module")
def draw():
    """One browser for all the tests, started as in a notebook, from a thread that runs an event loop."""

    async def in_a_running_loop():
        return stack.enter_context(images.browser())

    with ExitStack() as stack:
        yield asyncio.run(in_a_running_loop())


def test_a_pdf_has_the_width_asked_for_and_embeds_its_font(paper, draw, tmp_path, monkeypatch):
    monkeypatch.setattr(images, "browser", lambda: nullcontext(draw))
    paper.save("gain-over-random", tmp_path / "gain.PDF")
    pdf = (tmp_path / "gain.PDF").read_bytes()
    (width,) = re.findall(rb"/MediaBox \[0 0 ([\d.]+)", pdf)
    assert float(width) / 72 == pytest.approx(3.3, abs=0.015)
    assert pdf.count(b"/FontFile") == pdf.count(b"/Type /FontDescriptor") > 0


def test_a_png_states_its_size(paper, draw):
    picture = Image.open(io.BytesIO(draw(paper.figure("payoff-by-threshold"), "png")))
    assert picture.info["dpi"][0] == pytest.approx(600, abs=0.1)
    assert picture.width / 600 == pytest.approx(3.3, abs=0.01)


def test_an_svg_has_text_of_seven_points_or_more_and_holds_its_glyphs(draw):
    analysis = analyze(simulate(rows=200, seed=1, k=5), detectors=["probe_weak"])
    on_a_log_axis = Paper(analysis, analysis.select("fisher", 0.05), width=2.5)
    for name in ("payoff-by-threshold", "student-against-teacher", "gain-over-random"):
        image = draw(on_a_log_axis.figure(name), "svg").decode()
        svg = ElementTree.fromstring(image)
        assert svg.get("width") == "2.500in"
        points_a_pixel = 2.5 * 72 / float(svg.get("viewBox").split()[2])
        sizes = re.findall(r"font-size: ?([\d.]+)(px|%)", image)
        assert len(sizes) > 5
        assert {unit for _, unit in sizes} == {"px"}
        assert min(float(size) for size, _ in sizes) * points_a_pixel >= 7
        font = TTFont(io.BytesIO(base64.b64decode(re.search(r"font/woff;base64,(.*?)\)", image)[1])))
        text = "".join(part for each in svg.findall(".//{*}text") for part in each.itertext())
        assert set(text) <= set(map(chr, font.getBestCmap()))
        assert set(re.findall(r"font-family: ?(\w+)", image)) == {font["name"].getBestFamilyName()}


def test_the_browser_is_given_nothing_to_fetch(monkeypatch):
    import kaleido

    started = []

    async def record(browser):
        browser._browser_impl.pre_open()
        page = kaleido.PageGenerator(plotly=browser._plotlyjs, mathjax=browser._mathjax).generate_index()
        started.extend([page, browser._browser_impl.get_cli()])
        raise kaleido.errors.BrowserFailedError

    monkeypatch.setattr(kaleido.Kaleido, "open", record)
    with pytest.raises(RarscopeError, match="stopped working"), images.browser():
        pass
    page, command = started
    assert "plotly.min.js" in page
    assert "http" not in page
    assert "--host-resolver-rules=MAP * ~NOTFOUND" in command


def test_what_is_missing_is_named_with_its_fix(monkeypatch, tmp_path):
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "absent"))
    with pytest.raises(RarscopeError, match="Install Chrome or Chromium"):
        images.check_can_draw("pdf")
    monkeypatch.setitem(sys.modules, "kaleido", None)
    with pytest.raises(RarscopeError, match=rf"Run: {re.escape(sys.executable)} -m pip install .*'kaleido>="):
        images.check_can_draw("pdf")
