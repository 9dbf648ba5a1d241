"""The sections that a file supports, in the order in which the report and the figures for a paper give them."""

from rarscope.core.analysis import Analysis
from rarscope.core.results.selection import Selection
from rarscope.dashboard.content.conditions import conditions_section
from rarscope.dashboard.content.curse import CurseSection
from rarscope.dashboard.content.deltas import DeltasSection
from rarscope.dashboard.content.detectors import DetectorsSection
from rarscope.dashboard.content.learning import learn_section
from rarscope.dashboard.content.payoff import PayoffSection
from rarscope.dashboard.content.section import Section
from rarscope.dashboard.state.choices import Choices


def sections_of(analysis: Analysis, selection: Selection, choices: Choices) -> list[Section]:
    found = (
        conditions_section(analysis, choices),
        DeltasSection(analysis),
        PayoffSection(analysis, selection),
        DetectorsSection(analysis),
        CurseSection(analysis, selection),
        learn_section(analysis),
    )
    return [section for section in found if section is not None]
