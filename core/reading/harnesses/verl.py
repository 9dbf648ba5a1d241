"""The rollouts that verl dumps at each step: a line a sample, with whatever the reward function returned."""

from rarscope.core.reading import cells
from rarscope.core.reading.sheet import Sheet

_UUID = r"^[0-9a-f]{8}-?([0-9a-f]{4}-?){3}[0-9a-f]{12}"


def is_verl(sheet: Sheet) -> bool:
    return {"input", "output", "score", "step"} <= set(sheet.frame.columns)


def read_verl(sheet: Sheet) -> Sheet:
    """The lines are a plain table already. verl draws its `uid` afresh at every step, so the prompt is the id."""
    frame = sheet.frame
    drawn = [
        name for name in ("uid", "request_id") if name in frame and cells.matches(cells.text(frame[name]), _UUID).all()
    ]
    if "uid" in drawn and cells.matches(cells.text(frame["uid"]), r"_\d+_\d+$").all():
        # The uid is PROMPT_ROLLOUT_TURN. A rollout is one sample: its first turn asks, and its last has the score.
        rollouts = frame["uid"].str.rpartition("_")[0]
        frame = frame.assign(input=frame["input"].groupby(rollouts).transform("first"))[~rollouts.duplicated("last")]
    sheet.frame = frame.drop(columns=drawn).rename(columns={} if "target" in frame else {"gts": "target"})
    return sheet
