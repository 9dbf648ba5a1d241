"""Take seeded random steps through the dashboard. After each, the link, the controls and the figures must all agree
with a simple model of what was chosen. Set RARSCOPE_WALKS to take more walks than the usual one."""

import os
import random
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from rarscope.core import analyze, read_table, simulate
from rarscope.core.results.slices import filter_table
from rarscope.dashboard.content.accuracy import AccuracySection
from rarscope.dashboard.content.curse import CurseSection
from rarscope.dashboard.content.deltas import DeltasSection
from rarscope.dashboard.content.detectors import DetectorsSection
from rarscope.dashboard.content.payoff import PayoffSection, opening
from rarscope.dashboard.state.choices import Choices

FIRST, LAST = map(int, os.environ.get("RARSCOPE_WALKS", "0-0").split("-"))
STEPS = 16 if FIRST == LAST == 0 else 30
PAGES = {"": "Deltas", "payoff": "Payoff", "detectors": "Detectors", "winners_curse": "Winner's curse", "data": "Data"}
PROBES = {"first.csv": ["shared", "only_first"], "second.csv": ["shared", "only_second"], "prompts.csv": []}
WAYS = {"threshold": "A threshold", "fraction": "A share of the rows", "recover": "A share of the gain"}
BOXES = {"fraction": "Keep at most (%)", "recover": "Share of the gain (%)"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two files with a detector in common, scores to attach to either, and a file of three conditions."""
    folder = tmp_path_factory.mktemp("walks")
    rng, ids = np.random.default_rng(0), [f"q{row}" for row in range(400)]
    for name, (strong, weak) in list(PROBES.items())[:2]:
        gain = 0.6 * rng.random(400)
        rates = {"student_samples": np.full(400, 0.3), "teacher_samples": 0.3 + gain}
        grades = {side: (rng.random((400, 8)) < rate[:, None]).astype(int).tolist() for side, rate in rates.items()}
        # Lower is better for the second detector of each file.
        scores = {strong: gain + rng.normal(0, 0.1, 400), weak: rng.normal(0, 0.2, 400) - gain}
        frame = pd.DataFrame({"id": ids, "depth": ["D2", "D3", "D4", "D5"] * 100, **grades, **scores})
        frame.round(4).to_csv(folder / name, index=False)
    pd.DataFrame({"id": ids, "attached": rng.random(400)}).to_csv(folder / "scores.csv", index=False)
    simulate(rows=60, k=4, conditions=3).to_csv(folder / "prompts.csv", index=False)
    return folder


@dataclass(frozen=True)
class Place:
    """One entry of the browser's history, as it should be."""

    page: str
    file: str
    scores: bool = False
    choices: Choices = field(default_factory=Choices)
    preferences: dict = field(default_factory=dict)

    @property
    def probes(self):
        return PROBES[self.file] + ["attached"] * self.scores


class Walk:
    """Each step acts on the page and returns the place that it should lead to, or None if it changes nothing."""

    def __init__(self, tab, folder, seed):
        self.tab, self.page, self.folder, self.random = tab, tab.page, folder, random.Random(seed)
        tab.open(folder / "first.csv")
        self.history, self.at, self.known = [Place("", "first.csv")], 0, {"first.csv"}

    @property
    def here(self):
        return self.history[self.at]

    def take(self, step):
        if (place := step()) not in (None, self.here):
            self.history[self.at + 1 :] = [place]
            self.at += 1
        self.tab.settle()
        self.check()

    def possible_steps(self):
        here = self.here
        steps = [self.drop, self.reload, self.visit, self.visit]
        steps += [self.back] * 3 * (self.at > 0) + [self.forward] * 2 * (self.at + 1 < len(self.history))
        if here.file == "prompts.csv":
            return [*steps, self.drop, self.drop]
        selecting = [self.select_by, self.select_by, self.set_by, self.type_amount, self.type_amount]
        on_page = {
            "payoff": [*selecting, self.drag, self.drag, self.show, self.cost],
            "winners_curse": selecting,
            "detectors": [self.flip] * 3 + [self.choose] * 2,
            "data": [self.attach] * 6 * (not here.scores),
        }
        return [*steps, self.peek, self.peek, self.filter, self.as_measured, *on_page.get(here.page, [self.visit] * 4)]

    def choosing(self, **changes):
        return replace(self.here, choices=replace(self.here.choices, **changes))

    def selecting(self, by, **amount):
        """Selecting so many rows by a reversed detector records its direction, which the link then keeps."""
        choices = self.here.choices.selecting(by, **amount)
        if choices.amount.keys() - {"recover"} and by not in choices.lower and self.is_lower(by):
            choices = replace(choices, lower=(*choices.lower, by))
        return replace(self.here, choices=choices)

    def is_lower(self, by):
        choices = self.here.choices
        if by == choices.by and choices.amount.keys() - {"recover"}:
            return by in choices.lower
        return self.analysis()._rule(by, as_ranked=True).ranking.lower

    def preferring(self, name, text):
        preferences = {key: value for key, value in (self.here.preferences | {name: text}).items() if value}
        return replace(self.here, preferences=preferences)

    # Steps that are possible anywhere

    def visit(self):
        page = self.random.choice([page for page in [*PAGES, "payoff", "detectors"] if page != self.here.page])
        self.tab.visit(PAGES[page])
        return replace(self.here, page=page)

    def drop(self):
        here, name = self.here, self.random.choice([name for name in PROBES if name != self.here.file])
        zone = self.tab.sidebar.get_by_test_id("stFileUploaderDropzone")
        self.tab.drop_on(self.random.choice([zone, self.tab.answer]), self.folder / name)
        expect(self.tab.sidebar.locator(".rs-file b")).to_have_text(name)
        self.known.add(name)
        stay = {side: tuple(filter(PROBES[name].count, getattr(here.choices, side))) for side in ("lower", "higher")}
        choices = replace(here.choices, where=(), **stay)
        if choices.by not in (None, "delta", *PROBES[name]):
            choices = choices.selecting(None)
        page = "conditions" if name == "prompts.csv" else here.page.replace("conditions", "")
        return Place(page, name, choices=choices)

    def back(self):
        self.at -= 1
        self.page.go_back()
        self.supply_files()

    def forward(self):
        self.at += 1
        self.page.go_forward()
        self.supply_files()

    def reload(self):
        self.page.reload()
        self.known.clear()
        self.supply_files()

    def supply_files(self):
        """A reload starts a new session, in which a link waits for its uploads."""
        for name in [self.here.file, *["scores.csv"] * self.here.scores]:
            if name not in self.known:
                expect(self.tab.main.locator(".rs-caution").first).to_contain_text(name)
                self.tab.settle()
                self.tab.drop(self.folder / name)
                expect(self.tab.main.locator(".rs-caution", has_text=name).filter(has_text="waiting")).to_have_count(0)
                self.known.add(name)

    def open_menu(self, name):
        self.tab.sidebar.get_by_role("button", name=name).click()
        self.tab.settle()
        return self.page.get_by_test_id("stPopoverBody")

    def close_menu(self):
        self.page.locator("h1").click()
        expect(self.page.get_by_test_id("stPopoverBody")).to_have_count(0)

    def peek(self):
        menu = self.open_menu("Filter")
        for depth in ("D2", "D3", "D4", "D5"):
            expect(menu.get_by_text(depth, exact=True)).to_have_count(self.here.choices.where.count(f"depth={depth}"))
        self.close_menu()
        self.open_menu("Settings")
        assert self.page.get_by_label("Show as measured", exact=True).is_checked() == self.here.choices.as_measured
        self.close_menu()

    def filter(self):
        where, menu = self.here.choices.where, self.open_menu("Filter")
        if "filter" not in self.here.preferences:
            self.take(lambda: self.tab.choose("Column", "depth") or self.preferring("filter", "depth"))
        if len(where) > 1:
            menu.get_by_role("button", name="Clear all").click()
            where = ()
        else:
            depth = self.random.choice([depth for depth in ("D3", "D4", "D5") if f"depth={depth}" not in where])
            self.tab.choose("Keep rows where", depth)
            where += (f"depth={depth}",)
        self.close_menu()
        return self.choosing(where=where)

    def as_measured(self):
        self.open_menu("Settings").get_by_text("Show as measured").click()
        self.close_menu()
        return self.choosing(as_measured=not self.here.choices.as_measured)

    # Steps on one page

    def attach(self):
        self.tab.drop(self.folder / "scores.csv", self.tab.main)
        expect(self.tab.main).to_contain_text("Detector scores: scores.csv")
        self.known.add("scores.csv")
        return replace(self.here, scores=True)

    def select_by(self):
        shown = self.shown()
        by = self.random.choice([by for by in ("delta", *self.here.probes) if by != shown.by])
        self.tab.choose("Select by", by)
        return self.selecting(by, **shown.amount | {"threshold": None})

    def set_by(self):
        shown = self.shown()
        way = self.random.choice([way for way in WAYS if way != next(iter(shown.amount), "threshold")])
        before = self.selection()
        self.tab.choose("Set by", WAYS[way])
        amount = 0.8 if way == "recover" else float(self.query()[way][0])
        assert way == "recover" or before.at(**{way: amount}).n == before.n
        return self.selecting(shown.by, **{way: amount})

    def type_amount(self):
        shown = self.shown()
        if (way := next(iter(shown.amount), "threshold")) == "threshold":
            return self.set_by()
        typed = self.random.choice([each for each in (35, 50, 150) if each != 100 * shown.amount[way]])
        self.tab.type(BOXES[way], str(typed))
        if typed <= 100:
            return self.selecting(shown.by, **{way: typed / 100})
        expect(self.page.locator(".rs-error")).to_contain_text("not 150")
        self.page.get_by_role("button", name="Dismiss").click()
        return None

    def drag(self):
        shown, mouse = self.shown(), self.page.mouse
        strip = self.tab.main.locator(".rs-slider")
        strip.scroll_into_view_if_needed()
        box = strip.bounding_box()
        mouse.move(box["x"] + box["width"] / 2, box["y"] + 20)
        mouse.down()
        mouse.move(box["x"] + box["width"] * self.random.uniform(0.3, 0.7), box["y"] + 20, steps=2)
        promised = self.tab.answer.inner_text()
        mouse.up()
        self.tab.settle()
        assert self.tab.answer.inner_text() == promised
        way = "fraction" if "fraction" in shown.amount else "threshold"
        return self.selecting(shown.by, **{way: float(self.query()[way][0])})

    def show(self):
        accuracy = "payoff" not in self.here.preferences
        self.tab.main.get_by_text("Accuracy and cost" if accuracy else "Gain in points").click()
        return self.preferring("payoff", "accuracy" * accuracy)

    def cost(self):
        points = 0 if self.here.choices.cost else 2
        self.tab.type("Cost of a call (points)", str(points))
        return self.choosing(cost=points / 100)

    def flip(self):
        name, choices = self.random.choice(self.here.probes), self.here.choices
        was, now = (
            ("lower", "higher") if self.analysis()._rule(name, as_ranked=True).ranking.lower else ("higher", "lower")
        )
        self.tab.main.get_by_role("button", name=f"Flip {name}").click()
        rest = tuple(sorted({*getattr(choices, was)} - {name}))
        choices = replace(choices, **{was: rest, now: tuple(sorted({*getattr(choices, now), name}))})
        if choices.by == name:  # A threshold means nothing in the other direction.
            choices = replace(choices, threshold=None)
        return replace(self.here, choices=choices)

    def choose(self):
        name = self.random.choice([name for name in self.here.probes if name != self.here.choices.by])
        self.tab.main.get_by_role("button", name=name, exact=True).click()
        return self.selecting(name, **self.here.choices.amount | {"threshold": None})

    # What should be shown

    def query(self):
        return parse_qs(urlsplit(self.page.url).query)

    def analysis(self):
        here, choices = self.here, self.here.choices
        table = read_table(self.folder / here.file, scores=self.folder / "scores.csv" if here.scores else None)
        if choices.where:
            table = filter_table(table, {"depth": [entry.removeprefix("depth=") for entry in choices.where]})
        found = analyze(table, lower=choices.lower, higher=choices.higher, cost=choices.cost)
        return found.as_measured() if choices.as_measured else found

    def on_page(self, analysis):
        """The choices and the selection, with the rule that the page opens on until one has been chosen."""
        choices = self.here.choices
        by = choices.by or "delta"
        selection = analysis.select(by, **choices.amount) if choices.amount else analysis.first_selection(by)
        choices, selection = (
            opening(analysis, choices, selection) if self.here.page == "payoff" else (choices, selection)
        )
        return replace(choices, by=selection.by), selection

    def shown(self):
        return self.on_page(self.analysis())[0]

    def selection(self):
        return self.on_page(self.analysis())[1]

    def check(self):
        here, tab = self.here, self.tab
        expect(self.page).to_have_title(f"{PAGES.get(here.page, 'Conditions')} · rarscope")
        expect(tab.sidebar.locator(".rs-file b")).to_have_text(here.file)
        expect(self.page.locator(".rs-error")).to_have_count(0)
        query = {key: values for key, values in self.query().items() if key not in ("file", "scores")}
        files = {"file_name": [here.file]} | ({"scores_name": ["scores.csv"]} if here.scores else {})
        preferences = {f"show_{name}": [text] for name, text in here.preferences.items()}
        assert urlsplit(self.page.url).path == f"/{here.page}"
        assert query == files | here.choices.to_query() | preferences
        expect(tab.main.locator(".rs-filter")).to_have_count(bool(here.choices.where) + here.choices.as_measured)
        if here.file != "prompts.csv" and here.page != "data":
            self.check_figures_and_controls()

    def check_figures_and_controls(self):
        here, tab, analysis = self.here, self.tab, self.analysis()
        if here.page in ("", "detectors"):
            expect(tab.answer).to_have_text((DetectorsSection if here.page else DeltasSection)(analysis).verdict())
            for name in here.probes if here.page else ():
                direction = "lower" if analysis._rule(name, as_ranked=True).ranking.lower else "higher"
                expect(tab.main.get_by_role("button", name=f"Flip {name}")).to_contain_text(direction)
            return
        kind = AccuracySection if "payoff" in here.preferences else PayoffSection
        shown, selection = self.on_page(analysis)
        section = (kind if here.page == "payoff" else CurseSection)(analysis, selection, shown.recover)
        expect(tab.answer).to_have_text(section.verdict())
        way = next(iter(shown.amount), "threshold")
        expect(self.page.get_by_role("combobox", name="Select by")).to_have_value(shown.by)
        expect(self.page.get_by_role("combobox", name="Set by")).to_have_value(WAYS[way])
        boxes = {BOXES[way]: shown.amount[way]} if way in BOXES else {}
        boxes |= {"Cost of a call (points)": shown.cost} if here.page == "payoff" else {}
        for label, share in boxes.items():
            assert float(self.page.get_by_label(label, exact=True).input_value()) == pytest.approx(100 * share)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_the_link_the_controls_and_the_figures_follow_every_step(tab, folder, seed):
    walk = Walk(tab, folder, seed)
    for _ in range(STEPS):
        step = walk.random.choice(walk.possible_steps())
        print(step.__name__, "from", walk.here.page, tab.page.url)  # Shown only if the walk fails.
        walk.take(step)
