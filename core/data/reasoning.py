"""How reasoning models mark off their reasoning, when the server leaves it in the reply.

The patterns mean the same to Python and to Arrow. In order, they are the tags of DeepSeek-R1, Qwen3 and most others,
those of Magistral, and the channels of gpt-oss.
"""

REASONING_OPENS = r"<(?:[a-z]+:)?think(?:ing)?>|\[THINK\]|<\|channel\|>analysis"
REASONING_CLOSES = r"</(?:[a-z]+:)?think(?:ing)?>|\[/THINK\]|<\|channel\|>final<\|message\|>"
REASONING_MARK = f"{REASONING_OPENS}|{REASONING_CLOSES}"
