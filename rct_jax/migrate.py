"""What earlier releases stored, as this one reads it. Nothing on disk is changed.

The defaults and presets have an edition, which a run or a sweep records. A command that goes on with stored
work reads them as they were in that edition, so it means what it meant then. To change a default or a preset,
raise `EDITION`, and add the earlier value to every edition in `_EARLIER`.
"""

from typing import Any

Values = dict[str, Any]

EDITION = 6

_PLAIN_RECIPE = {
    "model.emoji": "unknown",
    "model.conv_init": "small",
    "model.level_pooling": "sum",
    "model.alpha": 0.2,
    "train.head_learning_rate": None,
    "train.multi_label_loss": "mean",
    "train.prior_bias": False,
    "train.text_weight": 0.0,
}
_BY_F1 = {"train.select_by": "f1", "train.fit_thresholds": False, "train.balance_knowledge": False}
_FIRST_SHEET = {"data.sheet": "1", "data.split_column": None, "data.partial_labels": False}
_ALL_LAYERS = {"model.knowledge_layers": None, "train.frozen_layers": None}
_FOURTH_FAST = _ALL_LAYERS | {"train.learning_rate": 1e-4}
_THIRD = _BY_F1 | _FIRST_SHEET
_FIRST = _PLAIN_RECIPE | _THIRD
_FIRST_FAST = _FIRST | _FOURTH_FAST | {"runtime.dtype": "float32"}
_THIRD_PRESETS: dict[str | None, Values] = {
    "paper": _THIRD,
    "fast": _THIRD | _FOURTH_FAST,
    "demo": _THIRD | _ALL_LAYERS | {"data.name": "starter"},
}
_EARLIER: dict[int, dict[str | None, Values]] = {
    1: {
        None: _FIRST,
        "paper": _FIRST,
        "fast": _FIRST_FAST,
        "demo": _FIRST_FAST | {"data.name": "sample", "train.epochs": 8},
    },
    2: {None: _FIRST} | _THIRD_PRESETS,
    3: {None: _THIRD} | _THIRD_PRESETS,
    4: {"fast": _FOURTH_FAST, "demo": _ALL_LAYERS},
}
"""By edition and preset, where it differed from today's. None stands for the defaults."""
_SECTIONS = ("data", "model", "train", "distill", "runtime", "knowledge")


def earlier_values(edition: int, preset: str | None) -> Values:
    return _EARLIER.get(edition, {}).get(preset, {})


def outdated(edition: int) -> Values:
    """That edition's defaults that gave wrong results. New work does not inherit them from a run."""
    return _THIRD if edition < 4 else {}


def unheeded(edition: int, variant: str) -> Values:
    """Settings as they took effect in a run of that edition, whatever its config says."""
    return {"train.hide_knowledge": 0} if edition < 6 and variant == "pair" else {}


def copied_its_teacher(edition: int) -> bool:
    """Whether a student of that edition took all of its teacher's settings."""
    return edition < 5


def settings(values: Values) -> Values:
    """A config that rct-jax wrote gets the values that it ran with. One that a user wrote stays as it is."""
    written = "base" not in values and all(isinstance(values.get(name), dict) for name in _SECTIONS)
    if not (written and "inherit_weights" in values["distill"]):
        return values
    values = values | {name: dict(values[name]) for name in _SECTIONS}
    for name, value in earlier_values(1, None).items():  # earlier editions lacked these settings
        section, key = name.split(".")
        values[section].setdefault(key, value)
    # Every stored config names this variable, whatever its server. That is no consent to send the key.
    if values["knowledge"].get("api_key_env") == "OPENAI_API_KEY":
        values["knowledge"]["api_key_env"] = None
    return values


def edition_of(stored: Values) -> int:
    """For a run.json or a sweep.json. The second edition left a copy of its presets there."""
    second = "emoji" in (stored.get("presets") or {}).get("fast", {}).get("model", {})
    return int(stored.get("edition", 2 if second else 1))


def progress(stored: Values) -> Values:
    """A checkpoint's. The first edition chose by F1 alone."""
    return {"best_f1": stored["best_score"]} | stored


def trial_f1(attributes: Values, value: float) -> float:
    """A sweep's trial, likewise."""
    return attributes.get("f1", value)


def exact_test_scores(edition: int, dtype: str) -> str:
    """The name of a run's float32 test scores. The first edition tested in the precision of training."""
    return "test" if edition > 1 or dtype == "float32" else "test-float32"
