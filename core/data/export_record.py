"""The record that an export carries of how its rows were chosen. Stored files hold these words, so they are fixed."""

import re

EXPORT_FORMAT = 1
_CHOSEN_ON_LATER_SAMPLES = re.compile(r" on (heldout|pooled) samples, [\d,]+ of [\d,]+ labelled rows(;|$)")


def selection_record(chosen_by: str, samples: str, kept: int, labelled: int, *, earlier: str | None) -> str:
    """Describe one step of selection, after the `earlier` ones that the file's rows had been through."""
    on_samples = "" if samples == "original" else f" on {samples} samples"
    step = f"{chosen_by}{on_samples}, {kept:,} of {labelled:,} labelled rows"
    return f"{earlier}; then {step}" if earlier else step


def spent_heldout(record: str) -> bool:
    """Return whether any step of a stored record chose its rows on the later samples."""
    return _CHOSEN_ON_LATER_SAMPLES.search(record) is not None
