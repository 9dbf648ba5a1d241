"""The files themselves, as a browser draws them."""

import asyncio
import io
import re
import sys
from xml.etree import ElementTree

import pytest
from PIL import Image

from rarscope.core import RarscopeError
from rarscope.dashboard.paper import Paper, images

pytestmark = pytest.mark.usefixtures("browser_path")


def test_a_pdf_has_the_width_asked_for_and_embeds_its_font_even_from_a_notebook(paper, tmp_path):
    async def in_a_running_loop():
        paper.save("gain-over-random", tmp_path / "gain.PDF")

    asyncio.run(in_a_running_loop())
    pdf = (tmp_path / "gain.PDF").read_bytes()
    (width,) = re.findall(rb"/MediaBox \[0 0 ([\d.]+)", pdf)
    assert float(width) / 72 == pytest.approx(3.3, abs=0.015)
    assert pdf.count(b"/FontFile") == pdf.count(b"/Type /FontDescriptor") > 0


def test_a_png_states_its_size(paper):
    picture = Image.open(io.BytesIO(images.draw([paper.figure("payoff-by-threshold")], "png")[0]))
    assert picture.info["dpi"][0] == pytest.approx(600, abs=0.1)
    assert picture.width / 600 == pytest.approx(3.3, abs=0.01)


def test_all_text_is_seven_points_or_more_at_the_true_size(analysis):
    on_a_log_axis = Paper(analysis, analysis.select("fisher", 0.05), width=2.5)
    names = ("payoff-by-threshold", "student-against-teacher", "gain-over-random")
    for image in images.draw([on_a_log_axis.figure(name) for name in names], "svg"):
        svg = ElementTree.fromstring(image)
        assert svg.get("width") == "2.500in"
        points_a_pixel = 2.5 * 72 / float(svg.get("viewBox").split()[2])
        sizes = re.findall(r"font-size: ?([\d.]+)(px|%)", image.decode())
        assert len(sizes) > 10
        assert {unit for _, unit in sizes} == {"px"}
        assert min(float(size) for size, _ in sizes) * points_a_pixel >= 7


def test_the_browser_is_given_nothing_to_fetch(monkeypatch):
    import kaleido

    started = []

    async def record(browser):
        browser._browser_impl.pre_open()
        page = kaleido.PageGenerator(plotly=browser._plotlyjs, mathjax=browser._mathjax).generate_index()
        started.extend([page, browser._browser_impl.get_cli()])
        raise kaleido.errors.BrowserFailedError

    monkeypatch.setattr(kaleido.Kaleido, "open", record)
    with pytest.raises(RarscopeError, match="stopped working"):
        images.draw([], "pdf")
    page, command = started
    assert "plotly.min.js" in page
    assert "http" not in page
    assert "--host-resolver-rules=MAP * ~NOTFOUND" in command


def test_what_is_missing_is_named_with_its_fix(monkeypatch, tmp_path):
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "absent"))
    with pytest.raises(RarscopeError, match="Install Chrome or Chromium"):
        images.check_can_draw("pdf")
    monkeypatch.setitem(sys.modules, "kaleido", None)
    with pytest.raises(RarscopeError, match=r"pip install '.\[paper\]'"):
        images.check_can_draw("pdf")
