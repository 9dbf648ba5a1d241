"""The rollouts that verl dumps at each step: a line a sample, with whatever the reward function returned."""

import re
from collections.abc import Iterable, Iterator

from rarscope.core.reading.cells import spell
from rarscope.core.reading.harnesses.log import Record

_DRAWN = re.compile(r"([0-9a-f]{8}-?(?:[0-9a-f]{4}-?){3}[0-9a-f]{12})(?:(_\d+)_\d+$)?")


def rows(name: str, records: Iterable[Record]) -> Iterator[Record]:
    """verl draws its `uid` afresh at every step, so a question is known by its prompt and its gold answer, `gts`."""
    prompts: dict[str, str] = {}
    for record in records:
        drawn = {key: _DRAWN.match(str(record.get(key))) for key in ("uid", "request_id")}
        row = {key: value for key, value in record.items() if not drawn.get(key)}
        row |= {"texts": row.pop("output", None), "target": spell(row.pop("gts", row.get("target")))}
        if drawn["uid"] and drawn["uid"][2]:
            # The uid is PROMPT_ROLLOUT_TURN. A rollout is one sample: its first turn asks, and its last has the score.
            rollout = "".join(drawn["uid"].groups())
            row |= {"sample_uuid": rollout, "input": prompts.setdefault(rollout, row.get("input", ""))}
        yield row
