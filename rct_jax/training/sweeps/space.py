"""The settings that a sweep varies, and the values that they may take."""

import json
import math
import os
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from rct_jax.config import Config, apply_overrides
from rct_jax.config.loading import LOSS_ARGUMENT, parse_yaml, setting_fields
from rct_jax.config.settings import Float32
from rct_jax.errors import UserError, did_you_mean

Point = dict[str, Any]
"""A value for each swept setting, as Optuna stores it."""

_FORMS = "a list of values, or a range such as {low: 1e-5, high: 1e-3, log: true}"


def _convert(kind: Any, value: Any, name: str) -> Any:
    """Return a value of the setting `name` in JSON's types. Raise a `UserError` unless it fits `kind`."""
    adapter = TypeAdapter(kind)
    try:
        return adapter.dump_python(adapter.validate_python(value), mode="json")
    except ValidationError as error:
        raise UserError(f"{name}: {error.errors()[0]['msg']}, not {value!r:.200}.") from None


def _axis(name: str, axis: Any) -> list[Any] | dict[str, Any]:
    """Return a setting's checked list of values, or its range with `low`, `high` and `log`."""
    fields = dict(setting_fields())
    if name.startswith(LOSS_ARGUMENT):
        fields[name] = FieldInfo.from_annotation(Float32)  # type: ignore[arg-type]
    if name not in fields:
        raise UserError(f"There is no setting '{name}'.{did_you_mean(name, fields)}")
    if name == "train.select_on":
        raise UserError("train.select_on cannot be swept: a sweep chooses on dev scores only.")
    if name == "train.select_by":
        raise UserError("train.select_by cannot be swept: all trials must be ranked by the same score.")
    field = fields[name]
    annotation = Annotated[(field.annotation, *field.metadata, None)]  # type: ignore[name-defined]
    if isinstance(axis, list | tuple) and axis:
        if name == "tasks":  # the config lets a name stand for a task
            axis = [apply_overrides(Config(), {name: value}).tasks for value in axis]
        if name == "model.variant":
            axis = [apply_overrides(Config(), {name: value}).model.variant for value in axis]
        values = [_convert(annotation, value, name) for value in axis]
        if len({json.dumps(value) for value in values}) < len(values):
            raise UserError(f"{name} lists a value twice.")
        return values
    if not (isinstance(axis, Mapping) and {"low", "high"} <= axis.keys() <= {"low", "high", "log"}):
        raise UserError(f"{name} must be {_FORMS}.")
    low, high = (_convert(annotation, axis[end], name) for end in ("low", "high"))
    log = _convert(bool, axis.get("log", False), f"{name}: log")
    if not all(type(end) in (int, float) for end in (low, high)):
        raise UserError(f"{name} is not a number, so it needs a list of values.")
    if low >= high or (log and low <= 0):
        raise UserError(f"{name}: low must be below high, and for log above 0.")
    return {"low": low, "high": high, "log": log}


def _choice(value: Any) -> Any:
    """Return a listed value as Optuna stores it. Optuna takes plain values only, so others become JSON."""
    return json.dumps(value) if isinstance(value, list | dict) else value


def _grid_values(axis: list[Any] | dict[str, Any]) -> Sequence[Any] | None:
    """Return all the values of an axis as Optuna stores them, or None for a range of real numbers."""
    if isinstance(axis, list):
        return [_choice(value) for value in axis]
    return range(axis["low"], axis["high"] + 1) if isinstance(axis["low"], int) else None


def _distribution(axis: list[Any] | dict[str, Any]) -> BaseDistribution:
    if isinstance(axis, list):
        return CategoricalDistribution([_choice(value) for value in axis])
    return IntDistribution(**axis) if isinstance(axis["low"], int) else FloatDistribution(**axis)


class Space:
    def __init__(self, source: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        raw_axes = source
        prefix = ""
        if not isinstance(source, Mapping):
            path = Path(source).expanduser()
            prefix = f"{source}: "
            if not path.is_file():
                raise UserError(f"There is no space file {source}.")
            raw_axes = parse_yaml(path.read_bytes(), str(source))
        if not (isinstance(raw_axes, Mapping) and raw_axes):
            raise UserError(f"{prefix}A space maps each setting's dotted name to {_FORMS}.")
        try:
            named_axes = {str(name).replace("-", "_"): axis for name, axis in raw_axes.items()}
            self.axes = {name: _axis(name, axis) for name, axis in named_axes.items()}
        except UserError as error:
            raise UserError(f"{prefix}{error}") from None

    @cached_property
    def distributions(self) -> dict[str, BaseDistribution]:
        return {name: _distribution(axis) for name, axis in self.axes.items()}

    @cached_property
    def _grid(self) -> dict[str, Sequence[Any]]:
        """The values of each setting that has finitely many."""
        return {name: values for name, axis in self.axes.items() if (values := _grid_values(axis))}

    @property
    def size(self) -> int | None:
        """The number of points, or None if some setting has a range of real numbers."""
        return math.prod(map(len, self._grid.values())) if len(self._grid) == len(self.axes) else None

    @property
    def has_ranges(self) -> bool:
        return not all(isinstance(axis, list) for axis in self.axes.values())

    def point(self, number: int) -> Point:
        """Return the grid's point of this number. The last setting changes fastest."""
        point = {}
        for name, values in reversed(self._grid.items()):
            number, index = divmod(number, len(values))
            point[name] = values[index]
        return point

    def is_whole(self, params: Mapping[str, Any]) -> bool:
        """Return whether a trial's parameters make a point. They are stored one by one."""
        return params.keys() == self.axes.keys()

    def key(self, point: Point) -> Hashable:
        """Return a value that is equal for equal points."""
        return tuple(point[name] for name in self.axes)

    def position(self, name: str, value: float) -> float:
        """Return where a value lies in its setting's range, from 0 to 1, on the range's own scale."""
        axis = self.axes[name]
        assert isinstance(axis, dict)
        scale = math.log if axis["log"] else float
        return (scale(value) - scale(axis["low"])) / (scale(axis["high"]) - scale(axis["low"]))

    def largest(self, name: str, otherwise: float) -> float:
        """Return the largest value of a numeric setting, or `otherwise` if the space lacks that setting."""
        axis = self.axes.get(name, [otherwise])
        return max(axis) if isinstance(axis, list) else axis["high"]

    def varies(self, *prefixes: str) -> bool:
        """Return whether the name of any swept setting starts with one of these prefixes."""
        return any(name.startswith(prefixes) for name in self.axes)

    def settings(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Return a trial's stored parameters as settings."""
        return {
            name: {_choice(value): value for value in axis}[params[name]]
            if isinstance(axis, list)
            else params[name]
            for name, axis in self.axes.items()
            if name in params
        }
