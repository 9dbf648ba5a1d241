"""The one list of sections. The report, the terminal and the figures for a paper each give them in this order."""

from rarscope.core.analysis import Analysis
from rarscope.core.results.selection import Selection
from rarscope.core.transfer import Transfer
from rarscope.dashboard.content.accuracy import accuracy_section
from rarscope.dashboard.content.conditions import conditions_section
from rarscope.dashboard.content.curse import CurseSection
from rarscope.dashboard.content.deltas import DeltasSection
from rarscope.dashboard.content.detectors import DetectorsSection
from rarscope.dashboard.content.layers import layers_section
from rarscope.dashboard.content.learning import learn_section
from rarscope.dashboard.content.payoff import PayoffSection, best_threshold_section, opening
from rarscope.dashboard.content.section import Section
from rarscope.dashboard.content.transfer import transfer_chosen, transfer_section
from rarscope.dashboard.state.choices import Choices


def sections_of(
    analysis: Analysis, selection: Selection | None, choices: Choices, transfer: Transfer | None = None
) -> list[Section]:
    """The sections that apply. Only a command that was given no selection has none."""
    shown, routed = (choices, None) if selection is None else opening(analysis, choices, selection)
    found = (
        conditions_section(analysis, choices),
        DeltasSection(analysis),
        routed and PayoffSection(analysis, routed, shown.recover),
        accuracy_section(analysis, routed),
        best_threshold_section(analysis, routed),
        DetectorsSection(analysis, choices.by),
        selection and CurseSection(analysis, selection),
        learn_section(analysis),
        layers_section(analysis),
        transfer_section(analysis, transfer or transfer_chosen(analysis, choices)),
    )
    return [section for section in found if isinstance(section, Section)]
