"""Opening the files of one reading in turn, each as a sheet whose columns have their roles."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rarscope.core.data.reading import FileRead
from rarscope.core.reading.columns.roles import Overrides, assign_roles, find_column
from rarscope.core.reading.files.formats import load
from rarscope.core.reading.files.request import Request
from rarscope.core.reading.files.sources import Progress, Source
from rarscope.core.reading.names import SIDES
from rarscope.core.reading.options import Options
from rarscope.core.reading.sheet import Sheet, settle_types


@dataclass
class Opener:
    """`sources` are keyed by their part: source, teacher, scores or remeasured. Each gets a share of the progress."""

    sources: Mapping[str, Source]
    options: Options
    report: Progress
    opened: list[FileRead] = field(default_factory=list)

    def open(self, part: str, overrides: Overrides, *, side: str | None = None) -> Sheet:
        """Only the main file, when it comes alone, must have every column that the overrides name."""
        options, share = self.options, 0.8 / len(self.sources)
        done = share * len(self.opened)
        if side:
            other = SIDES[side == "student"]
            overrides = {role: name for role, name in overrides.items() if not role.startswith(other)}
        request = Request(
            wanted=[*filter(None, overrides.values()), *options.conditions, *options.compared, *options.where],
            as_text=[name for name in (overrides.get("id"), overrides.get("question")) if name],
            metric=options.metric,
            encoding=options.encoding,
            among_others=side is not None or part != "source",
            progress=lambda fraction, message: self.report(done + share * min(fraction, 1), message),
        )
        sheet = load(self.sources[part], request)
        self.opened.append(FileRead(part, sheet.name, sheet.digest, sheet.encoding))
        sheet.side, sheet.stands_alone, sheet.options = side, side is not None, options
        if options.metric and not sheet.is_log and find_column(sheet, options.metric):
            overrides = {"correct": options.metric, **overrides}
        assign_roles(sheet, overrides, lenient=request.among_others)
        settle_types(sheet, [sheet.roles[role] for role in ("id", "question", "rewrite") if role in sheet.roles])
        return sheet
