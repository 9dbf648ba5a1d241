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
    sheet.frame = frame.drop(columns=drawn).rename(columns={} if "target" in frame else {"gts": "target"})
    if "acc" not in frame:
        sheet.presets["correct"] = "score"
    return sheet
