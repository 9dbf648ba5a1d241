"""Errors that a person can answer, so a page may ask instead of failing."""

import pandas as pd

from rarscope.core.data.errors import RarscopeError


class RolesNeeded(RarscopeError):
    """The file opened, but its column names do not say what is what. Read it again with `columns`."""

    def __init__(self, message: str, columns: list[str], preview: pd.DataFrame, roles: dict[str, str]) -> None:
        super().__init__(message)
        self.columns, self.preview, self.roles = columns, preview, roles


class MetricNeeded(RarscopeError):
    """A log grades each sample in several ways. Read it again with one of `choices` as `metric`."""

    def __init__(self, message: str, choices: list[str]) -> None:
        super().__init__(message)
        self.choices = choices


class SecondRunNeeded(RarscopeError):
    """The file holds one side only. Read it again with the other run as `teacher`."""
