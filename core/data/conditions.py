"""The results of three or more conditions."""

from rarscope.core.data.table import FEWEST_CONDITIONS, ConditionTable

__all__ = ["FEWEST_CONDITIONS", "ConditionTable"]
