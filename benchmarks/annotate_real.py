"""Run annotate, select, both kinds of re-measurement and analyze against a real server with a very small model.

It checks the protocol, not the model, which answers at chance. Running it again resumes; see `make annotate-real`.
"""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from rarscope.core.reading import read_table

ROOT = Path(__file__).parents[1]
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# transformers serve decodes greedily, whatever the temperature, unless the model or the request says to sample.
EXTRA_BODY = json.dumps({"generation_config": json.dumps({"do_sample": True})})
START_SECONDS = 900  # the first start downloads the model


@contextmanager
def model_server(program: Path, log: Path) -> Iterator[str]:
    if not program.exists():
        raise click.ClickException(f"There is no {program}. Run `make annotate-real`, or give --base-url.")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with (
        log.open("w") as file,
        subprocess.Popen([program, "serve", MODEL, *options], stdout=file, stderr=file) as server,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise click.ClickException(f"The server did not start. See {log}.")
                time.sleep(1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def rarscope(*arguments: object) -> None:
    started = time.monotonic()
    if subprocess.run([Path(sys.executable).with_name("rarscope"), *map(str, arguments)]).returncode:
        raise click.ClickException(f"rarscope {arguments[0]} failed.")
    click.echo(f"[{arguments[0]} took {time.monotonic() - started:.0f} s]")


def check_remeasurement(annotated: Path, remeasured: Path) -> None:
    before = read_table(annotated).original.delta
    for table in (read_table(remeasured), read_table(annotated, remeasured=remeasured)):
        if table.heldout is None or table.original.delta.tobytes() != before.tobytes():
            raise click.ClickException(f"{remeasured} lacks held-out samples, or its original deltas changed.")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument(
    "questions", type=click.Path(exists=True, path_type=Path), default=ROOT / "sample_data" / "logic_questions.csv"
)
@click.option("--server", type=click.Path(path_type=Path), default=ROOT / ".venv-server/bin/transformers")
@click.option("--base-url", help="A server that already runs the model. Without it, --server is started.")
@click.option("--folder", type=click.Path(path_type=Path), default=ROOT / "build" / "annotate-real")
@click.option("--limit", default=40, help="Questions to annotate.")
@click.option("--k", default=4, help="Samples on each side.")
def main(questions: Path, server: Path, base_url: str | None, folder: Path, limit: int, k: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    names = ("annotated.jsonl", "selection.csv", "remeasured.jsonl", "new_rewrite.jsonl")
    annotated, selection, remeasured, both_kinds = (folder / f"{questions.stem}_{name}" for name in names)
    rule = ["--by", "delta", "--threshold", 1 / k]
    prompts = ["--prompts", Path(__file__).with_name("annotate_real_prompts.toml")]
    decoding = [
        "--max-tokens",
        16,
        "--rewrite-max-tokens",
        64,
        *(["--logprobs"] if base_url else ["--extra-body", EXTRA_BODY]),
    ]
    # transformers serve ignores n, so asking it for k at once also exercises the top-up.
    pace = ["--concurrency", 1] if base_url else ["--concurrency", 2, "--samples-per-request", k]
    with nullcontext(base_url) if base_url else model_server(server, folder / "server.log") as address:
        shared = ["--base-url", address, "--model", MODEL, "--k", k, *pace]
        rarscope("annotate", questions, "-o", annotated, *shared, *prompts, *decoding, "--limit", limit, "--keep-texts")
        rarscope("select", annotated, *rule, "-o", selection)
        rarscope("remeasure", annotated, "-o", remeasured, *shared, "--ids", selection)
        rarscope("remeasure", remeasured, "-o", both_kinds, *shared, "--ids", selection, "--new-rewrite")
    check_remeasurement(annotated, both_kinds)
    rarscope("analyze", both_kinds, *rule)


if __name__ == "__main__":
    main()
