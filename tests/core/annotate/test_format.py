"""What annotate writes opens as it is, and so does what it wrote when format 1 was new."""

from pathlib import Path

from numpy import nan
from numpy.testing import assert_array_equal

from rarscope.core.reading import read_table
from tests.core.annotate.loopback import choice, completion, error, read_rows

# Never regenerate this file: it stands for the files that users already have.
FORMAT_1 = Path(__file__).with_name("format_1.jsonl")


def test_a_format_1_file_opens():
    table = read_table(FORMAT_1)
    assert list(table.column("id")) == ["000", "001", "002", "003", "004"]
    assert_array_equal(table.original.delta, [0.75, 0.5, 0, 0, nan])
    assert_array_equal(table.heldout.delta, [0.5, 0, nan, nan, nan])
    assert (table.gate, table.notices) == (0.75, ())
    offered = {name for name, detector in table.detectors.items() if detector.automatic and not detector.built_in}
    assert offered == {"QDep", "rewrite_tokens", "student_answer_entropy"}


def test_a_format_1_file_can_be_remeasured(bench):
    bench.remeasure(source=FORMAT_1)
    assert [len(row["student_samples"]) for row in read_rows(bench.remeasured)] == [10, 10, 8, 8, 4]
    assert {request.body["max_tokens"] for request in bench.server.requests} == {64}


def test_new_rows_keep_every_format_1_column_and_type(bench):
    def shape(value):
        if isinstance(value, dict):
            return {(name, *path) for name, item in value.items() for path in shape(item)}
        return (
            {(list, *path) for item in value for path in shape(item)} if isinstance(value, list) else {(type(value),)}
        )

    bench.write_questions(5, QDep=[2] * 5)
    bench.annotate("--keep-texts")
    bench.remeasure()
    assert shape(read_rows(FORMAT_1)) <= shape(read_rows(bench.remeasured))


def test_a_remeasurement_opens_alone_and_beside_its_source(bench):
    bench.annotate("--samples-per-request", 4)
    assert read_table(bench.output).heldout is None
    bench.server.script = lambda request: completion(choice(f"\\boxed{{{request.side == 'student'}}}"))
    bench.remeasure("--k", 2)
    for table in (read_table(bench.remeasured), read_table(bench.output, remeasured=bench.remeasured)):
        assert_array_equal(table.original.delta, [0.75, 0.5, 0.25, 0, nan])
        assert_array_equal(table.heldout.delta, [-1, -1, -1, -1, nan])
        assert table.notices == ()


def test_a_half_raised_gate_opens_with_a_warning(bench):
    bench.annotate("--gate", 0.25)
    bench.server.script = lambda request: request.number == 2 and error(500)
    bench.annotate(exit_code=1)
    table = read_table(bench.output)
    assert_array_equal(table.original.delta, [0.75, 0.5, nan, 0, nan])
    assert table.notices
