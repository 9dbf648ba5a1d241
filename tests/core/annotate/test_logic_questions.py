"""The sample questions' answers and depths, derived again from their English by forward chaining."""

import csv
import re
from collections import Counter
from importlib.resources import files

import pytest

with (files("rarscope.sample_data") / "logic_questions.csv").open() as file:
    QUESTIONS = list(csv.DictReader(file))


def parse_fact(sentence):
    return re.fullmatch(r"(\w+|The \w+) is ((?:not )?\w+)", sentence).groups()


def closure(theory):
    """Each provable (subject, property) with its depth. "not x" is a property that must be proved like any other."""
    depths, rules = {}, []
    for sentence in theory.removesuffix(".").split(". "):
        if rule := re.fullmatch(r"If some\w+ is (.+) then (?:it is|they are) (.+)|All (\w+) \w+ are (\w+)", sentence):
            conditions, conclusion = filter(None, rule.groups())
            rules.append((conditions.split(" and "), conclusion))
        else:
            depths[parse_fact(sentence)] = 0
    while True:
        derived = {
            (subject, conclusion)
            for subject, _ in depths
            for conditions, conclusion in rules
            if all((subject, condition) in depths for condition in conditions)
        }
        if derived <= depths.keys():
            return depths
        depths = dict.fromkeys(derived, max(depths.values()) + 1) | depths


def negation(subject, quality):
    return subject, quality.removeprefix("not ") if quality.startswith("not ") else f"not {quality}"


@pytest.mark.parametrize("row", QUESTIONS, ids=lambda row: row["id"])
def test_answer_and_depth_follow_from_a_consistent_theory(row):
    depths, claim = closure(row["theory"]), parse_fact(row["question"].removesuffix("."))
    assert not any(negation(*fact) in depths for fact in depths)
    if claim in depths:
        expected = "True", depths[claim]
    elif negation(*claim) in depths:
        expected = "False", depths[negation(*claim)]
    else:
        expected = "Unknown", max(depths.values())
    assert (row["answer"], int(row["QDep"])) == expected


def test_no_constant_answer_beats_chance():
    assert Counter(row["answer"] for row in QUESTIONS) == {"True": 4, "False": 4, "Unknown": 4}
