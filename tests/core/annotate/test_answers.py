import itertools

import pytest
from scipy import stats

from rarscope.core.annotate.answers import answer_entropy, gold_answer


@pytest.mark.parametrize(
    ("reference", "gold"),
    [
        ("['23']", "23"),
        ('[ "New York" ]', "New York"),
        ("[2.5]", "2.5"),
        ("7 + 7 = 14\n#### 14", "14"),
        ("#### 14\nThe answer is: 14", "14"),
        ("#### Step 1\nSo \\boxed{\\frac{1}{2}}.", r"\frac{1}{2}"),
        ("Some working. <answer> 9 </answer>", "9"),
        ("Add them up.\nThe answer is 5.", "5."),
        ("Final Answer: B", "B"),
        ("[1, 2]", "[1, 2]"),
        ("['a', 'b']", "['a', 'b']"),
        ("The answer isotope", "The answer isotope"),
    ],
)
def test_the_gold_answer_comes_out_of_its_wrapper(reference, gold):
    assert gold_answer(reference) == gold


def test_entropy_is_in_bits_and_ignores_order():
    answers = ["true", "true", "true", "false", "false", None]
    (entropy,) = {answer_entropy(order) for order in itertools.permutations(answers)}
    assert entropy == pytest.approx(stats.entropy([3, 2, 1], base=2))
    assert str(answer_entropy(["true"] * 3)) == "0.0"
