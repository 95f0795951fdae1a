"""Data parallelism. Each device takes its own pack of rows and a full copy of the weights."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from rct_jax.errors import UserError

AXIS = "batch"
SPLIT, WHOLE = PartitionSpec(AXIS), PartitionSpec()


def _present(processes: Sequence[int]) -> list[Any]:
    """All devices of these processes, or as many of each as RCT_JAX_DEVICES says."""
    wanted, most = os.environ.get("RCT_JAX_DEVICES"), jax.local_device_count()
    if wanted and not (wanted.isdecimal() and 1 <= int(wanted) <= most):
        raise UserError(f"RCT_JAX_DEVICES is '{wanted}', but must be a number from 1 to {most}.")
    count = int(wanted) if wanted else None
    return [device for process in processes for device in jax.local_devices(process)[:count]]


class Devices:
    """By default all devices of all processes."""

    def __init__(self, devices: Sequence[Any] | None = None) -> None:
        devices = devices or _present(range(jax.process_count()))
        self.mesh = Mesh(np.array(devices), (AXIS,), axis_types=(AxisType.Auto,))
        self.count = self.mesh.size
        self.platform: str = devices[0].platform
        self.whole = NamedSharding(self.mesh, WHOLE)
        self.own = [place for place, one in enumerate(devices) if one.process_index == jax.process_index()]
        """The entries of a leading axis that belong to this process."""

    @classmethod
    def local(cls) -> "Devices":
        return cls(_present([jax.process_index()]))

    def __hash__(self) -> int:
        return hash(self.mesh)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Devices) and self.mesh == other.mesh

    def sliced(self, shape: Sequence[int]) -> NamedSharding:
        """A slice for each device, along the first axis that divides evenly. Without one, whole copies."""
        axis = next((axis for axis, size in enumerate(shape) if size % self.count == 0), None)
        return self.whole if axis is None else NamedSharding(self.mesh, PartitionSpec(*[None] * axis, AXIS))

    def replicate(self, tree: Any) -> Any:
        return self.place(tree, jax.tree.map(lambda _: self.whole, tree))

    def place(self, tree: Any, shardings: Any) -> Any:
        """Every process gives the same whole arrays."""
        if len(self.own) == self.count:
            return jax.device_put(tree, shardings)

        def place(x: Any, sharding: NamedSharding) -> jax.Array:
            if isinstance(x, jax.Array) and x.sharding == sharding:
                return x
            return jax.make_array_from_callback(np.shape(x), sharding, np.asarray(x).__getitem__)

        return jax.tree.map(place, tree, shardings)

    def split(self, tree: Any) -> Any:
        """Send each device its entry of the leading axis. A process may give its own entries alone."""
        sharding = NamedSharding(self.mesh, SPLIT)
        if len(self.own) == self.count:
            return jax.device_put(tree, sharding)
        return jax.tree.map(
            lambda x: jax.make_array_from_process_local_data(sharding, x, (self.count, *x.shape[1:])), tree
        )

    def fetch(self, array: jax.Array) -> np.ndarray:
        """The whole of a split array, on every host."""
        if len(self.own) == self.count:
            return np.asarray(array)
        from jax.experimental.multihost_utils import process_allgather

        return process_allgather(array, tiled=True)

    def each(self, function: Callable[..., Any], summed: bool = False) -> Callable[..., Any]:
        """Run `function(shared, *packs)` on every device, each with its own entry of the leading axis.

        Results gain that axis, or are summed over the devices. Nothing else passes between devices.
        """

        def local(shared: Any, packs: Any) -> Any:
            # Without this, a GPU would quietly round float32 products to TF32.
            with jax.default_matmul_precision("highest" if self.platform != "cpu" else None):
                result = function(shared, *jax.tree.map(lambda x: x[0], packs))
            return jax.lax.psum(result, AXIS) if summed else jax.tree.map(lambda x: x[None], result)

        mapped = jax.shard_map(
            local,
            mesh=self.mesh,
            in_specs=(WHOLE, SPLIT),
            out_specs=WHOLE if summed else SPLIT,
            check_vma=False,
        )

        def run(shared: Any, *packs: Any) -> Any:
            return mapped(shared, packs)

        run.__name__ = function.__name__
        return run
