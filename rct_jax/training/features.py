"""The output of frozen layers, computed once and then read from a memory-mapped file."""

import hashlib
import logging
from dataclasses import replace
from itertools import chain
from pathlib import Path

import jax
import numpy as np
from filelock import FileLock
from jaxtyping import Array, Float

from rct_jax.config import Config, apply_overrides
from rct_jax.encoders.bert import BertEncoder
from rct_jax.inference.forward import FINE
from rct_jax.io.atomic import atomic_path
from rct_jax.model.initial import Bundle
from rct_jax.nn.batching import NO_IDS, Features, Ids, Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.packing import Tokens, capacity_for, pack_tokens, stacked, starts_of
from rct_jax.nn.params import Blueprint, Params
from rct_jax.nn.planning import plan_batches
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.prefetch import prefetched
from rct_jax.runtime.progress import progress

log = logging.getLogger(__name__)

FORMAT = 1
_SEQUENCES = 64
"""What a device takes at once."""


def with_feature_cache(config: Config, folder: Path) -> Config:
    """`folder` becomes the cache of a run that names none and can use one."""
    cached = apply_overrides(config, {"train.feature_cache": config.train.feature_cache or folder})
    return cached if cached.caches_features else config


def frozen_features(
    bundle: Bundle, layers: int, tables: list[Tokenized], compute: Compute, folder: Path
) -> list[Features]:
    """For each table, what the embeddings and the lowest `layers` layers make of its tokens.

    The file is named by a digest of those weights, the precision and the token ids, so it cannot go stale.
    """
    encoder = Blueprint(BertEncoder(replace(bundle.spec.encoder, layers=layers), compute))
    params = {name: np.asarray(bundle.params[f"encoder.{name}"]) for name in sorted(encoder.shapes)}
    ids = [
        sequence for table in tables for sequence in chain(*zip(table.texts, table.knowledge, strict=True))
    ]
    lengths = np.array([len(sequence) for sequence in ids])
    digest = hashlib.sha256(repr((bundle.spec.encoder, layers, compute.dtype, compute.attention)).encode())
    for array in (*params.values(), lengths, np.concatenate(ids)):
        digest.update(np.ascontiguousarray(array).data)
    path, shape = (
        folder / f"{digest.hexdigest()[:32]}.v{FORMAT}.npy",
        (int(lengths.sum()), bundle.spec.encoder.width),
    )
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not _is_whole(path, shape):
            log.info(f"Computing frozen features into {path} ({4 * shape[0] * shape[1] / 2**20:.0f} MiB).")
            with atomic_path(path) as draft:
                _compute(encoder, params, ids, draft, shape)
    ends = np.cumsum([table.lengths.sum() for table in tables], dtype=int)
    return np.split(np.load(path, mmap_mode="r"), ends[:-1])


def _is_whole(path: Path, shape: tuple[int, int]) -> bool:
    try:
        return bool(np.load(path, mmap_mode="r").shape == shape)
    except (OSError, ValueError, EOFError):
        return False


def _compute(
    encoder: Blueprint[BertEncoder], params: Params, ids: list[Ids], path: Path, shape: tuple[int, int]
) -> None:
    devices = Devices.local()
    ids = [*ids, NO_IDS]  # serves the index -1
    lengths = np.array([len(sequence) for sequence in ids])
    plan = plan_batches(np.flatnonzero(lengths), lengths[:, None], _SEQUENCES * devices.count, devices.count)
    capacity = capacity_for(list(lengths[plan].reshape(-1, plan.shape[-1])), FINE)

    def encode_frozen(params: Params, tokens: Tokens) -> Float[Array, "tokens width"]:
        return encoder.bind(params)(tokens)

    def packed(packs: np.ndarray) -> Tokens:
        parts = [pack_tokens([ids[index] for index in pack], capacity) for pack in packs]
        return devices.split(stacked(parts))

    encode, params, places = (
        jax.jit(devices.each(encode_frozen)),
        devices.replicate(params),
        starts_of(lengths),
    )
    # Plain writes, since a full disk under a memory map would end the process with no message.
    with path.open("wb") as file, progress("Frozen features", len(plan)) as show:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
        header = file.tell()
        for done, (packs, tokens) in enumerate(zip(plan, prefetched(packed, plan), strict=True), 1):
            for pack, hidden in zip(packs, np.asarray(encode(params, tokens), "<f4"), strict=True):
                for index, start in zip(pack, starts_of(lengths[pack]), strict=True):
                    file.seek(header + 4 * shape[1] * int(places[index]))
                    file.write(hidden[start : start + lengths[index]].tobytes())
            show(done, "")
