"""What a family's checkpoints call our weights."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Names:
    """Our modules or single weights, mapped to a checkpoint's names, without `.weight` and `.bias`.

    Args:
        base: What transformers puts before the encoder's weights in a model with a head, such as `bert.`.
        outer: The names outside the layers.
        layer: The names within a layer.
        prefix: Gives the start of a layer's names from its number.
        unused: How the weights begin that may be left over: pre-training heads and buffers.
    """

    base: str
    outer: Mapping[str, str]
    layer: Mapping[str, str]
    prefix: Callable[[int], str] = "encoder.layer.{}.".format
    unused: tuple[str, ...] = ()

    def __call__(self, ours: str) -> str:
        """Return the checkpoint's name for one of our weights."""
        table = self.outer
        prefix = ""
        if layer_match := re.fullmatch(r"layers\.(\d+)\.(.+)", ours):
            table = self.layer
            prefix = self.prefix(int(layer_match[1]))
            ours = layer_match[2]
        module = re.sub(r"\.(kernel|scale|bias)$", "", ours)
        if ours != module and ours in table:
            return prefix + table[ours]
        if module not in table:
            raise KeyError(f"The family's Names do not say what its checkpoints call '{module}'.")
        return f"{prefix}{table[module]}.{'bias' if ours.endswith('.bias') else 'weight'}"

    @property
    def head(self) -> tuple[str, ...]:
        """The prefixes of the weights that a fine-tuned classifier adds to its encoder."""
        return tuple(f"{theirs}." for ours, theirs in self.outer.items() if ours.startswith("head."))

    def but(
        self,
        base: str,
        outer: Mapping[str, str] = {},
        layer: Mapping[str, str] = {},
        unused: tuple[str, ...] = (),
    ) -> "Names":
        """Return the names of a related family: another `base`, and these entries changed or added."""
        changed = {"outer": {**self.outer, **outer}, "layer": {**self.layer, **layer}}
        return replace(self, base=base, unused=self.unused + unused, **changed)  # type: ignore[arg-type]
