"""A Hugging Face checkpoint's files, by name or folder, and its config and tokenizer."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokenizers import Tokenizer

from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE

if TYPE_CHECKING:
    from rct_jax.encoders.download import Repository

INSTALL_LEGACY = "Install the optional extra: pip install 'rct-jax[legacy]'."
_TOKENIZER_FILES = (
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "merges.txt",
    "bpe.codes",
    "tokenizer.json",
    "vocab.txt",
    "vocab.json",
    "spiece.model",
    "spm.model",
    "sentencepiece.model",
    "sentencepiece.bpe.model",
    "tokenizer.model",
)
"""The files that transformers may read for a tokenizer. Vocabularies come last, so that a cache which has a
vocabulary has the other files too."""


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Tokenizer = field(repr=False)
    mask_id: int | None
    unknown_id: int | None


def first_line(error: BaseException) -> str:
    """Return the first line of an error's message, or the error's type if it has no message."""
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


def _repository(name: str) -> "Repository":
    with FIRST_USE:
        from rct_jax.encoders.download import Repository

    return Repository(name)


def revision_of(name: str) -> str | None:
    """Return the commit whose files were read for this name, or None for a folder."""
    return None if Path(name).is_dir() else _repository(name).commit


def find_file(name: str, file: str) -> Path | None:
    """Return a checkpoint's file, downloaded if need be; None if the checkpoint has no such file."""
    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    with silenced("huggingface_hub.utils._http"):
        return _repository(name).find(file)


def find_any(name: str, files: Sequence[str]) -> Path | None:
    """Return the first of these files that the checkpoint has, or None."""
    return next((path for file in files if (path := find_file(name, file))), None)


def folder_with(name: str, files: Sequence[str]) -> Path:
    """Return a folder that holds those of these files which the checkpoint has.

    Weights are downloaded last, since a cache that has them is taken to be whole when there is no network.
    """
    if Path(name).is_dir():
        return Path(name)
    for file in sorted(files, key=lambda file: file.endswith(".safetensors")):
        find_file(name, file)
    return _repository(name).snapshot


def needs_legacy(name: str) -> bool:
    """Return whether a checkpoint has only PyTorch files, and PyTorch is not installed. Download nothing."""
    if find_spec("torch") is not None:
        return False

    def has(stem: str) -> bool:
        files = stem, f"{stem}.index.json"
        if Path(name).is_dir():
            return any(Path(name, file).is_file() for file in files)
        return any(map(_repository(name).has, files))

    with suppress(UserError):  # loading it will name the fault
        return not has("model.safetensors") and has("pytorch_model.bin")
    return False


def refuse_adapter(name: str) -> None:
    """Raise a `UserError` if a checkpoint that has no config.json is a PEFT adapter."""
    if find_file(name, "adapter_config.json"):
        raise UserError(
            f"'{name}' is a PEFT adapter, not a whole model. Merge it into its base model with PEFT's "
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
    """Return the config with the defaults of its family filled in, if transformers knows the family."""
    with FIRST_USE:
        from transformers import CONFIG_MAPPING, AutoConfig

    what = f"The config.json of '{name}'"
    family = values["model_type"]
    if family not in CONFIG_MAPPING:
        return values
    try:
        with FIRST_USE, silenced("transformers"):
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
    """Return a copy of the tokenizer that does the work, and the transformers object that describes it."""
    with FIRST_USE:
        from transformers import AutoTokenizer

    # Given a name, transformers would ask the Hub for each file, and wait in silence where that is busy.
    folder = folder_with(name, ("config.json", *_TOKENIZER_FILES))
    try:
        with FIRST_USE, silenced("transformers"):
            loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # tokenizers raises plain Exception
        raise UserError(
            f"The tokenizer of '{name}' did not load: {_tokenizer_fault(folder, error)}"
        ) from None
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
    """Return a copy of the tokenizer that finds the tokens which a checkpoint's author added in texts.

    It finds a token such as [USER], and no control token such as [SEP].
    """
    backend = loaded.backend_tokenizer
    controls = set(map(str, loaded.special_tokens_map.values()))
    extra = set(map(str, loaded.extra_special_tokens))
    size = backend.get_vocab_size(with_added_tokens=False)
    authors_ids = {
        token_id
        for token_id, token in backend.get_added_tokens_decoder().items()
        if token.special and token.content not in controls and (token.content in extra or token_id >= size)
    }
    if not authors_ids:
        return Tokenizer.from_str(backend.to_str())
    stored = json.loads(backend.to_str())
    for token in stored["added_tokens"]:
        token["special"] &= token["id"] not in authors_ids
    return Tokenizer.from_str(json.dumps(stored))


def _tokenizer_fault(folder: Path, error: Exception) -> str:
    if any(folder.glob("*.model")) and not (folder / "tokenizer.json").exists():
        readable = all(find_spec(package) for package in ("sentencepiece", "google", "google.protobuf"))
        if not readable:
            return f"it is a SentencePiece file. {INSTALL_LEGACY}"
    return first_line(error)


def read_vocabulary(name: str, table_size: int) -> Vocabulary:
    tokenizer, loaded = read_tokenizer(name, table_size)
    return Vocabulary(tokenizer, loaded.mask_token_id, loaded.unk_token_id)
