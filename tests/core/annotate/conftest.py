import pytest

from tests.core.annotate.loopback import open_bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with open_bench(tmp_path) as opened:
        yield opened
