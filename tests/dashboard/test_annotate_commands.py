import subprocess
import sys
from importlib.resources import files

import pytest

from tests.core.annotate.conftest import bench as bench
from tests.core.annotate.loopback import read_rows


def test_the_command_line_and_the_statistics_load_without_the_extra():
    script = (
        "import sys, rarscope.core, rarscope.dashboard.cli\n"
        "print(*(name for name in ('httpx2', 'tqdm', 'rarscope.core.annotate') if name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.parametrize("command", ["annotate", "remeasure"])
def test_a_missing_extra_says_how_to_install_it(bench, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "httpx2", None)
    message = bench.invoke(bench.arguments(command, source=bench.questions), exit_code=1)
    assert 'needs httpx2. In a clone of rarscope, run: pip install ".[annotate]"' in message


def test_there_is_no_default_address(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", bench.server.url)
    message = bench.invoke(["annotate", bench.questions, "-o", bench.output, "--model", "tiny"], exit_code=2)
    assert "Missing option '--base-url'" in message
    for address in ("", bench.server.url.removeprefix("http://")):
        assert "must be an http or https address" in bench.annotate("--base-url", address, exit_code=1)
    assert not bench.server.requests


def test_an_address_without_v1_gets_a_hint(bench):
    assert "ends in /v1" in bench.annotate("--base-url", bench.server.url.removesuffix("/v1"), exit_code=1)


@pytest.mark.parametrize(
    ("options", "exit_code", "message"),
    [
        (["--k", 0], 2, "--k"),
        (["--gate", 75], 2, "--gate"),
        (["--gate", "nan"], 2, "not a finite number"),
        (["--extra-body", "[1]"], 2, "give a JSON object"),
        (["--extra-body", '{"seed": 1}'], 1, "cannot set 'seed'"),
    ],
)
def test_bad_options(bench, options, exit_code, message):
    assert message in bench.annotate(*options, exit_code=exit_code)


def test_bad_outputs(bench):
    assert "must end in .jsonl" in bench.annotate("-o", bench.questions, exit_code=1)
    assert "cannot be written" in bench.annotate("-o", bench.questions / "out.jsonl", exit_code=1)


def test_the_sample_questions_run(bench):
    message = bench.annotate("--k", 1, "--min-qdep", 2, source=files("rarscope.sample_data") / "logic_questions.csv")
    assert "Annotated 11 questions" in message
    assert "Unknown" in read_rows(bench.output)[0]["annotation"]["prompts"]["answer"]
