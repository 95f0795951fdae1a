"""The corpora that are known by name."""

from dataclasses import replace
from pathlib import Path

from rct_jax.data.corpora.corpus import Corpus
from rct_jax.data.corpora.hatexplain import HATEXPLAIN
from rct_jax.data.corpora.hatexplain_explained import HATEXPLAIN_EXPLAINED
from rct_jax.data.corpora.latent_hatred import LATENT_HATRED
from rct_jax.data.corpora.toxicn import TOXICN
from rct_jax.data.corpora.toxigen import TOXIGEN
from rct_jax.data.corpora.toxigen_explained import TOXIGEN_EXPLAINED
from rct_jax.errors import UserError, did_you_mean

TFDS_PREFIX = "tfds:"
SAMPLE_FOLDER = Path(__file__).parents[1] / "sample"
SAMPLE = Corpus(
    name="sample",
    targets=("Women", "Immigrants", "Religion", "Age", "Disability"),
    groups=("women", "immigrants", "religious groups", "age groups", "disabled people"),
    files="train.jsonl and test.jsonl",
    find=lambda folder: {},
)
STARTER = replace(
    SAMPLE,
    name="starter",
    targets=(*SAMPLE.targets, "Race", "LGBTQ"),
    groups=(*SAMPLE.groups, "racial and ethnic groups", "LGBTQ+ people"),
)
"""The sample, with everyday.jsonl among its training rows. Stored runs need the sample itself unchanged."""
STARTER_EXPLAINED = replace(STARTER, name="starter_explained")
"""The starter corpus, with knowledge for the everyday rows too."""
BUILT_IN = (SAMPLE, STARTER, STARTER_EXPLAINED)
_PUBLISHED = (TOXICN, HATEXPLAIN, TOXIGEN, TOXIGEN_EXPLAINED, HATEXPLAIN_EXPLAINED, LATENT_HATRED)
CORPORA = {corpus.name: corpus for corpus in (*BUILT_IN, *_PUBLISHED)}


def is_corpus(name: str) -> bool:
    return name.lower() in CORPORA


def find_corpus(name: str | None) -> Corpus | None:
    """Return the corpus of that name, or None for no name and for other people's TensorFlow Datasets."""
    if name is None:
        return None
    if name.startswith(TFDS_PREFIX):
        corpus = CORPORA.get(name.removeprefix(TFDS_PREFIX).split(":")[0])
        return None if corpus in BUILT_IN else corpus
    if name.lower() not in CORPORA:
        raise UserError(
            f"data.name: '{name}' is not one of {', '.join(CORPORA)} or {TFDS_PREFIX}NAME."
            + (did_you_mean(name, CORPORA) or " For a file of your own, use --data.train.")
        )
    return CORPORA[name.lower()]
