"""Data parallelism. Each device takes its own pack of rows and a full copy of the weights."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE
from rct_jax.runtime.bundle import opened
from rct_jax.runtime.prefetch import prefetched

Item = TypeVar("Item")
AXIS = "batch"
SPLIT = PartitionSpec(AXIS)
WHOLE = PartitionSpec()


@cache
def _first_process() -> int:
    return os.getpid()


def refuse_if_forked() -> None:
    """JAX's threads do not survive a fork, so the child would wait for them for ever."""
    if _first_process() != os.getpid():
        raise UserError(
            "This process was forked after a model had been loaded, and JAX cannot run "
            "in it. Start workers with "
            "multiprocessing.get_context('spawn'), or load the model in each of them and not before."
        )


def _present(processes: Sequence[int]) -> list[Any]:
    """All devices of these processes, or as many of each as RCT_JAX_DEVICES says."""
    wanted = os.environ.get("RCT_JAX_DEVICES")
    most = jax.local_device_count()
    if wanted and not (wanted.isdecimal() and 1 <= int(wanted) <= most):
        raise UserError(f"RCT_JAX_DEVICES is '{wanted}', but must be a number from 1 to {most}.")
    count = int(wanted) if wanted else None
    return [device for process in processes for device in jax.local_devices(process)[:count]]


class Devices:
    """By default all devices of all processes."""

    def __init__(self, devices: Sequence[Any] | None = None) -> None:
        refuse_if_forked()
        devices = devices or _present(range(jax.process_count()))
        self.mesh = Mesh(np.array(devices), (AXIS,), axis_types=(AxisType.Auto,))
        self.count = self.mesh.size
        self.platform: str = devices[0].platform
        self.replicated = NamedSharding(self.mesh, WHOLE)
        self.local_indices = [
            place for place, one in enumerate(devices) if one.process_index == jax.process_index()
        ]
        """The entries of a leading axis that belong to this process."""

    @classmethod
    def local(cls) -> "Devices":
        return cls(_present([jax.process_index()]))

    def __hash__(self) -> int:
        return hash(self.mesh)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Devices) and self.mesh == other.mesh

    def sharded(self, shape: Sequence[int]) -> NamedSharding:
        """A slice for each device, along the first axis that divides evenly. Without one, whole copies."""
        axis = next((axis for axis, size in enumerate(shape) if size % self.count == 0), None)
        return (
            self.replicated if axis is None else NamedSharding(self.mesh, PartitionSpec(*[None] * axis, AXIS))
        )

    def replicate(self, tree: Any) -> Any:
        return self.place(tree, jax.tree.map(lambda _: self.replicated, tree))

    def place(self, tree: Any, shardings: Any) -> Any:
        """Every process gives the same whole arrays."""
        if len(self.local_indices) == self.count:
            return jax.device_put(tree, shardings)

        def place(x: Any, sharding: NamedSharding) -> jax.Array:
            if isinstance(x, jax.Array) and x.sharding == sharding:
                return x
            return jax.make_array_from_callback(np.shape(x), sharding, np.asarray(x).__getitem__)

        return jax.tree.map(place, tree, shardings)

    def split(self, tree: Any) -> Any:
        """Send each device its entry of the leading axis. A process may give its own entries alone."""
        sharding = NamedSharding(self.mesh, SPLIT)
        if len(self.local_indices) == self.count:
            return jax.device_put(tree, sharding)
        return jax.tree.map(
            lambda x: jax.make_array_from_process_local_data(sharding, x, (self.count, *x.shape[1:])), tree
        )

    def fetch(self, tree: Any) -> Any:
        """The whole of each split array, on every host."""
        if len(self.local_indices) == self.count:
            return jax.tree.map(np.asarray, tree)
        with FIRST_USE:
            from jax.experimental.multihost_utils import process_allgather

        return process_allgather(tree, tiled=True)

    def stream(
        self, send: Callable[[Item], Any], run: Callable[[Any], Any], items: Iterable[Item]
    ) -> Iterator[Any]:
        """`fetch(run(send(item)))` for each item in turn, without a pause for the devices."""
        refuse_if_forked()
        if self.platform == "cpu" and len(self.local_indices) == self.count:
            # Two at once, so that one has the cores while the other is between kernels.
            starting = threading.Lock()  # or both would compile the same program

            def whole(item: Item) -> Any:
                sent = send(item)
                with starting:
                    running = run(sent)
                return self.fetch(running)

            yield from prefetched(whole, items, threads=2)
            return
        late = []  # each result is fetched once the next item has started
        for sent in prefetched(send, items):
            late.append(run(sent))
            if len(late) > 1:
                yield self.fetch(late.pop(0))
        yield from map(self.fetch, late)

    def shard_map(self, function: Callable[..., Any], summed: Any = None) -> Callable[..., Any]:
        """Run `function(shared, *packs)` on every device, each with its own entry of the leading axis.

        Results gain that axis, or are summed over the devices into the shardings of `summed`. Nothing else
        passes between devices. The function gets bundles opened.
        """

        def add(sharding: NamedSharding, x: Any) -> Any:
            if AXIS not in sharding.spec:
                return jax.lax.psum(x, AXIS)
            return jax.lax.psum_scatter(x, AXIS, scatter_dimension=sharding.spec.index(AXIS), tiled=True)

        def local(shared: Any, packs: Any) -> Any:
            result = function(shared, *opened(jax.tree.map(lambda x: x[0], packs)))
            if summed is None:
                return jax.tree.map(lambda x: x[None], result)
            return jax.tree.map(add, summed, result) if self.count > 1 else result  # or it would copy them

        mapped = jax.shard_map(
            local,
            mesh=self.mesh,
            in_specs=(WHOLE, SPLIT),
            out_specs=SPLIT if summed is None else jax.tree.map(lambda sharding: sharding.spec, summed),
            check_vma=False,
        )

        def run(shared: Any, *packs: Any) -> Any:
            return mapped(shared, packs)

        run.__name__ = function.__name__
        return run
