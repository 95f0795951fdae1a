"""Downloads go to a server on loopback, and any other address fails the test."""

import functools
import http.server
import io
import json
import logging
import os
import socket
import sys
import tarfile
import threading
import zipfile
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pyarrow.parquet as pq
import pytest
import tensorflow_datasets as tfds
from tensorflow_datasets.core.utils.lazy_imports_utils import tensorflow

from rct_jax.config.settings import Config, DataConfig
from rct_jax.data.labels import encode_labels
from rct_jax.data.sources import find_sources
from rct_jax.data.splits import load_splits
from rct_jax.data.tasks import resolve_tasks
from rct_jax.data.tfds import builders, source
from rct_jax.errors import UserError

# TFDS writes Parquet in batches of 100 rows, so losses show only in larger splits.
MANY = 350
PINNED = {
    "toxicn": "DUT-lujunyu/ToxiCN/16a315104af85a2a751705e4a41c8dc515e4c578",
    "hatexplain": "hate-alert/HateXplain/01d742279dac941981f53806154481c0e15ee686",
    "hatexplain_explained": "shivam0109/CS4NLP-HateXplain/8a911685253b047109d2e5a1d09368a25ad14ab1",
    "latent_hatred_explained": "tonazzog/implicit-hate/172e694b83d84be3949471cc991e24970063471c",
    "slight": "QZx7/SLIGHT/3c736ccc558232096614c1e6b7edf186812cc0bd",
}


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """Serves tmp_path/mirror, and gives the list of paths asked for."""
    asked = []
    others = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_message(self, *_):
            pass

    def loopback_only(host, *args, resolve=socket.getaddrinfo, **options):
        if host != "127.0.0.1":
            others.append(host)
            raise OSError("Only loopback is allowed.")
        return resolve(host, *args, **options)

    server = http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "mirror")
    )
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv(builders.MIRROR_VARIABLE, f"http://127.0.0.1:{server.server_port}")
    # TFDS has read TFDS_DATA_DIR into this on import.
    monkeypatch.setattr(tfds.core.constants, "DATA_DIR", str(tmp_path / "tfds"))
    yield asked
    server.shutdown()
    server.server_close()
    assert not others


def contents(**settings):
    """Each split's ids, texts and encoded labels."""
    data = DataConfig(**settings)
    splits = {split: list(read()) for split, read in find_sources(data).items()}
    tasks = resolve_tasks(Config(data=data), splits["train"])
    return tasks, {
        split: (
            [(row.id, row.text, row.knowledge) for row in rows],
            [part.tolist() for part in encode_labels(rows, tasks)],
        )
        for split, rows in splits.items()
    }


@pytest.mark.parametrize(
    ("name", "licence"),
    [
        ("toxicn", "CC BY-NC-ND 4.0"),
        ("hatexplain", "MIT"),
        ("latent_hatred_explained", "CC BY 4.0, and MIT for the explanations"),
    ],
)
def test_a_name_alone_downloads_once(name, licence, published, write, tmp_path, served, caplog, capsys):
    paths = [f"/{PINNED[name]}/{path}" for path in published[name]]
    for path, content in zip(paths, published[name].values(), strict=True):
        write(f"mirror{path}", content)
    expected = contents(name=name, dir=str(tmp_path / "mirror" / PINNED[name]))
    with caplog.at_level(logging.INFO, "rct_jax"):
        assert contents(name=name) == expected
    assert contents(name=name) == expected
    assert sorted(served) == sorted(paths)
    assert f"Licence: {licence}." in caplog.text
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
    assert not capsys.readouterr().out
    assert "tensorflow" not in sys.modules


def test_hatexplains_posts_and_explanations_come_from_their_own_repositories(published, write, tmp_path):
    name = "hatexplain_explained"
    for path, content in published[name].items():
        write(f"mirror/{PINNED['hatexplain' if path in published['hatexplain'] else name]}/{path}", content)
        write(f"own/{path}", content)
    assert contents(name=name) == contents(name=name, dir=str(tmp_path / "own"))


def test_a_failed_download_is_explained_and_can_be_repeated(published, write):
    with pytest.raises(UserError, match=r"^Cannot get 'toxicn'.*404.*--data\.dir FOLDER\.$"):
        load_splits(DataConfig(name="toxicn"))
    for path in published["toxicn"]:
        write(f"mirror/{PINNED['toxicn']}/{path}", "<html>Please sign in")
    with pytest.raises(UserError, match="HTML"):
        load_splits(DataConfig(name="toxicn"))
    for path, content in published["toxicn"].items():
        write(f"mirror/{PINNED['toxicn']}/{path}", content)
    assert [len(split) for split in load_splits(DataConfig(name="toxicn"))] == [2, 1, 1]


def test_an_unreachable_server_gets_one_line(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv(builders.MIRROR_VARIABLE, f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(UserError, match=r"^Cannot get 'hatexplain'.*--data\.dir FOLDER\.$"):
            load_splits(DataConfig(name="hatexplain"))


def test_toxigen_is_a_manual_download(published, write, tmp_path, served):
    with pytest.raises(UserError, match=r"Accept the terms at .* set --data\.dir"):
        load_splits(DataConfig(name="toxigen"))
    for path, content in published["toxigen"].items():
        folder = write(f"tfds/downloads/manual/{path}", content).parent
    for name in ("toxigen", "toxigen_explained"):
        assert contents(name=name) == contents(name=name, dir=str(folder))
    assert "CDLA-Permissive-2.0" in tfds.builder("toxigen").info.redistribution_info.license
    assert not served


@pytest.mark.parametrize(
    ("config", "part"), [("", "grammar"), ("/full", "full"), ("/knowledge", "knowledge+")]
)
def test_slight_through_tfds_itself(config, part, write, tmp_path):
    row = {
        "attribute": "i sing .",
        "implicit": "Loudly?",
        "explicit": "You sing badly.",
        "non-offensive": "Nice.",
    }
    chains = [["You are loud. (AIR)", "You sing badly. (RR)"], []]
    chains += [[f"Step {number}. (RR)"] for number in range(MANY)]
    write(
        f"mirror/{PINNED['slight']}/data/result_data/SLIGHT_{part}.json",
        [row | {"chain": one} for one in chains],
    )
    records = tfds.data_source(f"slight{config}", split="test", data_dir=tmp_path / "own")
    assert [[step.decode() for step in record["chain"]] for record in records] == chains
    assert records[0]["non-offensive"] == b"Nice."
    assert records.dataset_info.redistribution_info.license == "CC BY-SA 4.0"


class MadeUpReviews(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        label = tfds.features.ClassLabel(names=["toxic", "non_toxic"])
        features = {"sentence": tfds.features.Text(), "label": label, "stars": np.int32}
        features["photo"] = tfds.features.Image()
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _split_generators(self, manager):
        rows = {"train": [("naïve fool", 0), ("thanks", 1)], "validation": [("unlabelled", -1)]}
        rows["test"] = [(f"text {number}", 1) for number in range(MANY)]
        return {split: self._generate_examples(pairs) for split, pairs in rows.items()}

    def _generate_examples(self, pairs):
        for text, label in pairs:
            yield text, {"sentence": text, "label": label, "stars": 3, "photo": b"never decoded"}


@pytest.mark.parametrize("prepared_as", [None, "parquet"])
def test_any_text_data_set_with_a_mapping(prepared_as, tmp_path):
    folder = str(tmp_path / "elsewhere")
    if prepared_as:
        builder = MadeUpReviews(data_dir=folder, file_format=prepared_as)
        builder._example_writer = lambda: builders._WholeShardWriter(builder.info.file_format)
        builder.download_and_prepare()
    data = DataConfig(name="tfds:made_up_reviews", dir=folder, columns={"text": "sentence", "toxic": "label"})
    train, dev, test = load_splits(data)
    assert {(row.text, row.cells["toxic"]) for row in train} == {
        ("naïve fool", "toxic"),
        ("thanks", "non_toxic"),
    }
    assert [(row.text, row.cells["toxic"]) for row in dev] == [("unlabelled", None)]
    assert sorted(row.text for row in test) == sorted(f"text {number}" for number in range(MANY))
    with pytest.raises(UserError, match=r"made_up_reviews \(train\) has no column 'text'.*sentence"):
        load_splits(data.model_copy(update={"columns": {}}))


def test_a_prepared_data_set_that_lacks_rows_is_refused(tmp_path):
    data = DataConfig(name="tfds:made_up_reviews", columns={"text": "sentence"})
    MadeUpReviews(file_format="parquet").download_and_prepare()
    (shard,) = (tmp_path / "tfds").rglob("*-test.parquet*")
    pq.write_table(pq.read_table(shard).slice(0, 50), shard)
    with pytest.raises(UserError, match=r"holds 50 of the 350 rows of its test split\. Remove that folder"):
        load_splits(data)


def test_a_data_set_prepared_for_tensorflow_is_explained(tmp_path):
    data = DataConfig(name="tfds:made_up_reviews", columns={"text": "sentence"})
    load_splits(data)
    (info,) = (tmp_path / "tfds").rglob("dataset_info.json")
    info.write_text(info.read_text().replace('"array_record"', '"tfrecord"'))
    with pytest.raises(UserError, match=r"only TensorFlow reads.* --data\.dir to a new folder"):
        load_splits(data)
    assert len(load_splits(data.model_copy(update={"dir": str(tmp_path / "new")})).test) == MANY


@pytest.fixture
def catalogued(write, monkeypatch):
    """Points one of TFDS's own builders at an archive on the loopback server."""

    def serve(module, name, content):
        write(f"mirror/{name}", content.getvalue())
        url = f"{os.environ[builders.MIRROR_VARIABLE]}/{name}"
        monkeypatch.setattr(import_module(f"tensorflow_datasets.{module}"), "_DOWNLOAD_URL", url)

    return serve


needs_tensorflow = pytest.mark.skipif(
    not find_spec("tensorflow"), reason="TFDS unpacks archives with TensorFlow"
)


@needs_tensorflow
def test_a_catalogue_builder_that_unpacks_a_zip_file(catalogued):
    header = "id,comment_text,lang,toxic,severe_toxic,identity_hate,obscene,threat,insult\n"
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for split, count in (("train", MANY), ("test", 2)):
            rows = "".join(f"{n},comment {n},en,{n % 2},0,0,0,0,0\n" for n in range(count))
            archive.writestr(f"wikidata_{split}.csv", header + rows)
    catalogued("text.wikipedia_toxicity_subtypes", "wikipedia.zip", content)
    (task,), splits = contents(name="tfds:wikipedia_toxicity_subtypes", columns={"toxic": "toxicity"})
    rows, (values, _) = splits["train"]
    assert task.name == "toxic"
    assert dict(zip(rows, values, strict=True)) == {
        (str(n), f"comment {n}", None): [1 - n % 2, n % 2] for n in range(MANY)
    }


@needs_tensorflow
def test_a_catalogue_builder_that_reads_a_tar_file(catalogued):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for folder in ("train/pos", "train/neg", "train/unsup", "test/neg"):
            member = tarfile.TarInfo(f"aclImdb/{folder}/1.txt")
            text = f"café {folder}".encode()
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    catalogued("datasets.imdb_reviews.imdb_reviews_dataset_builder", "imdb.tar.gz", content)
    rows = find_sources(DataConfig(name="tfds:imdb_reviews"))["train"]()
    assert {row.text: row.cells["label"] for row in rows} == {
        "café train/pos": "pos",
        "café train/neg": "neg",
    }


def test_a_catalogue_builder_that_unpacks_an_archive_asks_for_tensorflow(catalogued):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("wikidata_train.csv", "id,comment_text\n")
    catalogued("text.wikipedia_toxicity_subtypes", "wikipedia.zip", content)
    with pytest.raises(UserError, match="needs a package that is not installed: tensorflow"):
        load_splits(DataConfig(name="tfds:wikipedia_toxicity_subtypes"))


def test_a_builder_that_needs_tensorflow_itself_says_so(monkeypatch):
    monkeypatch.setattr(MadeUpReviews, "_split_generators", lambda *_: tensorflow.io.decode_png)
    with pytest.raises(
        UserError, match="'made_up_reviews' needs a package that is not installed: tensorflow"
    ):
        load_splits(DataConfig(name="tfds:made_up_reviews"))


def test_a_name_that_is_not_in_the_catalogue():
    with pytest.raises(UserError, match="has no text data set 'made_up'"):
        load_splits(DataConfig(name="tfds:made_up"))


def test_real_slight(data_dir, tmp_path):
    folder = tmp_path / "mirror" / PINNED["slight"] / "data"
    folder.mkdir(parents=True)
    (folder / "result_data").symlink_to(data_dir / "slight")
    for config, part, size in (
        ("full", "full", 501),
        ("grammar", "grammar", 393),
        ("knowledge", "knowledge+", 176),
    ):
        rows = list(source.open_dataset(f"slight/{config}", None)["test"]())
        theirs = json.loads((data_dir / "slight" / f"SLIGHT_{part}.json").read_bytes())
        assert len(rows) == size
        assert rows == [row | {"id": str(number)} for number, row in enumerate(theirs, 1)]


def test_real_toxicn(data_dir, tmp_path):
    folder = tmp_path / "mirror" / PINNED["toxicn"] / "ToxiCN_ex" / "ToxiCN"
    folder.mkdir(parents=True)
    (folder / "data").symlink_to(data_dir / "toxicn")
    tasks, splits = contents(name="toxicn")
    assert {split: len(rows) for split, (rows, _) in splits.items()} == {"train": 9600, "test": 2411}
    assert (tasks, splits) == contents(name="toxicn", dir=str(data_dir / "toxicn"))


def test_real_toxigen(data_dir, tmp_path):
    (tmp_path / "tfds" / "downloads").mkdir(parents=True)
    (tmp_path / "tfds" / "downloads" / "manual").symlink_to(data_dir / "toxigen")
    tasks, splits = contents(name="toxigen")
    assert {split: len(rows) for split, (rows, _) in splits.items()} == {"train": 8960, "test": 940}
    assert (tasks, splits) == contents(name="toxigen", dir=str(data_dir / "toxigen"))


def test_real_hatexplain(data_dir, tmp_path, write):
    # The copy at hand lacks the training posts, so some dev posts stand in for them.
    upstream = data_dir / "hatexplain" / "upstream_format"
    mirror = f"mirror/{PINNED['hatexplain']}"
    divisions = json.loads((upstream / "post_id_divisions.json").read_bytes())
    write(f"{mirror}/Data/post_id_divisions.json", divisions | {"train": divisions["val"][:MANY]})
    write(f"{mirror}/Data/dataset.json", (upstream / "dataset.json").read_bytes())
    tasks, splits = contents(name="hatexplain")
    assert [len(splits[split][0]) for split in ("train", "dev", "test")] == [MANY, 1922, 1924]
    assert (tasks, splits) == contents(name="hatexplain", dir=str(tmp_path / mirror))
