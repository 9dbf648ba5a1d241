"""Gain against layer, where the file has a probe or vectors for each layer of a model."""

from rarscope.dashboard.content.layers import layers_section
from rarscope.dashboard.widgets import ui


def section() -> None:
    if found := layers_section(ui.view().analysis):
        ui.heading("Which layer knows most?", "The shaded band is a 95% interval at each layer.")
        ui.note(found.verdict())
        ui.chart(found.charts()[0], "layers")
