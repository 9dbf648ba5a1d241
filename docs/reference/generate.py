"""Write docs/python.md from the docstrings and docs/commands.md from the commands' help. Run it with `make docs`."""

import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import griffe
from jinja2 import Environment, FileSystemLoader

import rarscope.core
from rarscope.dashboard.cli import main

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
OPAQUE = ("ConditionTable", "Model", "_CopiedFrame")  # A program only passes these on, or knows them by another name.


def public_objects() -> list[griffe.Object]:
    """The exported names, and then every class that one of them returns or holds, in the order that they are met."""
    with TemporaryDirectory() as folder:  # The repository's root is what installs as `rarscope`.
        Path(folder, "rarscope").mkdir()
        for name in ("core", "dashboard"):
            Path(folder, "rarscope", name).symlink_to(ROOT.resolve() / name)
        package = griffe.load("rarscope", search_paths=[folder], docstring_parser="google")
    found = [
        package[f"core.{name}"].final_target
        for name in sorted(rarscope.core.__all__, key=lambda name: name[0].isupper())
    ]
    found.append(package["dashboard.paper.Paper"].final_target)
    for each in found:
        for member in members(each) if each.is_class else [each]:
            kind = member.returns if member.is_function else member.annotation
            for name in kind.iterate(flat=True) if isinstance(kind, griffe.Expr) else ():
                path = getattr(name, "canonical_path", "")
                if path.startswith("rarscope."):
                    target = package.modules_collection[path]
                    target = target.final_target if target.is_alias else target
                    found += [target] if target.is_class and target not in found and target.name not in OPAQUE else []
    return found


def members(owner: griffe.Object) -> list[griffe.Object]:
    """A class's public members. Each must be described, in its own docstring or in the class's list of attributes."""
    listed = {entry.name: entry.description for entry in section(owner, "attributes")}
    public = [each for name, each in (owner.members | owner.inherited_members).items() if not name.startswith("_")]
    for member in public:
        if member.name in listed:
            member.docstring = griffe.Docstring(listed[member.name], parser="google")
    if bare := [member.name for member in public if not member.docstring]:
        raise ValueError(f"Describe {', '.join(bare)} of {owner.name}, or begin the name with an underscore.")
    return public


def is_call(member: griffe.Object) -> bool:
    return member.is_function and not any(str(each.value) == "lazy" for each in member.decorators)


def section(owner: griffe.Object, kind: str) -> list:
    parts = [part.value for part in owner.docstring.parsed if part.kind.value == kind]
    return parts if kind == "text" else [entry for part in parts for entry in part]


def prose(owner: griffe.Object) -> str:
    return "\n\n".join(section(owner, "text")).partition(">>>")[0].strip()


def example(owner: griffe.Object) -> str:
    return "".join(owner.docstring.value.partition(">>>")[1:])


def signature(function: griffe.Function) -> str:
    words, kinds = [], griffe.ParameterKind
    for each in function.parameters:
        if each.kind is kinds.keyword_only and "*" not in words:
            words.append("*")
        if each.name not in ("self", "cls"):
            default = "" if each.default is None else f"={each.default}"
            words.append(f"**{each.name}" if each.kind is kinds.var_keyword else each.name + default)
    return f"{function.name}({', '.join(words)})"


def cell(text: object) -> str:
    return re.sub(r"\s+", " ", str(text)).replace("|", "\\|").replace("_CopiedFrame", "pd.DataFrame")


def commands() -> tuple[list[dict], dict[tuple[str, str], list[str]]]:
    """Each command, and the options that three or more of them share with the names of those that take each."""
    found = []
    for name, command in main.commands.items():
        context = click.Context(command, info_name=name, **command.context_settings)
        options = [each.get_help_record(context) for each in command.params if isinstance(each, click.Option)]
        usage = " ".join(["rarscope", name, *command.collect_usage_pieces(context)])
        found.append({"name": name, "usage": usage, "help": cell(command.help), "options": options})
    uses = Counter(option for command in found for option in command["options"])
    takers = {option: [each["name"] for each in found if option in each["options"]] for option in uses}
    return found, {option: names for option, names in takers.items() if len(names) > 2}


def pages() -> dict[Path, str]:
    templates = Environment(loader=FileSystemLoader(HERE), trim_blocks=True, lstrip_blocks=True)
    templates.filters |= {each.__name__: each for each in (members, section, prose, example, signature, cell)}
    templates.tests["call"] = is_call
    listed, shared = commands()
    values = {"python.md": {"objects": public_objects()}, "commands.md": {"commands": listed, "shared": shared}}
    return {HERE.parent / name: templates.get_template(f"{name}.jinja").render(each) for name, each in values.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
