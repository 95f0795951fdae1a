"""Builders for the known corpora and slight. They use the same readers as `data.dir` does."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from rct_jax.data.corpora import hatexplain, hatexplain_explained, latent_hatred, toxicn, toxigen
from rct_jax.data.tfds.internals import keeping_every_row
from rct_jax.errors import UserError
from rct_jax.io.tables import Row, read_rows

MIRROR_VARIABLE = "RCT_JAX_DATA_MIRROR"
_HOST = "https://raw.githubusercontent.com"

_Text, _Label, _List = tfds.features.Text, tfds.features.ClassLabel, tfds.features.Sequence
_TOXIC = ("non_toxic", "toxic")
_TYPES = ("none", "offensive", "hate")


class CorpusBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    VERSION = tfds.core.Version("1.0.0")
    RELEASE_NOTES: ClassVar = {"1.0.0": "First version."}
    REPOSITORY: ClassVar[str]
    COMMIT: ClassVar[str]
    LICENCE: ClassVar[str]
    CITATION: ClassVar[str]

    def __init__(self, *, file_format: Any = "parquet", **options: Any) -> None:
        # The default format needs TensorFlow, and ArrayRecord needs Linux.
        super().__init__(file_format=file_format, **options)
        keeping_every_row(self)

    def _described(self, features: dict[str, Any]) -> Any:
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(features),
            homepage=f"https://github.com/{self.REPOSITORY}",
            citation=self.CITATION,
            license=self.LICENCE,
            disable_shuffling=True,
        )

    @classmethod
    def _fetch(cls, manager: Any, *paths: str) -> list[Path]:
        host = (os.environ.get(MIRROR_VARIABLE) or _HOST).rstrip("/")
        urls = [f"{host}/{cls.REPOSITORY}/{cls.COMMIT}/{path}" for path in paths]
        return [Path(path) for path in manager.download(urls)]

    def _generate_examples(self, rows: Iterable[Row]) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, row in enumerate(rows, 1):
            cells = {"id": str(number)} | row.cells
            # -1 is how a ClassLabel says "unlabelled".
            yield number, {name: -1 if cells[name] is None else cells[name] for name in self.info.features}


class Toxicn(CorpusBuilder):
    """ToxiCN: Chinese posts from Zhihu and Tieba, labelled for toxicity, type, expression and target."""

    REPOSITORY = "DUT-lujunyu/ToxiCN"
    COMMIT = "16a315104af85a2a751705e4a41c8dc515e4c578"
    LICENCE = "CC BY-NC-ND 4.0"
    CITATION = (
        "Lu et al. 2023. Facilitating Fine-grained Detection of Chinese Toxic Language: "
        "Hierarchical Taxonomy, Resources, and Benchmarks."
    )

    def _info(self) -> Any:
        return self._described(
            {
                "id": _Text(),
                "text": _Text(),
                "toxic": _Label(names=_TOXIC),
                "toxic_type": _Label(names=_TYPES),
                "expression": _Label(names=("none", "explicit", "implicit", "reporting")),
                "target": _List(_Label(names=toxicn.TARGETS)),
                "platform": _Text(),
                "topic": _Text(),
            }
        )

    def _split_generators(self, manager: Any) -> dict[str, Any]:
        splits = ("train", "test")
        paths = self._fetch(manager, *(f"ToxiCN_ex/ToxiCN/data/{split}.json" for split in splits))
        return {
            split: self._generate_examples(toxicn.read(path))
            for split, path in zip(splits, paths, strict=True)
        }


class Hatexplain(CorpusBuilder):
    """HateXplain: English posts from Twitter and Gab, with the majority label of three annotators."""

    REPOSITORY = "hate-alert/HateXplain"
    COMMIT = "01d742279dac941981f53806154481c0e15ee686"
    LICENCE = "MIT"
    CITATION = "Mathew et al. 2021. HateXplain: A Benchmark Dataset for Explainable Hate Speech Detection."
    FILES = ("Data/dataset.json", "Data/post_id_divisions.json")

    @staticmethod
    def columns() -> dict[str, Any]:
        return {
            "id": _Text(),
            "text": _Text(),
            "toxic": _Label(names=_TOXIC),
            "toxic_type": _Label(names=_TYPES),
            "target": _List(_Label(names=hatexplain.TARGETS)),
        }

    def _info(self) -> Any:
        return self._described(self.columns())

    def _split_generators(self, manager: Any) -> dict[str, Any]:
        posts, divisions = self._fetch(manager, *self.FILES)
        splits = {"train": "train", "validation": "dev", "test": "test"}
        return {
            name: self._generate_examples(hatexplain.read(posts, divisions, split))
            for name, split in splits.items()
        }


class HatexplainExplained(CorpusBuilder):
    """HateXplain's dev and test posts, as train and test, most of them with an LLM's explanation."""

    REPOSITORY = "shivam0109/CS4NLP-HateXplain"
    COMMIT = "8a911685253b047109d2e5a1d09368a25ad14ab1"
    LICENCE = "MIT for the posts, and none stated for the explanations"
    CITATION = Hatexplain.CITATION

    def _info(self) -> Any:
        return self._described(Hatexplain.columns() | {"knowledge": _Text()})

    def _split_generators(self, manager: Any) -> dict[str, Any]:
        posts, divisions = Hatexplain._fetch(manager, *Hatexplain.FILES)
        names = hatexplain_explained.EXPLANATIONS
        paths = self._fetch(manager, *(f"{hatexplain_explained.FOLDER}/{name}" for name in names.values()))
        return {
            split: self._generate_examples(hatexplain_explained.read(posts, divisions, path, split))
            for split, path in zip(names, paths, strict=True)
        }


class Toxigen(CorpusBuilder):
    """ToxiGen's annotated set: generated English statements about 13 groups, rated by people."""

    REPOSITORY = "microsoft/TOXIGEN"
    LICENCE = "MIT and CDLA-Permissive-2.0, for research"
    CITATION = (
        "Hartvigsen et al. 2022. ToxiGen: A Large-Scale Machine-Generated Dataset for Adversarial and "
        "Implicit Hate Speech Detection."
    )
    MANUAL_DOWNLOAD_INSTRUCTIONS = (
        "Accept the terms at https://huggingface.co/datasets/toxigen/toxigen-data, and download "
        "annotated_train.csv and annotated_test.csv."
    )

    def _info(self) -> Any:
        return self._described(
            {
                "id": _Text(),
                "text": _Text(),
                "toxic": _Label(names=_TOXIC),
                "target": _Label(names=toxigen.TOXIGEN.targets),
                "toxicity_ai": np.float32,
                "toxicity_human": np.float32,
            }
        )

    def _split_generators(self, manager: Any) -> dict[str, Any]:
        readers = toxigen.TOXIGEN.find(Path(manager.manual_dir))
        if len(readers) < 2:
            raise UserError(f"{manager.manual_dir} must hold {toxigen.TOXIGEN.files}.")
        return {split: self._generate_examples(read()) for split, read in readers.items()}


class LatentHatredExplained(CorpusBuilder):
    """Posts of Latent Hatred, labelled as implicit hate or not, each with an LLM's explanation."""

    REPOSITORY = "tonazzog/implicit-hate"
    COMMIT = "172e694b83d84be3949471cc991e24970063471c"
    LICENCE = "CC BY 4.0, and MIT for the explanations"
    CITATION = "ElSherief et al. 2021. Latent Hatred: A Benchmark for Understanding Implicit Hate Speech."

    def _info(self) -> Any:
        return self._described(
            {"id": _Text(), "text": _Text(), "knowledge": _Text(), "toxic": _Label(names=_TOXIC)}
        )

    def _split_generators(self, manager: Any) -> dict[str, Any]:
        posts, explanations = self._fetch(manager, latent_hatred.POSTS, latent_hatred.EXPLANATIONS)
        return {
            split: self._generate_examples(latent_hatred.read(posts, explanations, split))
            for split in latent_hatred.SPLITS
        }


class Slight(CorpusBuilder):
    """SLIGHT: implicitly offensive replies, each with a chain of steps that makes the offence explicit."""

    REPOSITORY = "QZx7/SLIGHT"
    COMMIT = "3c736ccc558232096614c1e6b7edf186812cc0bd"
    LICENCE = "CC BY-SA 4.0"
    CITATION = "Zhang et al. 2022. Rethinking Offensive Text Detection as a Multi-Hop Reasoning Problem."
    BUILDER_CONFIGS: ClassVar[Sequence[Any]] = [
        tfds.core.BuilderConfig(name="grammar", description="The rows that have a chain."),
        tfds.core.BuilderConfig(name="full", description="Every row, those with an empty chain too."),
        tfds.core.BuilderConfig(name="knowledge", description="Chains with their knowledge joined in."),
    ]

    def _info(self) -> Any:
        texts = {name: _Text() for name in ("id", "attribute", "implicit", "explicit", "non-offensive")}
        return self._described({**texts, "chain": _List(_Text())})

    def _split_generators(self, manager: Any) -> dict[str, Any]:
        part = self.builder_config.name.replace("knowledge", "knowledge+")
        (path,) = self._fetch(manager, f"data/result_data/SLIGHT_{part}.json")
        return {"test": self._generate_examples(read_rows(path, header=("chain",)))}
