"""The output of frozen layers, computed once and then read from a memory-mapped file."""

import hashlib
import logging
from itertools import chain
from pathlib import Path

import numpy as np
from filelock import FileLock

from rct_jax.config import Config, apply_overrides
from rct_jax.encoders.encoder import frozen_prefixes
from rct_jax.io.atomic import atomic_path
from rct_jax.model.network import scorer_of
from rct_jax.nn.batching import Features, Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.packing import starts_of
from rct_jax.nn.params import under
from rct_jax.nn.scoring import Scorer
from rct_jax.rct import RCT
from rct_jax.runtime.devices import Devices

log = logging.getLogger(__name__)

FORMAT = 1


def with_feature_cache(config: Config, folder: Path) -> Config:
    """`folder` becomes the cache of a run that names none and can use one."""
    cached = apply_overrides(config, {"train.feature_cache": config.train.feature_cache or folder})
    return cached if cached.caches_features else config


def frozen_features(
    model: RCT, layers: int, tables: list[Tokenized], compute: Compute, folder: Path
) -> list[Features]:
    """For each table, what the embeddings and the lowest `layers` layers make of its tokens.

    The file is named by a digest of those weights, the precision and the token ids, so it cannot go stale.
    """
    encoder, weights = model.spec.encoder, under(model.params, "encoder.")
    frozen = [weights[name] for name in sorted(weights) if name.startswith(frozen_prefixes(encoder, layers))]
    texts = [ids for table in tables for ids in table.texts]
    knowledge = [ids for table in tables for ids in table.knowledge]
    whole = Tokenized.of_texts(texts)._replace(knowledge=knowledge)
    digest = hashlib.sha256(repr((encoder, layers, compute.dtype, compute.attention)).encode())
    for array in (*frozen, whole.lengths, *chain(*zip(texts, knowledge, strict=True))):
        digest.update(np.ascontiguousarray(array).data)
    path, shape = (
        folder / f"{digest.hexdigest()[:32]}.v{FORMAT}.npy",
        (int(whole.lengths.sum()), encoder.width),
    )
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not _is_whole(path, shape):
            log.info(f"Computing frozen features into {path} ({4 * shape[0] * shape[1] / 2**20:.0f} MiB).")
            with atomic_path(path) as draft:
                _write(
                    scorer_of(model.spec, model.params, compute, Devices.local()), whole, layers, draft, shape
                )
    ends = np.cumsum([table.lengths.sum() for table in tables], dtype=int)
    return [Features(values, layers) for values in np.split(np.load(path, mmap_mode="r"), ends[:-1])]


def _is_whole(path: Path, shape: tuple[int, int]) -> bool:
    try:
        return bool(np.load(path, mmap_mode="r").shape == shape)
    except (OSError, ValueError, EOFError):
        return False


def _write(scorer: Scorer, table: Tokenized, layers: int, path: Path, shape: tuple[int, int]) -> None:
    places = starts_of(table.lengths.ravel()).reshape(-1, 2)
    # Plain writes, since a full disk under a memory map would end the process with no message.
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
        header = file.tell()
        for row, side, hidden in scorer.hidden(table, layers, "Frozen features"):
            file.seek(header + 4 * shape[1] * int(places[row, side]))
            file.write(hidden.astype("<f4").tobytes())
