"""hf:// addresses, fetched by the hub's own client from a hub on the loopback interface."""

import hashlib
import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pandas as pd
import pytest
from huggingface_hub import constants

from rarscope.core.data.errors import RarscopeError
from rarscope.core.export import export_bytes
from rarscope.core.reading import read_table


def rows(delta, suffix):
    return export_bytes(pd.DataFrame({"delta": [delta]}), suffix)


REVISIONS = {
    "main": {"README.md": b"A card", "data/train.jsonl": rows(0.5, ".jsonl"), "other/a.csv": rows(0.25, ".csv")},
    "refs/convert/parquet": {"default/train/0000.parquet": rows(0.75, ".parquet"), "big.csv": rows(0, ".csv")},
    "runs/second": {"README.md": b"A card", "a.csv": rows(1, ".csv")},
}
COMMITS = {hashlib.sha1(name.encode()).hexdigest(): name for name in REVISIONS}
GATED = "Access to dataset me/gated is restricted. Ask its owner."


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        route = r"(?:/api)?/datasets/(me/\w+)(?:/(revision|tree|resolve)/([^/]+)/?(.*))?"
        parts = re.fullmatch(route, urlsplit(self.path).path)
        if parts is None:
            return self.answer(404, b"")
        repository, action, revision, path = (unquote(part or "") for part in parts.groups())
        revision = COMMITS.get(revision, revision or "main")
        if revision not in REVISIONS:
            return self.answer(404, b"", {"X-Error-Code": "RevisionNotFound"})
        files, commit = REVISIONS[revision], hashlib.sha1(revision.encode()).hexdigest()
        if action == "resolve" and repository == "me/gated":
            return self.answer(403, b"", {"X-Error-Code": "GatedRepo", "X-Error-Message": GATED})
        if action == "resolve":
            return self.answer(
                200, files[path], {"X-Repo-Commit": commit, "ETag": hashlib.sha1(files[path]).hexdigest()}
            )
        tree = [
            {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
            for name, data in files.items()
        ]
        about = {"id": repository, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        return self.answer(200, json.dumps(tree if action == "tree" else about).encode())

    do_HEAD = do_GET

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield
        server.shutdown()


@pytest.mark.parametrize(
    ("rest", "deltas"),
    [
        ("", [0.5, 0.25]),
        ("/data", [0.5]),
        ("/other/a.csv", [0.25]),
        ("/*/*.jsonl", [0.5]),
        ("@refs/convert/parquet", [0.75]),
        ("@refs%2Fconvert%2Fparquet/default/train/", [0.75]),
        ("@runs/second/a.csv", [1]),
    ],
)
def test_addresses(rest, deltas):
    assert read_table(f"hf://datasets/me/set{rest}").original.delta.tolist() == deltas


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("me/gated", GATED),
        ("me/set@v9/a.csv", "Revision Not Found"),
        ("me/set/absent.csv", "no file"),
        ("me", "OWNER/NAME"),
    ],
)
def test_refusals_carry_the_hubs_explanation(address, expected):
    with pytest.raises(RarscopeError, match=expected):
        read_table(f"hf://datasets/{address}")


def test_without_the_hubs_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(RarscopeError, match=r"pip install .\.\[hub\]"):
        read_table("hf://datasets/me/set")
