"""A Hugging Face checkpoint's files, by name or folder, and its config and tokenizer."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from rct_jax.errors import UserError

INSTALL_LEGACY = "Install the optional extra: pip install 'rct-jax[legacy]'."


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Tokenizer = field(repr=False)
    mask_id: int | None
    unknown_id: int | None


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


@contextmanager
def silenced(library: str) -> Iterator[None]:
    """Hold back a library's notes on its retries and fallbacks. If they fail, our error says why."""
    logger = logging.getLogger(library)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _pinned(name: str) -> tuple[str, str | None]:
    """NAME@REVISION as its two parts. A folder may have an @ in its name."""
    repository, _, revision = name.partition("@")
    return (name, None) if Path(name).is_dir() or not revision else (repository, revision)


def revision_of(name: str) -> str | None:
    """The commit that Hugging Face supplies for this name. None for a folder."""
    config = None if Path(name).is_dir() else find_file(name, "config.json")
    return config.parent.name if config else None


def find_file(name: str, file: str) -> Path | None:
    """A checkpoint's file, downloaded if need be; None if the checkpoint has no such file."""
    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HFValidationError, RemoteEntryNotFoundError

    repository, revision = _pinned(name)
    try:
        with silenced("huggingface_hub.utils._http"):
            return Path(hf_hub_download(repository, file, revision=revision))
    except RemoteEntryNotFoundError:
        return None
    except HFValidationError:
        raise UserError(f"The model '{name}' is neither a folder nor a Hugging Face name.") from None
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        reason = first_line(error.__cause__ or error)
        raise UserError(
            f"The model '{name}' is not a folder, and Hugging Face did not supply its {file}: {reason}"
        ) from None


def find_any(name: str, files: Sequence[str]) -> Path | None:
    """The first of these files that can be had. Offline, a later one may be in the cache."""
    failures = []
    for file in files:
        try:
            if path := find_file(name, file):
                return path
        except UserError as error:
            failures.append(error)
    if failures:
        raise failures[0]
    return None


def needs_legacy(name: str) -> bool:
    """Whether it has only PyTorch files, and PyTorch is not installed. Nothing is downloaded."""
    if find_spec("torch") is not None:
        return False
    from huggingface_hub import file_exists

    def has(stem: str) -> bool:
        files = stem, f"{stem}.index.json"
        if Path(name).is_dir():
            return any(Path(name, file).is_file() for file in files)
        repository, revision = _pinned(name)
        return any(file_exists(repository, file, revision=revision) for file in files)

    with suppress(Exception), silenced("huggingface_hub.utils._http"):  # loading it will name the fault
        return not has("model.safetensors") and has("pytorch_model.bin")
    return False


def refuse_adapter(name: str) -> None:
    """For a checkpoint that has no config.json."""
    if find_file(name, "adapter_config.json"):
        raise UserError(
            f"'{name}' is a PEFT adapter, and no whole model. Merge it into its base model with PEFT's "
            "merge_and_unload(), save that with its tokenizer, and name the folder."
        )


def read_config(name: str) -> dict[str, Any]:
    path = find_file(name, "config.json")
    if path is None:
        refuse_adapter(name)
        raise UserError(f"The model '{name}' has no config.json.")
    try:
        return {**json.loads(path.read_bytes())}
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is not a model's config: {error}") from None


def with_defaults(values: dict[str, Any], name: str) -> dict[str, Any]:
    """A config with the defaults of its family filled in, if transformers knows that."""
    from transformers import CONFIG_MAPPING, AutoConfig

    what, family = f"The config.json of '{name}'", values["model_type"]
    if family not in CONFIG_MAPPING:
        return values
    try:
        with silenced("transformers"):
            config = AutoConfig.for_model(**values)
    except Exception as error:  # transformers has no common class for a bad value
        raise UserError(f"{what} is not a valid {family} config: {' '.join(str(error).split())}") from None
    for key in ("hidden_size", "num_attention_heads", "num_hidden_layers"):
        if getattr(config, key) < 1:
            raise UserError(f"{what} has {key} = {getattr(config, key)}, which must be at least 1.")
    if config.hidden_size % config.num_attention_heads:
        raise UserError(
            f"{what} has a hidden_size of {config.hidden_size}, which its {config.num_attention_heads} heads "
            "do not divide."
        )
    return {**values, **config.to_dict()}


def read_tokenizer(name: str, table_size: int) -> tuple[Tokenizer, Any]:
    """A copy of the tokenizer that does the work, and the object of transformers that describes it."""
    from transformers import AutoTokenizer

    repository, revision = _pinned(name)
    try:
        with silenced("transformers"):
            loaded = AutoTokenizer.from_pretrained(repository, revision=revision, trust_remote_code=False)
    except Exception as error:  # tokenizers raises plain Exception
        raise UserError(f"The tokenizer of '{name}' did not load: {_tokenizer_fault(name, error)}") from None
    if not hasattr(loaded, "backend_tokenizer"):
        raise UserError(
            f"The tokenizer of '{name}', {type(loaded).__name__}, exists only as Python code, which rct_jax "
            "cannot use. Choose a checkpoint that has a tokenizer.json."
        )
    tokenizer = _with_own_tokens(loaded)
    ids = tokenizer.get_vocab().values()
    # Without a vocabulary file, transformers silently builds a tokenizer of special tokens alone.
    if len(ids) <= len(loaded.all_special_ids):
        raise UserError(f"The model '{name}' has no tokenizer files.")
    if max(ids) >= table_size:
        raise UserError(
            f"The tokenizer of '{name}' has {max(ids) + 1} tokens, but its embedding table only {table_size}."
        )
    return tokenizer, loaded


def _with_own_tokens(loaded: Any) -> Tokenizer:
    """Tokens that a checkpoint's author added, such as [USER], are found in texts. [SEP] is not."""
    backend, controls = loaded.backend_tokenizer, set(map(str, loaded.special_tokens_map.values()))
    extra, size = set(map(str, loaded.extra_special_tokens)), backend.get_vocab_size(with_added_tokens=False)
    own = {
        at
        for at, token in backend.get_added_tokens_decoder().items()
        if token.special and token.content not in controls and (token.content in extra or at >= size)
    }
    if not own:
        return Tokenizer.from_str(backend.to_str())
    stored = json.loads(backend.to_str())
    for token in stored["added_tokens"]:
        token["special"] &= token["id"] not in own
    return Tokenizer.from_str(json.dumps(stored))


def _tokenizer_fault(name: str, error: Exception) -> str:
    config = find_file(name, "config.json")
    if config and any(config.parent.glob("*.model")) and not (config.parent / "tokenizer.json").exists():
        readable = all(find_spec(package) for package in ("sentencepiece", "google", "google.protobuf"))
        if not readable:
            return f"it is a SentencePiece file. {INSTALL_LEGACY}"
    return first_line(error)


def read_vocabulary(name: str, table_size: int) -> Vocabulary:
    tokenizer, loaded = read_tokenizer(name, table_size)
    return Vocabulary(tokenizer, loaded.mask_token_id, loaded.unk_token_id)
