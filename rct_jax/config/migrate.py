"""Lifts what earlier versions stored to today's form, as it is opened. A folder on disk is not changed.

A run and a sweep record the version of rct-jax that began them. There is one function here for each kind of
file, which that file's one reader calls. No other module knows what an earlier version wrote.

When a new setting changes what a run does, add to `_ADDED_IN` the value that stands for what runs did before
it. A default or a preset that changes needs no entry, since stored work holds all of its settings, and since
0.2.0 also says which of them its user chose.
"""

import math
import os
import shutil
from pathlib import Path
from typing import Any

from packaging.version import Version

Values = dict[str, Any]

_ADDED_IN: dict[str, Values] = {
    "0.1.1": {
        "model.emoji": "unknown",
        "model.conv_init": "small",
        "model.level_pooling": "sum",
        "train.head_learning_rate": None,
        "train.multi_label_loss": "mean",
        "train.prior_bias": False,
        "train.text_weight": 0.0,
    },
    "0.1.2": {
        "data.sheet": "1",
        "data.split_column": None,
        "data.partial_labels": False,
        "train.select_by": "f1",
        "train.fit_thresholds": False,
        "train.balance_knowledge": False,
    },
    "0.2.0.dev0": {
        "data.stratify": False,
        "train.long_texts": "cut",
        "train.rare_class_probe": False,
        "knowledge.keep_truncated": True,
    },
    "0.2.0": {"train.replay": None},
}
"""By the version that added them, the settings' values that stand for what earlier versions did."""
_PRESETS_CHANGED_IN = {
    "0.1.2": ("train.frozen_layers", "train.learning_rate"),
    "0.2.0": ("model.knowledge_layers", "model.alpha"),
}
"""By version, the settings whose values in the presets it was the last to change."""
_NUMBERED = {1: "0.1.0", 2: "0.1.1", 3: "0.1.2", 4: "0.2.0.dev0", 5: "0.2.0"}
"""The versions that commits between 0.1.2 and 0.2.0 recorded by a number."""
_EDITION_OF_0_1_2 = 6
"""The edition of the presets that 0.1.2 recorded."""
_SECTIONS = ("data", "model", "train", "distill", "runtime", "knowledge")
_FIRST_PROCESS_ARRAYS = "arrays/ocdbt.process_0"
"""The folder within a checkpoint to which Orbax's first process writes its arrays."""

FORMAT_1_ANSWERS = "(SELECT key, '' AS server, model, status, text FROM replies)"
"""A knowledge cache of format 1, which recorded no server, read as today's table `answers`."""
LIFT_ANSWERS = f"""
CREATE TABLE IF NOT EXISTS replies (key, model, status, text);
INSERT INTO answers SELECT * FROM {FORMAT_1_ANSWERS};
DROP TABLE replies;
"""
"""The statements that move any answers of format 1 into that table. They are the one lift that is stored."""


def lift_record(stored: Values) -> Values:
    """Return a run.json or a sweep.json with the version that began its work, and what is known of how."""
    if "version" in stored:
        return stored
    if "release" in stored:
        preset, stated, number = stored["command"]
        return stored | {
            "version": _NUMBERED[stored["release"]],
            "command": [preset, stated, _NUMBERED[number]],
        }
    version = _unrecorded_version(stored)
    return stored | {"version": version, "command": [None, [], version]}


def _unrecorded_version(stored: Values) -> str:
    """Return the version that wrote a record which names none, going by its keys."""
    if stored.get("edition", 0) >= _EDITION_OF_0_1_2:
        return "0.1.2"
    # 0.1.1 kept a copy of its presets in the record.
    has_presets = "emoji" in (stored.get("presets") or {}).get("fast", {}).get("model", {})
    return "0.1.1" if has_presets or stored.get("edition", 0) > 1 else "0.1.0"


def lift_sweep(stored: Values) -> Values:
    """Return a sweep's definition with all of today's settings."""
    stored = lift_record(stored)
    return stored | {"config": lift_settings(stored["config"], stored["version"])}


def lift_settings(stored: Values, version: str) -> Values:
    """Return the settings of a run or a sweep, with the values under which that version worked on it."""
    values = without_implied_key(stored)
    values = values | {section: dict(values.get(section) or {}) for section in _SECTIONS}
    for name, value in _former(version).items():
        section, key = name.split(".")
        values[section].setdefault(key, value)
    return as_worked(values, version)


def as_worked(settings: Values, version: str) -> Values:
    """Return the settings with today's value for each one that had another effect in that version."""
    values = settings | {section: dict(settings[section]) for section in ("data", "train", "distill")}
    data = values["data"]
    has_lists = any(isinstance(column, list) for column in (data.get("columns") or {}).values())
    if version == "0.1.2" and has_lists and str(data.get("partial_labels")).lower() == "true":
        data["partial_labels"] = "if_yes"
    if (
        _is_before(version, "0.1.2") and values["model"].get("variant") == "pair"
    ):  # that variant ignored the setting
        values["train"]["hide_knowledge"] = 0
    for section, key in (("train", "init_from"), ("distill", "teacher")):
        if _is_before(version, "0.2.0") and values[section].get(key) == "builtin":
            values[section][key] = "builtin:english-v1"
    return values


def added_since(version: str) -> list[str]:
    """Return the settings for which that version's work needs another value than today's default."""
    return list(_former(version))


def changed_since(version: str) -> list[str]:
    """Return the settings of `added_since`, and those whose default or preset has changed since then."""
    in_presets = [
        name
        for changed_in, names in _PRESETS_CHANGED_IN.items()
        if _is_before(version, changed_in)
        for name in names
    ]
    return [*added_since("0.1.0" if _is_before(version, "0.1.2") else version), *in_presets]


def superseded(settings: Values, version: str) -> list[str]:
    """Return the lifted settings that a run has only by its age, and that new work must not take from it.

    The model's settings are left out, as they shape its weights. So is `data.stratify`, which tells a student
    its teacher's dev rows.
    """
    former = _former(version) | ({"data.partial_labels": "if_yes"} if version == "0.1.2" else {})
    if _is_before(version, "0.1.2") and settings["model"]["variant"] == "pair":
        former["train.hide_knowledge"] = 0
    return [
        name
        for name, value in former.items()
        if not name.startswith(("model.", "data.stratify"))
        and settings[name.split(".")[0]][name.split(".")[1]] == value
    ]


def without_implied_key(values: Values) -> Values:
    """Return a config in which no server has OpenAI's key only because rct-jax wrote that variable's name.

    0.1.0 and 0.1.1 wrote it into every config, whatever its server, and people copy those files.
    """
    written = "base" not in values and all(isinstance(values.get(name), dict) for name in _SECTIONS)
    if written and values["knowledge"].get("api_key_env") == "OPENAI_API_KEY":
        return values | {"knowledge": values["knowledge"] | {"api_key_env": None}}
    return values


def lift_progress(stored: Values) -> Values:
    """Return a checkpoint's progress. 0.1.0 chose by F1 alone."""
    return {"best_f1": stored["best_score"], "fitted": {}} | stored


def lift_arrays(stored: Values, progress: Values) -> Values:
    """Return a checkpoint's arrays. Up to 0.1.2 they held AdamW's moments, and no `opt_state`."""
    if "first_moment" not in stored:
        return stored
    arrays = dict(stored)
    # The optimiser of each of the three rates counts its steps.
    opt_state: Values = dict.fromkeys(("count", "count.2", "count.3"), progress["step"])
    for group, field in (("first_moment", "mu"), ("second_moment", "nu")):
        opt_state |= {f"{field}.{name}": moment for name, moment in arrays.pop(group).items()}
    return arrays | {"opt_state": opt_state}


def lift_checkpoint_folder(folder: Path, scratch: Path) -> Path:
    """Return a checkpoint as Orbax can read it: the folder itself, or links to its files in `scratch`.

    Up to 0.1.2, a checkpoint under a name such as `lr[1]` was left with its processes' parts unmerged.
    """
    parts = folder / _FIRST_PROCESS_ARRAYS
    if not parts.is_dir() or (folder / "arrays/manifest.ocdbt").exists():
        return folder
    for source, target in ((folder, scratch), (parts, scratch / "arrays")):
        shutil.copytree(source.resolve(), target, copy_function=os.symlink, dirs_exist_ok=True)
    return scratch


def row_digests_of_study(attributes: Values) -> list[dict[str, str]]:
    """Return the digests of rows that a sweep kept in its study up to 0.1.2, each for an unnamed trial."""
    return [digests for name, digests in attributes.items() if name.startswith("rows ")]


def lift_trial(attributes: Values, value: float) -> Values:
    """Return the attributes of a sweep's trial, whose value in 0.1.0 was its F1."""
    return {"f1": value} | attributes


def lift_test_summary(stored: Values) -> Values:
    """Return a test.json with every field that `evaluate` gives today. What was not measured is None."""
    unmeasured = dict.fromkeys(("macro_f1", "auroc", "average_precision", "loss", "positive"))
    tasks = {
        name: unmeasured | {"rows": stored["rows"], "undefined": [], "never_predicted": []} | scores
        for name, scores in stored["tasks"].items()
    }
    left_out = {"trained_on": None, "unreadable": 0, "unlabelled": None} | stored.get("left_out", {})
    return stored | {"left_out": left_out, "tasks": tasks}


def lift_range(stored: Values) -> Values:
    """Return an ask.json with the threshold that its range lies around, halfway in log-odds."""
    low = stored["low"]
    high = stored["high"]
    if not 0 < low <= high < 1:
        return stored
    odds = math.sqrt(low / (1 - low) * high / (1 - high))
    return {"threshold": odds / (1 + odds)} | stored


def exact_test_scores(version: str, dtype: str) -> str:
    """Return the name of a run's float32 test scores. 0.1.0 tested in training's precision."""
    return "test" if version != "0.1.0" or dtype == "float32" else "test-float32"


def _former(version: str) -> Values:
    """Return the values that stand for what this version did, for the settings that came after it."""
    later = [values for added_in, values in _ADDED_IN.items() if _is_before(version, added_in)]
    return {name: value for values in later for name, value in values.items()}


def _is_before(version: str, other: str) -> bool:
    return Version(version) < Version(other)
