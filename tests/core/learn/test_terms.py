import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from rarscope.core.learn.terms import categories, words_and_pairs


def by_row(terms):
    names = terms.names.to_pylist()
    return [{names[at]: row[at] for at in np.flatnonzero(row)} for row in terms.matrix.toarray()]


def texts(*values):
    return pa.array(values, pa.large_string())


@given(st.lists(st.text("abB1 \n?,é", max_size=20), min_size=1, max_size=6))
def test_terms_agree_with_scikit_learn(drawn):
    drawn = [*drawn, "a b"]
    peer = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), binary=True, use_idf=False)
    matrix, names = peer.fit_transform(drawn).toarray(), peer.get_feature_names_out()
    expected = [pytest.approx({names[at]: row[at] for at in np.flatnonzero(row)}) for row in matrix]
    assert by_row(words_and_pairs(texts(*drawn))) == expected


def test_blank_rows_have_no_terms_and_pairs_never_span_rows():
    assert [set(row) for row in by_row(words_and_pairs(texts("a", None, " ", "b")))] == [{"a"}, set(), set(), {"b"}]
    assert words_and_pairs(texts(None, "")).matrix.shape == (2, 0)


def test_scripts_without_spaces_are_split_and_accents_match_however_they_are_encoded():
    chinese, composed, decomposed = by_row(words_and_pairs(texts("不是", "caf\u00e9", "cafe\u0301")))
    assert set(chinese) == {"不", "是", "不 是"}
    assert composed == decomposed


def test_a_category_is_one_term():
    assert by_row(categories(texts("High school", " high school ", "", None))) == [{"high school": 1}] * 2 + [{}] * 2
