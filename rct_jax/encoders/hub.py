"""The files of a Hugging Face checkpoint, by name or folder, read without PyTorch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (teaches NumPy the bfloat16 of some checkpoints)
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from rct_jax.errors import UserError


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Tokenizer
    mask_id: int | None
    unknown_id: int | None


def _first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


def find_file(name: str, file: str) -> Path | None:
    """A checkpoint's file, downloaded if need be; None if the checkpoint has no such file."""
    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HFValidationError, RemoteEntryNotFoundError

    try:
        return Path(hf_hub_download(name, file))
    except RemoteEntryNotFoundError:
        return None
    except HFValidationError:
        raise UserError(f"The model '{name}' is neither a folder nor a Hugging Face name.") from None
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise UserError(
            f"The model '{name}' is not a folder, and Hugging Face did not supply it: {_first_line(error)}"
        ) from None


def read_config(name: str, families: tuple[str, ...]) -> dict[str, Any]:
    """The checkpoint's config, with the defaults of its family filled in."""
    path = find_file(name, "config.json")
    if path is None:
        raise UserError(f"The model '{name}' has no config.json.")
    try:
        values = json.loads(path.read_bytes())
        family = values.get("model_type")
    except (ValueError, AttributeError) as error:
        raise UserError(f"{path} is not a model's config: {error}") from None
    if family not in families:
        raise UserError(f"The model '{name}' is of type {family}; supported here are {', '.join(families)}.")
    from transformers import AutoConfig

    try:
        return {**values, **AutoConfig.for_model(**values).to_dict()}
    except Exception as error:  # transformers has no common class for a bad value
        raise UserError(f"{path} is not a valid {family} config: {_first_line(error)}") from None


def read_vocabulary(name: str, table_size: int) -> Vocabulary:
    from transformers import AutoTokenizer

    try:
        loaded = AutoTokenizer.from_pretrained(name)
        tokenizer = Tokenizer.from_str(loaded.backend_tokenizer.to_str())
    except Exception as error:  # tokenizers raises plain Exception
        raise UserError(f"The tokenizer of '{name}' did not load: {_first_line(error)}") from None
    ids = tokenizer.get_vocab().values()
    # Without a vocabulary file, transformers silently builds a tokenizer of special tokens alone.
    if len(ids) <= len(loaded.all_special_ids):
        raise UserError(f"The model '{name}' has no tokenizer files.")
    if max(ids) >= table_size:
        raise UserError(
            f"The tokenizer of '{name}' has {max(ids) + 1} tokens, but its embedding table only {table_size}."
        )
    return Vocabulary(tokenizer, loaded.mask_token_id, loaded.unk_token_id)


def read_tensors(name: str) -> dict[str, np.ndarray]:
    path = find_file(name, "model.safetensors")
    if path is None:
        raise UserError(f"The model '{name}' has no model.safetensors.")
    try:
        return load_file(path)
    except SafetensorError as error:
        raise UserError(f"{path} is damaged: {error}") from None
