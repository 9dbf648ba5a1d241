"""From an annotated file to reading an answer and downloading the training set."""

from playwright.sync_api import expect

from tests.core.annotate.conftest import bench as bench
from tests.core.annotate.loopback import choice, completion, read_rows

MARKUP = '<img src="/picture"> ![a](/picture) **bold** (--k 4)'


def reply(request):
    """The student is always wrong. Of the teacher's four answers, two are right, one is wrong and one is capped."""
    kind = request.body["seed"] % 4 if request.side == "teacher" else 2
    text = f"<think>Thought {kind}.</think>{MARKUP} \\boxed{{{kind != 2}}}"
    return request.side != "rewrite" and completion(choice(text, "length" if kind == 3 else "stop"))


def test_an_answer_is_read_and_the_training_set_is_downloaded(bench, tab, tmp_path):
    bench.server.script = reply
    bench.write_questions(5, question=[f"Claim {number}. {'It is a long one. ' * 8}" for number in range(5)])
    with bench.process("annotate", "--keep-texts") as run:  # Playwright's event loop is running in this process.
        assert run.wait() == 0
    tab.open(bench.output)
    tab.visit("Questions")
    dialog = tab.page.get_by_role("dialog")
    table = tab.main.get_by_test_id("stDataFrame")
    for _ in range(2):  # This sorts by id, downwards.
        table.click(position={"x": 100, "y": 18})
        tab.settle()
    for x in (30, 950):  # These are the row's button and its question.
        tab.page.keyboard.press("Escape")
        expect(dialog).to_be_hidden()
        tab.settle()
        table.click(position={"x": x, "y": 88})
        expect(dialog).to_contain_text("003: delta +50.0 points")
    for text in ("Theory 3.", "Claim 3.", "RESTATED"):
        expect(dialog).to_contain_text(text)
    expect(dialog.locator(".rs-gold")).to_have_text("True")
    expect(dialog.locator(".rs-student .rs-group > summary")).to_have_text(["✗ Wrong: false 4 answers"])
    teacher = dialog.locator(".rs-teacher")
    headings = ["✓ Right: true 2 answers", "✗ Wrong: false 1 answer", "… Capped 1 answer"]
    expect(teacher.locator(".rs-group > summary")).to_have_text(headings)
    expect(teacher.get_by_text(f"{MARKUP} \\boxed{{True}}").first).to_be_in_viewport()
    expect(teacher.get_by_text("Thought 0.")).to_be_hidden()
    teacher.get_by_text("Reasoning").first.click()
    expect(teacher.get_by_text("Thought 0.")).to_be_visible()
    assert not [url for url in tab.requests if url.endswith("/picture")]
    tab.page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    tab.settle()

    tab.choose("Format", "Training set")
    downloaded = tab.download(tab.main.get_by_role("button", name="Download training set"), tmp_path)
    expect(tab.main).to_contain_text("10 answers to 5 questions. 0 questions had no usable answer.")
    written = tmp_path / "train.jsonl"
    bench.invoke(["select", bench.output, "--by", "delta", "--threshold", 0.25, "--format", "messages", "-o", written])
    assert read_rows(downloaded) == read_rows(written)
