import io
import sys
import zipfile
from contextlib import nullcontext
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from rarscope.core import simulate
from rarscope.core.reading import Upload
from rarscope.dashboard.paper import images
from rarscope.dashboard.state import startup
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs, load
from rarscope.dashboard.widgets import ui
from tests.dashboard.controls import control


@pytest.fixture
def app(monkeypatch):
    inputs = Inputs(Upload("file.csv", simulate(rows=200, seed=1, k=4).to_csv(index=False).encode()))
    choices = Choices(detector=("probe_weak",), by="delta", threshold=0.5)
    monkeypatch.setattr(startup, "given", startup.Start(inputs, choices, load(inputs, choices)))
    return AppTest.from_file(Path(startup.__file__).parents[1] / "app.py", default_timeout=60).run()


def download(app):
    app.button(key="paper-download").click().run()
    app.switch_page("views/data.py").run()  # The drawing goes on, whichever page is open.
    app.session_state["paper"].archive.result(60)
    app.run()


def test_the_zip_follows_the_page_and_a_missing_extra_is_explained(app, monkeypatch):
    saved = {}
    monkeypatch.setattr(ui, "start_download", lambda make, name, id: saved.update({name: make()}))
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "kaleido", None)
        download(app)
    assert any("pip install" in element.proto.body for element in app.get("html"))
    assert not saved

    monkeypatch.setattr(images, "check_can_draw", lambda format: None)
    monkeypatch.setattr(images, "browser", lambda: nullcontext(lambda figure, format: b"%d" % figure.layout.width))
    control(app, "figures").set_value("svg")
    control(app, "width").set_value(5.0)
    download(app)
    archive = zipfile.ZipFile(io.BytesIO(saved["rarscope-figures-simulated.zip"]))
    assert archive.read("gain-over-random.svg") == b"720"
    assert "delta ≥ 50 points" in archive.read("methods.txt").decode()
    assert "all.tex" not in archive.namelist()
