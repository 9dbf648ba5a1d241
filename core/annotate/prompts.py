"""The built-in prompts, and the file that replaces them."""

import tomllib
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from rarscope.core.annotate.answers import is_logic_label
from rarscope.core.annotate.questions import Question
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.prompts import PLACEHOLDER, Prompts

_REQUIRED = {"answer": {"question", "insertion"}, "insertion": {"rewrite"}, "rewrite": {"text"}}
_OPTIONAL = {"answer": {"theory"}}
_ROLES = ("system", "user", "assistant")

LOGIC_PROMPTS = Prompts(
    answer=(
        "Facts and rules:\n{theory}\n\n{insertion}Statement: {question}\n\n"
        "Using only the facts and rules, decide whether the statement is True (it can be proved), False (its "
        "negation can be proved) or Unknown (neither can). Reason step by step, then end with \\boxed{True}, "
        "\\boxed{False} or \\boxed{Unknown}."
    ),
    insertion="The same facts and rules, rephrased:\n{rewrite}\n\n",
    rewrite=(
        "Rephrase these facts and rules in your own words so that they are easier to follow. Keep every one of "
        "them, add nothing and draw no conclusions.\n\n{text}"
    ),
)
GENERAL_PROMPTS = Prompts(
    answer="{theory}\n\n{question}\n\n{insertion}Reason step by step, then put your final answer in \\boxed{}.",
    insertion="In other words:\n{rewrite}\n\n",
    rewrite=(
        "Rephrase this text in your own words so that it is easier to follow. Keep all of its information, add "
        "nothing and do not solve it.\n\n{text}"
    ),
)


def choose_prompts(questions: Sequence[Question], path: Path | None = None) -> Prompts:
    """The built-in prompts that suit the questions, with any that the TOML file at `path` replaces.

    The choice is made for the whole file: made row by row, the prompt would hint at the answer.
    """
    is_logic = all(question.theory and is_logic_label(question.answer) for question in questions)
    prompts = LOGIC_PROMPTS if is_logic else GENERAL_PROMPTS
    if path is None:
        return prompts
    prompts = replace(prompts, **_read_replacements(path))
    for name in _REQUIRED:
        _check_template(getattr(prompts, name), name, path)
    _check_preamble(prompts.preamble, path)
    if "\\boxed" in prompts.rewrite:
        raise RarscopeError(
            f"{path.name}: 'rewrite' holds \\boxed. An answer-format instruction there makes the rewrite solve the "
            "problem. Remove it."
        )
    if "{theory}" not in prompts.answer and any(question.theory for question in questions):
        raise RarscopeError(f"{path.name}: 'answer' needs {{theory}}, or only the teacher would learn the theory.")
    return prompts


def _read_replacements(path: Path) -> dict:
    try:
        replacements = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise RarscopeError(f"{path.name} cannot be read as TOML: {error}.") from error
    known = [prompt.name for prompt in fields(Prompts)]
    if unknown := [name for name in replacements if name not in known]:
        raise RarscopeError(f"{path.name} sets '{unknown[0]}', which is not a prompt. Use: {', '.join(known)}.")
    return replacements


def _check_template(template: object, name: str, path: Path) -> None:
    if not isinstance(template, str):
        raise RarscopeError(f"{path.name}: '{name}' must be text.")
    _check_backslashes(template, name, path)
    used, allowed = set(PLACEHOLDER.findall(template)), _REQUIRED[name] | _OPTIONAL.get(name, set())
    if unknown := used - allowed:
        listed = ", ".join(f"{{{placeholder}}}" for placeholder in sorted(allowed))
        raise RarscopeError(f"{path.name}: '{name}' cannot use {{{min(unknown)}}}. It may use: {listed}.")
    if missing := _REQUIRED[name] - used:
        raise RarscopeError(f"{path.name}: '{name}' needs {{{min(missing)}}}, not directly after a letter or brace.")


def _check_preamble(preamble: object, path: Path) -> None:
    def is_message(item: object) -> bool:
        if not isinstance(item, dict) or set(item) != {"role", "content"}:
            return False
        return item["role"] in _ROLES and isinstance(item["content"], str)

    if not isinstance(preamble, list) or not all(map(is_message, preamble)):
        raise RarscopeError(f"{path.name}: each [[preamble]] needs a role ({', '.join(_ROLES)}) and a content.")
    for message in preamble:
        _check_backslashes(message["content"], "preamble", path)


def _check_backslashes(text: str, name: str, path: Path) -> None:
    if "\b" in text:
        raise RarscopeError(
            f"{path.name}: in double quotes TOML reads \\b as a backspace. Put '{name}' in single quotes."
        )
