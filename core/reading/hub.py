"""Datasets on the Hugging Face hub, fetched into its cache by its own library."""

import re
from pathlib import Path
from urllib.parse import unquote

from rarscope.core.data.errors import RarscopeError

_ADDRESS = re.compile(r"hf://datasets/([^/@]+/[^/@]+)(?:@(refs/(?:convert|pr)/[^/]+|[^/]+))?(?:/(.*?))?/?")
_OTHER_FORMATS = ("arrow", "eval", "xlsx", "csv*", "tsv*", "json*", "ndjson*")


def download(address: str) -> Path:
    """Fetch `hf://datasets/OWNER/NAME[@REVISION][/PATH]`, and return where its files are."""
    parts = _ADDRESS.fullmatch(address)
    if parts is None:
        raise RarscopeError(f"'{address}' is not a dataset address. Write hf://datasets/OWNER/NAME[@REVISION][/PATH].")
    try:
        import huggingface_hub  # noqa: F401
    except ImportError:
        raise RarscopeError(
            f"Reading {address} needs the hub's library: run pip install '.[hub]' in a clone."
        ) from None
    repository, revision, inside = parts.groups()
    try:
        return _fetch(repository, revision and unquote(revision), inside or "")
    except Exception as error:  # the hub's errors and its HTTP client's share no base class
        explanation = " ".join(re.sub(r"\((Request ID|Amz CF ID): .*?\)", "", str(error)).split())
        raise RarscopeError(
            f"Could not download {address}: {explanation} "
            "Check the address and your hub login, or download it and give the folder."
        ) from error


def _fetch(repository: str, revision: str | None, inside: str) -> Path:
    from huggingface_hub import errors, snapshot_download

    def fetch(*suffixes: str) -> Path:
        # The card is asked for too, because the library logs a warning when nothing matches.
        wanted = ["README.md", *filter(None, [inside]), *(f"{inside}/*.{suffix}".lstrip("/") for suffix in suffixes)]
        return Path(
            snapshot_download(repository, repo_type="dataset", revision=revision, allow_patterns=wanted), inside
        )

    try:
        path = fetch("parquet")
    except errors.RevisionNotFoundError:
        if not (revision and inside):
            raise
        # A branch's name may hold a slash, and then it has taken the start of the path.
        more, _, rest = inside.partition("/")
        return _fetch(repository, f"{revision}/{more}", rest)
    # A repository that has Parquet often has the same rows in a larger format as well.
    return path / "**" / "*.parquet" if any(path.rglob("*.parquet")) else fetch(*_OTHER_FORMATS)
