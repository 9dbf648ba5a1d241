"""The ways in that a newcomer takes, each from outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.browser import PAGES, Dashboard, serve

ROOT = Path(__file__).parents[2]
FOLDERS = ("core", "dashboard", "sample_data")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "."], cwd=source, check=True)
    return next(source.glob("*.whl"))


def expect_sample_and_theme(tab):
    expect(tab.sidebar).to_contain_text("30,000 rows Simulated sample")
    expect(tab.sidebar).to_have_css("background-color", "rgb(244, 246, 249)")


def test_the_wheel_holds_every_file(wheel):
    files = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*") if path.is_file()]
    wanted = {f"rarscope/{path.relative_to(ROOT).as_posix()}" for path in files if path.suffix != ".pyc"}
    assert {name for name in wanted if not name.endswith(".DS_Store")} <= set(zipfile.ZipFile(wheel).namelist())


def test_the_wheel_runs_with_its_sample_and_theme(wheel, browser, tmp_path):
    # A new environment that borrows this one's libraries. Its own .pth is a plain path, so the editable rarscope,
    # which hooks in through the borrowed folder's .pth files, stays out.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python = tmp_path / "env" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", wheel], check=True)
    next(tmp_path.glob("env/lib/*/site-packages")).joinpath("borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = subprocess.check_output([python, "-c", "import rarscope.core as c; print(c.__file__)"], cwd=tmp_path)
    assert where.decode().startswith(str(tmp_path))
    with serve([str(python.with_name("rarscope")), "dashboard", "--no-browser"], cwd=tmp_path) as server:
        tab = Dashboard(browser, server.url)
        expect_sample_and_theme(tab)
        tab.visit(PAGES[-1])
        assert "Simulated data" in tab.download(tab.sidebar.get_by_role("button", name="report"), tmp_path).read_text()
        tab.close()


def test_plain_streamlit_runs_the_app_on_loopback_only(browser):
    command = [sys.executable, "-m", "streamlit", "run", "dashboard/app.py", "--server.headless=true"]
    with serve(command, "--server.port", cwd=ROOT) as server:
        tab = Dashboard(browser, server.url)
        expect_sample_and_theme(tab)
        tab.visit("Data")
        expect(tab.main).to_contain_text("Open by path")  # offered only when the server is bound to loopback
        tab.close()
