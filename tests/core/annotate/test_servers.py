"""Proxies, headers, pauses, and servers that cut the prompt."""

import asyncio
import re
import time
from email.utils import formatdate

import pytest

from rarscope.core.annotate import transport
from rarscope.core.annotate.transport import headers_for
from tests.core.annotate.loopback import REWRITE_MARK, choice, completion, error, open_bench, read_rows


@pytest.fixture
def proxy(bench, monkeypatch):
    """A second scripted server, which the environment names as its proxy and which answers in the host's place."""
    (bench.folder / "proxy").mkdir()
    with open_bench(bench.folder / "proxy") as second:
        for spelled in (str.lower, str.upper):
            monkeypatch.delenv(spelled("no_proxy"), raising=False)
            for name in ("http_proxy", "all_proxy"):
                monkeypatch.setenv(spelled(name), second.server.url.removesuffix("/v1"))
        yield second.server


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_loopback_server_is_never_reached_through_a_proxy(bench, proxy, host):
    bench.annotate("--limit", 1, "--base-url", bench.server.url.replace("127.0.0.1", host))
    assert (len(bench.server.requests), len(proxy.requests)) == (9, 0)


def test_any_other_server_is_reached_through_the_proxy(bench, proxy, monkeypatch):
    monkeypatch.setattr(transport, "_LOOPBACK", re.compile("localhost"))  # 127.0.0.1 now stands for a distant host.
    bench.annotate("--limit", 1)
    assert (len(bench.server.requests), len(proxy.requests)) == (0, 9)


def test_the_environments_headers_for_openai_go_to_no_other_host(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "private-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private-project")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-One: private: 1\nX-Two: private 2")
    bench.annotate("--limit", 1)
    assert not any("private" in str(request.headers) for request in bench.server.requests)
    assert list(headers_for("api.openai.com.invalid")) == ["Authorization"]
    assert headers_for("api.openai.com") == {
        "Authorization": "Bearer none",
        "OpenAI-Organization": "private-org",
        "OpenAI-Project": "private-project",
        "X-One": "private: 1",
        "X-Two": "private 2",
    }


@pytest.mark.parametrize("spelled", [str, lambda seconds: formatdate(time.time() + seconds, usegmt=True)])
def test_a_long_retry_after_is_waited_out(bench, monkeypatch, spelled):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    bench.server.reply_headers = {"Retry-After": spelled(900)}
    bench.server.script = lambda request: len(bench.server.requests) == 1 and error(429)
    assert "asks for a pause" in bench.annotate("--limit", 1, "--retries", 1, "--concurrency", 1)
    assert max(waits) == pytest.approx(900, abs=30)
    assert read_rows(bench.output)[0]["delta_rar"] == 0.75


def counting(tokens_read, rewrite_tokens=20):
    """A script under which a token is a word, and every rewrite has twenty."""

    def script(request):
        text = f"{REWRITE_MARK} " * 20 if request.side == "rewrite" else r"\boxed{False}"
        read = tokens_read(len(request.prompt.split()))
        return completion(choice(text), tokens=rewrite_tokens, prompt_tokens=read)

    return script


# The student's prompt has under 50 words and the teacher's over 60. Ollama keeps either a full context or half of one.
@pytest.mark.parametrize(
    "tokens_read",
    [lambda words: min(words, 55), lambda words: words if words < 60 else 30, lambda words: min(words, 9)],
)
def test_a_server_that_cuts_the_prompt_stops_the_run_and_none_of_its_replies_is_kept(bench, tokens_read):
    bench.server.script = counting(tokens_read)
    assert f"read only {tokens_read(71)} tokens of a teacher's prompt" in bench.annotate(exit_code=1)
    assert [path.name for path in bench.folder.iterdir()] == ["questions.csv"]


def test_a_cut_prompt_stops_a_remeasurement_too(bench):
    bench.server.script = counting(lambda words: words)
    bench.annotate()
    bench.server.script = counting(lambda words: min(words, 55))
    assert "OLLAMA_CONTEXT_LENGTH" in bench.remeasure(exit_code=1)
    assert read_rows(bench.remeasured) == read_rows(bench.output)


@pytest.mark.parametrize(
    ("script", "test_prompts"),
    [
        pytest.param(counting(lambda words: words), 0, id="an ordinary server"),
        pytest.param(counting(lambda words: words, rewrite_tokens=500), 1, id="hidden reasoning in the rewrite"),
        pytest.param(counting(lambda words: 10), 2, id="one count for every prompt"),
    ],
)
def test_a_server_that_reads_the_whole_prompt_is_not_blamed(bench, script, test_prompts):
    bench.server.script = script
    bench.annotate()
    assert len(bench.server.requests) == 5 * 9 + test_prompts
