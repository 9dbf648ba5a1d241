"""Each of the reader's notices, on a file that raises it and on a near-identical one that does not."""

import json

import pytest

from rarscope.core.reading import read_table
from tests.core.reading.helpers import codes, jsonl_text, read, upload

DELTAS = "id,delta,probe\na,0.5,1\nb,0,2\nc,-0.25,7\n"
SAMPLES = "id,side,round,sample,correct\na,student,1,0,0\na,student,1,1,1\na,teacher,1,0,1\n"
GATED = "student_reward,teacher_reward,k,gate\n0.25,0.5,4,{0}\n0.75,1,4,{0}\n1,,4,{0}\n"


def filled(template):
    """Reads the CSV text with a value in place of its braces."""
    return lambda value: read(template.format(value))


def lists(**changes):
    row = {"id": "a", "student_samples": [0, 1, 0, 0], "teacher_samples": [1, 1, 0, 1]}
    return jsonl_text([row | changes])


def with_scores(rows):
    return read(DELTAS, scores=upload(f"id,other\n{rows}"))


def inspect_runs(status="success", target="t"):
    sample = {"id": 1, "epoch": 1, "input": "Q", "scores": {"judge": {"value": "C"}}, "target": "t"}
    student = {"status": status, "eval": {}, "samples": [sample | {"target": target}]}
    return read(json.dumps(student), teacher=upload(json.dumps(student | {"status": "success", "samples": [sample]})))


def rounded_deltas(decimals):
    return read("delta\n" + "".join(f"{step / 32:.{decimals}f}\n" for step in (*range(-20, 21), *range(-5, 9))))


def remeasured(ids):
    skipped = lists(id="b", student_samples=[1] * 4, teacher_samples=None)
    fresh = "".join(lists(id=name, student_samples=[1, 0], teacher_samples=[0, 1]) for name in ids)
    return read(lists() + skipped, remeasured=upload(fresh))


def together(*texts, **options):
    return read_table([upload(text, f"{place}.csv") for place, text in enumerate(texts)], **options)


def fresh_after(original):
    return read(original, remeasured=upload(lists(student_samples=[1, 0], teacher_samples=[0, 1])))


# A code, the table as a function of one detail, a value that raises the code, and a value that does not.
CASES = [
    ("short_lists", lambda k: read(lists(k_original=k)), 5, 4),
    ("k_ignored", lambda k: read(lists(), k=k), 2, 4),
    ("snapped", rounded_deltas, 3, 5),
    ("ambiguous_number", filled('id,delta,size\na,1,"{}"\nb,0,987\n'), "1,234", "1234"),
    ("errored_rows", filled("id,side,correct,error\na,student,0,\na,teacher,1,\na,teacher,0,{}\n"), "timeout", ""),
    ("encoding", lambda name: read(DELTAS.encode(name)), "utf-16", "utf-8-sig"),
    ("renamed_column", lambda last: read(DELTAS, scores=upload(f"id,probe\na,1\nb,2\nc,{last}\n")), 8, 7),
    ("preselected", filled("delta,rarscope_selection\n0.5,{0}\n0.25,{0}\n"), "delta >= 0.25", ""),
    ("unread_samples", lambda cell: read(lists(student_samples=cell, student_reward=0.5)), [18, 20], [1, 0]),
    ("duplicate_ids", filled(DELTAS + "{},0.75,4\n"), "a", "d"),
    ("duplicate_ids", lambda more: with_scores(f"a,1\nb,2\nc,5\n{more}"), "a,1\n", ""),
    ("zero_filled", lambda v: read(lists() + lists(id="b", teacher_samples=None, teacher_reward=v)), 0, None),
    ("skipped_with_values", filled("delta,skipped_reason\n0.5,\n{},timeout\n"), 0.25, ""),
    ("off_lattice", filled("student_reward,teacher_reward,k\n0.25,0.5,4\n{},1,4\n"), 0.37, 0.5),
    ("off_lattice", filled("delta,k\n0.25,4\n{},4\n"), 0.37, 0.5),
    ("rewards_disagree", lambda reward: read(lists(student_reward=reward)), 0.75, 0.25),
    ("delta_disagrees", lambda delta: read(lists(delta=delta)), -0.5, 0.5),
    ("one_sided_heldout", lambda grades: read(lists(k_original=2, student_samples=grades)), [0, 1], [0, 1, 1]),
    ("stray_text", filled(DELTAS + "d,0.75,4\ne,0,3\nf,0.25,{}\n"), "failed", 9),
    ("infinite_score", filled(DELTAS + "d,0.75,{}\n"), "inf", "1e300"),
    ("unexplained_skips", filled(GATED.format(0.75) + "{},,4,0.75\n"), "", 1),
    ("gate_mismatch", filled(GATED), 0.5, 0.75),
    ("gate_mismatch", filled(GATED.format(0.75) + "0,0,4,{}\n"), 0.8, 0.75),
    ("short_rows", filled(DELTAS + "d,0.75{}\n"), "", ","),
    ("totals_row", filled(DELTAS + "{}\n"), "Total,0.25,10", "d,0.75,4"),
    ("unfinished_run", lambda status: inspect_runs(status=status), "cancelled", "success"),
    ("different_targets", lambda target: inspect_runs(target=target), "u", "t"),
    ("unmatched_ids", lambda more: with_scores(f"a,1\nb,2\nc,5\n{more}"), "z,4\n", ""),
    ("missing_scores", lambda more: with_scores(f"a,1\nb,2\n{more}"), "", "c,5\n"),
    ("no_original_samples", remeasured, "ab", "a"),
    ("no_original_samples", filled(SAMPLES + "b,student,1,0,1\nb,teacher,{},0,1\n"), 2, 1),
    ("rebuilt_lists", fresh_after, "id,student_correct,teacher_correct,k\na,1,3,4\n", lists()),
    ("ungraded_samples", filled(SAMPLES + "a,teacher,1,1,{}\n"), "", 0),
    ("duplicate_samples", filled(SAMPLES + "a,teacher,1,{},0\n"), 0, 1),
    ("grade_scale", filled("student_reward,teacher_reward\n{},1\n"), -1, 0),
    ("accuracy_preferred", filled("id,side,acc,reward\na,student,0,0\na,teacher,1,{}\n"), 0.8, 1),
    ("graded_by_score", filled("id,side,score\na,student,0\na,teacher,{}\n"), 0.8, 1),
    (
        "paired_by_text",
        lambda key: read(f"{key},correct\na,0\n", teacher=upload(f"{key},correct\na,1\n")),
        "input",
        "id",
    ),
    ("runs_mismatched", lambda name: read("id,acc\na,0\n", teacher=upload(f"id,{name}\na,1\n")), "reward", "acc"),
    ("run_order", lambda pair: together("id,acc\na,0\n", "id,acc\na,1\n", pair=pair), None, ("0", "1")),
    (
        "rare_conditions",
        lambda rows: read("id,side,correct\n" + "q,a,0\nq,b,1\n" * 9 + "q,c,1\n" * rows, pair=("a", "b")),
        1,
        9,
    ),
    ("files_stacked", lambda files: together(*[DELTAS] * files), 2, 1),
    ("files_left_out", lambda other: together(DELTAS, other), "id,note\na,x\n", DELTAS),
    ("heldout_pooled", lambda k: fresh_after(lists(k_original=k)), 3, 4),
]


@pytest.mark.parametrize(("code", "table", "raising", "quiet"), CASES, ids=[case[0] for case in CASES])
def test_a_notice_appears_only_where_it_applies(code, table, raising, quiet):
    assert code in codes(table(raising))
    assert code not in codes(table(quiet))
