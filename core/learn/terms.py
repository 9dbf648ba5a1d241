"""Text and categories as sparse matrices of terms.

Saved detectors hold a weight for each term, so what counts as a term here is part of their format.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data.arrays import Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A mark or symbol is a word of its own, and so is each character of a script that is written without spaces.
_STANDS_ALONE = r"[^\pL\pN\pM\s]|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"


@dataclass(frozen=True, eq=False)
class Terms:
    """Which terms each row holds.

    Attributes:
        names: Each term as text.
        matrix: A row for each text and a column for each term. A text with m distinct terms has 1 / sqrt(m) for each,
            which depends on no other text. So the matrix can be made once, and serve every fold.
    """

    names: pa.Array
    matrix: "csr_array"

    def rows_holding(self) -> Ints:
        """Count the rows that hold each term."""
        return np.bincount(self.matrix.indices, minlength=len(self.names))

    def without_unique(self) -> "Terms":
        """Drop the terms that only one row holds. They are most terms, and no fit would use them."""
        shared = np.flatnonzero(self.rows_holding() > 1)
        return Terms(self.names.take(shared), self.matrix[:, shared])

    def share_known(self, known: Floats) -> Floats:
        """Return the share of each row's terms for which `known` is not zero."""
        return self.matrix.power(2) @ (known != 0).astype(np.float32)


def words_and_pairs(texts: pa.Array) -> Terms:
    """Find each text's words and pairs of neighbouring words, in lower case.

    Arrow does this several times faster than a Python tokeniser, and leaves the interpreter free for other pages.

    >>> words_and_pairs(pa.array(["Not red?", None, "red"])).names.to_pylist()
    ['not', 'red', '?', 'not red', 'red ?']
    """
    spaced = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(texts, "NFKC")), _STANDS_ALONE, r" \0 ")
    split = pc.utf8_split_whitespace(_trimmed(spaced))
    encoded = split.flatten().dictionary_encode()
    row, word = pc.list_parent_indices(split).to_numpy().astype(np.int32), encoded.indices.to_numpy()
    words = encoded.dictionary
    neighbours = row[1:] == row[:-1]
    pair, pairs = pd.factorize((word[:-1].astype(np.int64) * len(words) + word[1:])[neighbours])
    first, second = (words.take(part) for part in np.divmod(pairs, max(len(words), 1)))
    names = pa.concat_arrays([words, pc.binary_join_element_wise(first, second, pa.scalar(" ", words.type))])
    term = np.concatenate([word, (pair + len(words)).astype(np.int32)])
    return _terms(names, np.concatenate([row, row[1:][neighbours]]), term, len(texts))


def categories(labels: pa.Array) -> Terms:
    """Take each row's whole label, in lower case, as its one term."""
    encoded = _trimmed(pc.utf8_lower(labels)).dictionary_encode()
    row = np.flatnonzero(encoded.is_valid().to_numpy(zero_copy_only=False)).astype(np.int32)
    return _terms(encoded.dictionary, row, encoded.indices.drop_null().to_numpy(), len(labels))


def _trimmed(texts: pa.Array) -> pa.Array:
    """Trim each text, and make a blank one null."""
    trimmed = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _terms(names: pa.Array, row: Ints, term: Ints, rows: int) -> Terms:
    from scipy.sparse import csr_array  # It is slow to import, and most commands learn nothing.

    matrix = csr_array((np.ones(len(row), dtype=np.float32), (row, term)), shape=(rows, len(names)))
    held = np.diff(matrix.indptr)
    matrix.data = np.repeat(1 / np.sqrt(np.maximum(held, 1), dtype=np.float32), held)
    return Terms(names, matrix)
