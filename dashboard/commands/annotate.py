"""`rarscope annotate` and `rarscope remeasure`. What they need is imported inside them: it is optional, and slow."""

import dataclasses
import json
import math
import shlex
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.phrases import count, listed

if TYPE_CHECKING:
    from rarscope.core.annotate.runner import Outcome

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_COUNT = click.IntRange(min=1)
_FAILURES_SHOWN = 3


class _FiniteRange(click.FloatRange):
    """NaN passes every range check, and as a gate it would skip every row."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def _json_object(ctx: click.Context, param: click.Parameter, text: str | None) -> dict[str, Any] | None:
    if text is None:
        return None
    try:
        fields = json.loads(text)
        json.dumps(fields, allow_nan=False)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise click.BadParameter("""give a JSON object, such as '{"top_k": 20}'.""")
    return fields or None


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    output = click.Path(dir_okay=False, path_type=Path)
    options = [
        click.option("-o", "--output", type=output, required=True, help="The .jsonl file to write or resume."),
        click.option("--base-url", metavar="URL", required=True, help="The server, as in http://127.0.0.1:8000/v1."),
        click.option("--model", metavar="NAME", required=True, help="The model's name on that server."),
        click.option("--k", type=_COUNT, default=32, help="Samples on each side."),
        click.option("--seed", type=int, default=0, help="Another value gives an independent run."),
        click.option("--concurrency", type=click.IntRange(1, 1000), default=16, help="Most requests in flight."),
        click.option(
            "--samples-per-request",
            type=_COUNT,
            default=1,
            help="The request's n. Above 1, most servers give no token count for each sample.",
        ),
        click.option("--timeout", type=_FiniteRange(0, min_open=True), default=600, help="Seconds for one attempt."),
        click.option("--retries", type=click.IntRange(min=0), default=5, help="Further attempts at a failed request."),
        click.option("--encoding", metavar="NAME", help="The encoding of a table that is not read right."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command(context_settings={"show_default": True})
@click.argument("questions_path", metavar="QUESTIONS", type=_INPUT)
@_shared_options
@click.option("--keep", type=_COUNT, metavar="N", help="Sample in stages, to find the best N questions.")
@click.option("--generations", type=_COUNT, metavar="G", help="With --keep: the most samples and rewrites in all.")
@click.option("--gate", type=_FiniteRange(0, 1), default=0.75, help="Skip the teacher above this student reward.")
@click.option("--temperature", type=_FiniteRange(min=0), default=0.7, help="For answers and rewrites alike.")
@click.option("--top-p", type=_FiniteRange(0, 1, min_open=True), default=1.0, help="For answers and rewrites alike.")
@click.option("--max-tokens", type=_COUNT, default=2048, help="An answer that this cap cuts off is wrong.")
@click.option("--rewrite-max-tokens", type=_COUNT, default=1024, help="Cap on the rephrasing.")
@click.option("--extra-body", metavar="JSON", callback=_json_object, help="More fields for every request.")
@click.option("--prompts", "prompts_path", type=_INPUT, help="A TOML file that replaces prompts.")
@click.option("--min-qdep", type=int, help="Keep questions whose QDep is at least this.")
@click.option("--limit", type=_COUNT, help="Keep only this many questions, from the top.")
@click.option("--keep-texts", is_flag=True, help="Store every answer, to read it or train on it.")
@click.option("--logprobs", is_flag=True, help="Store every answer's mean log-probability, for detectors.")
def annotate(
    questions_path: Path,
    output: Path,
    model: str,
    keep: int | None,
    generations: int | None,
    gate: float,
    encoding: str | None,
    prompts_path: Path | None,
    min_qdep: int | None,
    limit: int | None,
    **options: Any,
) -> None:
    """Measure delta_RaR with a model behind an OpenAI-compatible server.

    QUESTIONS is a table with id, question, answer and optionally theory. The same command resumes an unfinished
    run; with a higher --gate it annotates only the newly eligible rows. A key is read from OPENAI_API_KEY.

    With --keep and --generations, every question gets a few samples and no gate, and later rounds go to the questions
    whose place among the best is still in doubt.
    """
    _require_extra()
    from rarscope.core.annotate.first_round import annotate_questions
    from rarscope.core.annotate.prompts import choose_prompts
    from rarscope.core.annotate.questions import read_questions
    from rarscope.core.annotate.runner import warn
    from rarscope.core.annotate.settings import Recipe, Settings
    from rarscope.core.annotate.staged import annotate_in_stages
    from rarscope.core.annotate.transport import Connection

    sources = set(map(click.get_current_context().get_parameter_source, ("k", "gate")))
    if (keep is None) != (generations is None) or (keep and sources != {ParameterSource.DEFAULT}):
        raise click.UsageError("--keep and --generations go together, and take the place of --k and --gate.")
    connection = Connection(**{field.name: options.pop(field.name) for field in dataclasses.fields(Connection)})
    questions, notices = read_questions(questions_path, encoding=encoding, min_qdep=min_qdep, limit=limit)
    for notice in notices:
        warn(notice)
    recipe = Recipe(model, choose_prompts(questions, prompts_path), Settings(**options))
    if keep is None or generations is None:
        _report(annotate_questions(questions, output, recipe, connection, gate=gate), output, "Annotated")
        return
    outcome, progress = annotate_in_stages(questions, output, recipe, connection, keep=keep, generations=generations)
    _report(outcome, output, "Annotated")
    name = shlex.quote(str(output))
    click.echo(
        f"{progress}. To measure that gain on held-out samples:\n"
        f"  rarscope select {name} --by posterior --rows {keep} -o kept.csv\n"
        f"  rarscope remeasure {name} --ids kept.csv -o remeasured.jsonl --base-url URL --model {shlex.quote(model)}"
    )


@click.command(context_settings={"show_default": True})
@click.argument("path", metavar="FILE", type=_INPUT)
@_shared_options
@click.option("--ids", "selection", metavar="SELECTION", type=_INPUT, help="A table whose id column picks the rows.")
@click.option("--new-rewrite", is_flag=True, help="Give the teacher a fresh rewrite. These samples are kept apart.")
def remeasure(
    path: Path,
    output: Path,
    model: str,
    k: int,
    seed: int,
    selection: Path | None,
    new_rewrite: bool,
    encoding: str | None,
    **options: Any,
) -> None:
    """Add fresh samples on both sides, with the stored settings and the stored rewrite or a new one.

    FILE is the output of `annotate` or `remeasure`. The output holds all of its rows, with more samples on the
    selection, or without --ids on every labelled row. The same command resumes an unfinished run.
    """
    _require_extra()
    from rarscope.core.annotate.later_round import remeasure_file
    from rarscope.core.annotate.questions import read_ids
    from rarscope.core.annotate.transport import Connection

    ids = None if selection is None else read_ids(selection, encoding=encoding)
    outcome = remeasure_file(
        path, output, Connection(**options), model=model, ids=ids, k=k, seed=seed, new_rewrite=new_rewrite
    )
    _report(outcome, output, "Re-measured")


def _require_extra() -> None:
    if missing := [package for package in ("math_verify", "httpx2", "tqdm") if find_spec(package) is None]:
        raise RarscopeError(
            f'This command needs {listed(missing)}. In a clone of rarscope, run: pip install ".[annotate]"'
        )


def _report(outcome: "Outcome", output: Path, verb: str) -> None:
    left, saved = len(outcome.left), len(outcome.asked - outcome.left)
    if not left:
        done = f"{verb} {count(saved, 'question')}" if saved else "Nothing was left to do"
        click.echo(f"{done}. Open the result with: rarscope dashboard {shlex.quote(str(output))}")
        return
    lines = [f"{verb} {saved:,} of {count(saved + left, 'question')}; {left:,} left."]
    if outcome.stop_signal:
        lines.append("The run was interrupted.")
    elif outcome.server_failure:
        lines.append(f"The server is not answering usably: {outcome.server_failure}.")
    else:
        shown = list(outcome.failures.items())[:_FAILURES_SHOWN]
        lines += [f"Question '{row_id}' failed: {reason}." for row_id, reason in shown]
    lines.append("No failed request was graded.")
    if repeated := len(outcome.failed_before):
        lines.append(
            f"{count(repeated, 'question')} failed the same way in an earlier run. Remove the cause, such as a context "
            "too small or --timeout too short, or go on without them and report their number: they are not a "
            "random sample."
        )
    if left > repeated:
        lines.append(f"Run the same command again to resume{' the others' if repeated else ''}.")
    click.echo("\n".join(lines), err=True)
    raise click.exceptions.Exit(128 + outcome.stop_signal if outcome.stop_signal else 1)
