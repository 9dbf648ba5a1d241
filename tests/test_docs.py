"""The examples in the docs run, and print what the docs say."""

import doctest
import importlib
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from rarscope.dashboard.cli import main

ROOT = Path(__file__).parents[1]


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("in_a_clone")
@pytest.mark.parametrize(("page", "least"), [("notebook.md", 10), ("paper.md", 5), ("answers.md", 5)])
def test_the_python_example(page, least):
    text = (ROOT / "docs" / page).read_text().replace("```", "")
    example = doctest.DocTestParser().get_doctest(text, {}, page, None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert result.attempted >= least
    assert not result.failed


@pytest.mark.usefixtures("in_a_clone")
def test_the_guide_quotes_what_its_commands_print():
    guide = (ROOT / "docs" / "guide.md").read_text()
    printed = ""
    for command in re.findall(r"^rarscope ((?:analyze|select|report|learn|simulate|apply) .*)$", guide, re.M):
        result = CliRunner().invoke(main, shlex.split(command))
        assert result.exit_code == 0, result.stderr
        printed += " ".join(result.stdout.split()) + " "
    quotes = [" ".join(quote.replace("> ", "").split()) for quote in re.findall(r"(?:^> .*\n)+", guide, re.M)]
    assert len(quotes) >= 3
    assert [quote for quote in quotes if quote not in printed] == []


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(ROOT.glob("core/**/*.py")) if ">>> " in path.read_text()],
    ids=lambda path: path.stem,
)
def test_docstring_examples(path):
    module = ".".join(("rarscope", *path.relative_to(ROOT).with_suffix("").parts))
    result = doctest.testmod(importlib.import_module(module))
    assert result.attempted
    assert not result.failed


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.S), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("[a-z]*/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_references_are_current():
    pages = runpy.run_path(ROOT / "docs/reference/generate.py")["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run make docs."
