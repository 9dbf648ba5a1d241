"""What the model is asked. Student and teacher share one template, so they can differ only by the insertion."""

import re
from dataclasses import dataclass, field

Messages = list[dict[str, str]]

# Braces after a letter or a brace are LaTeX, as in \boxed{answer}, and need no escaping.
PLACEHOLDER = re.compile(r"(?<![A-Za-z{])\{([A-Za-z_]+)\}")


@dataclass(frozen=True)
class Prompts:
    answer: str
    insertion: str  # fills {insertion} for the teacher; the student gets nothing there
    rewrite: str
    preamble: Messages = field(default_factory=list)  # system message or worked examples, for both sides

    def answer_messages(self, question: str, theory: str | None, *, rewrite: str | None = None) -> Messages:
        """The teacher's prompt, or without a rewrite the student's."""
        insertion = "" if rewrite is None else _fill(self.insertion, rewrite=rewrite)
        content = _fill(self.answer, theory=theory or "", question=question, insertion=insertion)
        return [*self.preamble, {"role": "user", "content": content.strip()}]

    def rewrite_messages(self, text: str) -> Messages:
        # No preamble: it may show the answer format, which invites the rewrite to solve the problem.
        return [{"role": "user", "content": _fill(self.rewrite, text=text)}]


def _fill(template: str, **values: str) -> str:
    # One pass, so that braces inside a question or a rewrite are never read as placeholders.
    return PLACEHOLDER.sub(lambda match: values.get(match.group(1), match.group()), template)
