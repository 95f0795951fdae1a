"""What a run may show of itself. Users write anything anywhere, so only what looks harmless passes."""

import re
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Any

from rct_jax.config import Config, apply_overrides
from rct_jax.config.knowledge import KnowledgeConfig
from rct_jax.config.roles import not_inherited, settings_with
from rct_jax.config.section import Role
from rct_jax.config.settings import SHIPPED

UNNAMED = "unnamed"
"""The stand-in for an encoder whose name cannot be shown."""
_NAME = re.compile(r"(?:[\w-]+/)?\w[\w.-]*(?::[\w.-]+)?", re.ASCII)
"""A model's name as Hugging Face and Ollama write it: an owner, a name and a tag."""
_ADDRESS = re.compile(
    r"(?i)(?:\d{1,3}\.){3}\d|:\d{2,5}$|localhost|\.(?!(?:gguf|bin|safetensors|onnx|pth?)$)[a-z]{2,}(?::|$)"
)
"""An IP address, a port, or a host's name, which ends as no file of weights does."""
_KEY = re.compile(r"\b(?:sk-|hf_|gsk_|xai-|AIza|AKIA)|[A-Za-z0-9]{24}")
"""What may be an API key: a known prefix of keys, or a long run of letters and digits."""
_HOMES = ("home", "users")
_DIGEST = re.compile("[0-9a-f]{12}")
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh")


def public_name(name: Any) -> str | None:
    """Return a model's name, or the last part of its path. Return None if even that may be private."""
    if not isinstance(name, str) or "://" in name:
        return None
    path = PureWindowsPath(name)
    if path.parent.name.lower() in _HOMES or (path.anchor and not path.parent.name):  # a user's home
        return None
    # In OWNER/NAME the name is never a file, so what comes before a .gguf file is a folder.
    if not _NAME.fullmatch(name) or path.suffix.lower() == ".gguf":
        name = path.name
    return name if _NAME.fullmatch(name) and not (_ADDRESS.search(name) or _KEY.search(name)) else None


def shareable_config(config: Config, on_hub: bool) -> Config:
    """Return the settings without servers, keys and paths. An encoder that is `on_hub` keeps its name."""
    encoder = config.model.encoder
    models = {
        "model.encoder": encoder if on_hub else public_name(encoder) or UNNAMED,
        "knowledge.model": public_name(config.knowledge.model),
    }
    paths = dict.fromkeys(settings_with(Role.PATH))
    if config.data.knowledge == SHIPPED:
        del paths["data.knowledge"]
    return apply_overrides(config, not_inherited() | paths | models)


def shareable_sources(sources: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the model, the prompts' digest and the sampling settings of each source of knowledge.

    A source in the user's own words, which is stored as a model and nothing else, is left out.
    """
    shared = []
    for source in sources:
        model = public_name(source.get("model"))
        if source == {"model": None}:
            shared.append(source)
        elif model and len(source) > 1:
            shared.append({"model": model} | _details(source))
    return shared


def _details(source: dict[str, Any]) -> dict[str, Any]:
    """Return those of a source's other fields that are as `rct-jax knowledge` writes them."""
    details: dict[str, Any] = {}
    if isinstance(source.get("format"), int):
        details["format"] = source["format"]
    if _DIGEST.fullmatch(str(source.get("prompt"))):
        details["prompt"] = source["prompt"]
    if isinstance(source.get("sampling"), dict):
        details["sampling"] = {
            name: value
            for name, value in source["sampling"].items()
            if name in KnowledgeConfig.model_fields and (isinstance(value, int | float) or value in _EFFORTS)
        }
    return details
