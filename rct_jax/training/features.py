"""The output of frozen layers, computed once and then read from a memory-mapped file."""

import hashlib
import logging
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from filelock import FileLock

from rct_jax.config import Config, apply_overrides
from rct_jax.encoders.encoder import Encoder, frozen_prefixes
from rct_jax.io.atomic import atomic_path
from rct_jax.nn.batching import FINE, NO_IDS, Features, Ids, Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.packing import Tokens, capacity_for, pack_tokens, stacked, starts_of
from rct_jax.nn.params import assign, under
from rct_jax.nn.planning import plan_batches
from rct_jax.nn.stages import Compiled, on_devices
from rct_jax.rct import RCT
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
    model: RCT, layers: int, tables: list[Tokenized], compute: Compute, folder: Path
) -> list[Features]:
    """For each table, what the embeddings and the lowest `layers` layers make of its tokens.

    The file is named by a digest of those weights, the precision and the token ids, so it cannot go stale.
    """
    weights, prefixes = under(model.params, "encoder."), frozen_prefixes(model.spec.encoder, layers)
    params = {name: np.asarray(weights[name]) for name in sorted(weights) if name.startswith(prefixes)}
    ids = [
        sequence for table in tables for sequence in chain(*zip(table.texts, table.knowledge, strict=True))
    ]
    lengths = np.array([len(sequence) for sequence in ids])
    digest = hashlib.sha256(repr((model.spec.encoder, layers, compute.dtype, compute.attention)).encode())
    for array in (*params.values(), lengths, np.concatenate(ids)):
        digest.update(np.ascontiguousarray(array).data)
    path, shape = (
        folder / f"{digest.hexdigest()[:32]}.v{FORMAT}.npy",
        (int(lengths.sum()), model.spec.encoder.width),
    )
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not _is_whole(path, shape):
            log.info(f"Computing frozen features into {path} ({4 * shape[0] * shape[1] / 2**20:.0f} MiB).")
            with atomic_path(path) as draft:
                _compute(
                    assign(Encoder(model.spec.encoder, compute, frozen=layers), weights), ids, draft, shape
                )
    ends = np.cumsum([table.lengths.sum() for table in tables], dtype=int)
    return np.split(np.load(path, mmap_mode="r"), ends[:-1])


def _is_whole(path: Path, shape: tuple[int, int]) -> bool:
    try:
        return bool(np.load(path, mmap_mode="r").shape == shape)
    except (OSError, ValueError, EOFError):
        return False


def _compute(encoder: Encoder, ids: list[Ids], path: Path, shape: tuple[int, int]) -> None:
    devices = Devices.local()
    ids = [*ids, NO_IDS]  # serves the index -1
    lengths = np.array([len(sequence) for sequence in ids])
    plan = plan_batches(np.flatnonzero(lengths), lengths[:, None], _SEQUENCES * devices.count, devices.count)
    capacity = capacity_for(list(lengths[plan].reshape(-1, plan.shape[-1])), FINE)

    def packed(packs: np.ndarray) -> Tokens:
        parts = [pack_tokens([ids[index] for index in pack], capacity) for pack in packs]
        return devices.split(stacked(parts))

    encode = partial(Compiled(devices), Encoder.frozen_output, (on_devices(encoder, devices),))
    places = starts_of(lengths)
    # Plain writes, since a full disk under a memory map would end the process with no message.
    with path.open("wb") as file, progress("Frozen features", len(plan)) as show:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
        header = file.tell()
        for done, (packs, tokens) in enumerate(zip(plan, prefetched(packed, plan), strict=True), 1):
            for pack, hidden in zip(packs, np.asarray(encode(tokens), "<f4"), strict=True):
                for index, start in zip(pack, starts_of(lengths[pack]), strict=True):
                    file.seek(header + 4 * shape[1] * int(places[index]))
                    file.write(hidden[start : start + lengths[index]].tobytes())
            show(done, "")
