"""The ways in that a newcomer takes, each from outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.browser import Dashboard, serve
from rarscope.core import simulate

ROOT = Path(__file__).parents[2]
FOLDERS = ("core", "dashboard", "sample_data")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that what git ignores is missing, as it is for a user."""
    source = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run([*git, *step], cwd=source, check=True, capture_output=True)
    return source


@pytest.fixture(scope="module")
def wheel(repository):
    """Built from a clone, as pip does when it installs from a git address."""
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", f"git+{repository.as_uri()}"]
    subprocess.run(build, cwd=repository, check=True)
    return next(repository.glob("*.whl"))


@pytest.fixture(scope="module")
def command(wheel, tmp_path_factory):
    """The command in a new environment that borrows this one's libraries."""
    folder = tmp_path_factory.mktemp("installed")
    # Its own .pth is a plain path, so the editable rarscope, which hooks in through the borrowed folder's, stays out.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
    python = folder / "env" / "bin" / "python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    subprocess.run([*pip, "install", "-q", "--no-deps", wheel], check=True)
    next(folder.glob("env/lib/*/site-packages")).joinpath("borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = subprocess.check_output([python, "-c", "import rarscope.core as c; print(c.__file__)"], cwd=folder)
    assert where.decode().startswith(str(folder))
    return str(python.with_name("rarscope"))


def expect_sample_and_theme(tab):
    expect(tab.sidebar).to_contain_text("30,000 rows Simulated")
    expect(tab.sidebar).to_have_css("background-color", "rgb(244, 246, 249)")


def test_the_wheel_holds_every_file(wheel):
    files = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*") if path.is_file()]
    wanted = {f"rarscope/{path.relative_to(ROOT).as_posix()}" for path in files if path.suffix != ".pyc"}
    assert {name for name in wanted if not name.endswith(".DS_Store")} <= set(zipfile.ZipFile(wheel).namelist())


def test_the_wheel_runs_with_its_sample_and_theme(command, browser, tmp_path):
    with serve([command, "dashboard", "--no-browser"], cwd=tmp_path) as server:
        tab = Dashboard(browser, server.url)
        expect_sample_and_theme(tab)
        assert "Simulated data" in tab.download(tab.sidebar.get_by_role("button", name="report"), tmp_path).read_text()
        tab.close()


def test_the_commands_run_once_installed(command, tmp_path):
    frame = simulate(rows=600, k=8, gate=1, remeasure="none")
    frame.to_csv(tmp_path / "in.csv", index=False)
    np.savez(tmp_path / "states.npz", id=np.array(frame["id"], dtype=str), hidden=frame[["probe_strong"] * 3])
    for line, expected in {
        "transfer in.csv --across depth": "slices of depth",
        "budget in.csv --keep 60": "--keep 60 --generations",
        "next in.csv --keep 60 --generations 20000 -o next.csv": "next.csv",
        "learn in.csv --vectors states.npz --use hidden -o probe.json": "probe.json",
        "apply probe.json in.csv --vectors states.npz -o routed.csv": "of the 600 questions",
    }.items():
        printed = subprocess.check_output([command, *line.split()], cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
        assert expected in " ".join(printed.split())


def test_plain_streamlit_runs_the_app_on_loopback_only(browser):
    command = [sys.executable, "-m", "streamlit", "run", "dashboard/app.py", "--server.headless=true"]
    with serve(command, "--server.port", cwd=ROOT) as server:
        tab = Dashboard(browser, f"{server.url}/data")
        expect_sample_and_theme(tab)
        expect(tab.main).to_contain_text("Open by path")  # offered only when the server is bound to loopback
        tab.close()
