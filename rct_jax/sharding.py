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


def _present() -> list[Any]:
    """All devices, or as many as RCT_JAX_DEVICES says."""
    devices, wanted = jax.local_devices(), os.environ.get("RCT_JAX_DEVICES")
    if wanted and not (wanted.isdecimal() and 1 <= int(wanted) <= len(devices)):
        raise UserError(f"RCT_JAX_DEVICES is '{wanted}', but must be a number from 1 to {len(devices)}.")
    return devices[: int(wanted)] if wanted else devices


class Devices:
    def __init__(self, devices: Sequence[Any] | None = None) -> None:
        self.mesh = Mesh(np.array(devices or _present()), (AXIS,), axis_types=(AxisType.Auto,))
        self.count = self.mesh.size
        self.platform: str = self.mesh.devices.flat[0].platform
        self.whole = NamedSharding(self.mesh, WHOLE)

    def replicate(self, tree: Any) -> Any:
        return jax.device_put(tree, self.whole)

    def split(self, tree: Any) -> Any:
        """Send each device its entry of the leading axis."""
        return jax.device_put(tree, NamedSharding(self.mesh, SPLIT))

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
