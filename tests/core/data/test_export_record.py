import pytest

from rarscope.core import analyze, read_table
from rarscope.core.results.slices import filter_table
from tests.core.builders import no_effect


@pytest.mark.parametrize("chosen_on", ["heldout", "pooled"])
def test_samples_that_chose_an_export_are_not_held_out_in_it(chosen_on):
    analysis = analyze(no_effect(), samples=chosen_on)
    export = analysis.to_frame(analysis.select("delta", 0.25))
    assert analyze(export).select("delta", -1).heldout is None
    again = analyze(export, samples="heldout").to_dict()
    assert again["delta"]["corrected_mean"] is again["delta"]["noise_only"] is None
    assert {"preselected", "heldout_spent"} <= {warning["code"] for warning in again["warnings"]}


TRICKY = ["gain on heldout samples", "gain on pooled samples", "gain on heldout samples, 5 of 9 labelled rows"]


@pytest.mark.parametrize("name", TRICKY)
@pytest.mark.parametrize(("samples", "spent"), [("original", False), ("heldout", True)])
def test_only_the_samples_that_chose_an_export_spend_them_whatever_the_detector_is_called(name, samples, spent):
    analysis = analyze(no_effect().rename(columns={"probe_strong": name}), samples=samples)
    export = read_table(analysis.to_frame(analysis.select(name, fraction=0.3)))
    assert name in export.preselected
    assert export.heldout_spent == spent
    assert (analyze(export).select("delta", -1).heldout is None) == spent


@pytest.mark.parametrize("name", TRICKY)
def test_filtering_on_a_column_spends_nothing_whatever_it_is_called(name):
    frame = no_effect()
    table = read_table(frame.assign(**{name: frame["delta_rar"].gt(0).map({True: "up", False: "not up"})}))
    filtered = filter_table(table, {name: ["up"]})
    assert name in filtered.preselected
    assert analyze(filtered).select("delta", -1).heldout is not None
    again = analyze(filtered)
    assert not read_table(again.to_frame(again.select("delta", 0.25))).heldout_spent


def test_spent_samples_stay_spent_through_a_second_export():
    first = analyze(no_effect(), samples="heldout")
    second = analyze(first.to_frame(first.select("delta", 0.125)))
    assert read_table(second.to_frame(second.select("delta", 0))).heldout_spent
