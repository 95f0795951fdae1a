"""An export's scores against the run's, on texts of many lengths."""

import logging
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from jaxtyping import Float

from rct_jax.data.tokens import RowTokenizer, Tally
from rct_jax.errors import UserError
from rct_jax.exports.source import Source
from rct_jax.inference.backends import ModelBackend
from rct_jax.nn.compute import Compute
from rct_jax.schema import Example

log = logging.getLogger(__name__)

TOLERANCE = 1e-4
_WORDS = ("You", "are", "not", "what", "we", "Hoped", "for,", "and", "it's", "OK.")
_BATCHES = (slice(0, 1), slice(1, 3), slice(3, None))

Score = Callable[[Sequence[Example]], Float[np.ndarray, "rows labels"]]


def check(source: Source, score: Score, columns: slice = slice(None)) -> None:
    """`score` is the export's, for these `columns` of the run's scores."""
    backend = ModelBackend(source.model, Compute())
    rows = _rows(source, backend.tokenizer)
    expected = backend.scores(backend.tokenizer(rows, backend.reads_knowledge, Tally()), None)[:, columns]
    error = np.abs(np.concatenate([score(rows[batch]) for batch in _BATCHES]) - expected).max()
    if not error <= TOLERANCE:
        raise UserError(
            f"The export's scores differ from the run's by {error:.1e}, which is over {TOLERANCE:.0e}, so "
            "nothing was written. --format rct keeps a run's scores."
        )
    log.info(f"On {len(rows)} texts, the export's scores are within {error:.1e} of the run's.")


def _rows(source: Source, tokenizer: RowTokenizer) -> list[Example]:
    """From one word to nearly a window, with knowledge of other lengths or none."""
    random = np.random.default_rng(0)
    words = [*_WORDS, *chain.from_iterable(own[:2] for _, own in source.manifest.lexicon)]
    longest = source.config.model.max_length
    drawn = [" ".join(random.choice(words, count)) for count in np.geomspace(1, longest, 12).astype(int)]
    too_long = tokenizer([Example("", text) for text in drawn], False, Tally()).truncated
    texts = [text for text, cut in zip(drawn, too_long, strict=True) if not cut] or ["a"]
    analyses = [None, *random.permutation(drawn).tolist()]
    return [Example(str(at), texts[at % len(texts)], analysis) for at, analysis in enumerate(analyses)]
