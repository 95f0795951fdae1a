"""The words most tied to each label. A model can lean on them in place of the meaning."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool

from rct_jax.first_use import FIRST_USE

FEWEST_ROWS = 5
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = re.compile(rf"([{_HAN}]+)|[^\W_{_HAN}]+(?:'[^\W_{_HAN}]+)*")


def words_in(text: str) -> Iterator[str]:
    """In lower case. Chinese has no spaces, so each pair of neighbouring characters counts as a word."""
    for match in _WORD.finditer(unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")):
        if han := match[1]:
            yield from (han[start : start + 2] for start in range(max(len(han) - 1, 1)))
        else:
            yield match[0]


def tied_words(
    texts: Sequence[str], truth: Bool[np.ndarray, "rows labels"], most: int
) -> list[list[dict[str, Any]]]:
    """For each label, the words whose rows have it more often than others do, by the z-score of that."""
    with FIRST_USE:
        from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(analyzer=words_in, binary=True, min_df=FEWEST_ROWS)
    try:
        present = counter.fit_transform(texts)
    except ValueError:  # no word is in that many rows
        return [[] for _ in truth.T]
    words = counter.get_feature_names_out()
    rows = np.asarray(present.sum(0))[0]
    results = []
    for column in truth.T:
        usual = column.mean()
        share = present.T @ column.astype(int) / rows
        z = (share - usual) * np.sqrt(rows / max(usual * (1 - usual), 1e-12))
        results.append(
            [
                {
                    "word": words[index],
                    "z": float(z[index]),
                    "rows": int(rows[index]),
                    "share": float(share[index]),
                }
                for index in np.argsort(-z, kind="stable")[:most]
                if z[index] > 1e-9
            ]
        )
    return results


def shared_words(one: Sequence[str], other: Sequence[str], top: int) -> dict[str, Any]:
    """What two rankings have in common among their first words."""
    theirs = set(other[:top])
    shared = [word for word in one[:top] if word in theirs]
    either = theirs.union(one[:top])
    return {"top": top, "shared": len(shared), "jaccard": len(shared) / max(len(either), 1), "words": shared}
