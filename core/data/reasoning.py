"""The parts of a model's reply: the reasoning, when the server leaves it in, and the box around the final answer.

The reasoning patterns mean the same to Python and to Arrow. In order, they are the tags of DeepSeek-R1, Qwen3 and most
others, those of Magistral, and the channels of gpt-oss.
"""

import re

REASONING_OPENS = r"<(?:[a-z]+:)?think(?:ing)?>|\[THINK\]|<\|channel\|>analysis"
REASONING_CLOSES = r"</(?:[a-z]+:)?think(?:ing)?>|\[/THINK\]|<\|channel\|>final<\|message\|>"
REASONING_MARK = f"{REASONING_OPENS}|{REASONING_CLOSES}"
BOX = re.compile(r"\\(?:boxed|fbox|framebox)\s*\{")
FINISH_REASONS = ("stop", "eos", "eos_token", "stop_sequence", "end_turn")  # The model ended the reply itself.

_ESCAPE_OR_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)


def after_reasoning(reply: str) -> str | None:
    """Return what follows the reasoning, or None if the reply ends inside it.

    There may be no opening mark, since some chat templates write it themselves.
    """
    *reasoning, rest = re.split(REASONING_CLOSES, reply)
    if re.search(REASONING_OPENS, rest):
        return None
    return rest.strip() if reasoning else rest


def last_boxed(text: str) -> str | None:
    """The content of the last box. None if there is no box or the last never closes: an earlier one is a draft."""
    boxes = list(BOX.finditer(text))
    if not boxes:
        return None
    start, depth = boxes[-1].end(), 1
    for token in _ESCAPE_OR_BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token.group(), 0)
        if depth == 0:
            return text[start : token.start()]
    return None
