"""What all harness logs share. Each becomes one row a sample, and an ungraded sample has no `correct`."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from rarscope.core.reading import cells
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.unclear import MetricNeeded


def choose_metric(name: str, offered: Iterable[str], metric: str | None) -> str:
    """The one choice that `metric` names, in full or by a part such as the filter alone."""
    choices = list(dict.fromkeys(offered))
    fitting = [
        choice for choice in choices if not metric or metric == choice or metric in choice.replace("/", ",").split(",")
    ]
    if metric in choices or len(fitting) == 1:
        return metric if metric in choices else fitting[0]
    problem = "grades its samples in several ways" if fitting else f"has no metric '{metric}'"
    raise MetricNeeded(f"{name} {problem}. Choose a metric (--metric): {cells.some(choices, 20)}.", choices)


def log_sheet(name: str, rows: list[tuple[Any, Any, str | None, Any]], **per_sample: list[Any]) -> Sheet:
    ids, grades, questions, targets = zip(*rows, strict=True)
    columns = {
        "id": pd.Series([cells.spell(key) for key in ids], dtype="str"),
        "correct": cells.series_of(list(grades)),
        "question": pd.Series(questions, dtype="str"),
        "target": pd.Series([cells.spell(target) for target in targets], dtype="str"),
    }
    columns |= {key: cells.series_of(values) for key, values in per_sample.items() if set(values) != {None}}
    return Sheet(name, pd.DataFrame(columns), is_log=True)
