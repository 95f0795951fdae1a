"""A run's framing of a text, built into a tokenizer, and what that leaves to the caller."""

from typing import Any

from tokenizers import Regex, Tokenizer, normalizers
from tokenizers.processors import TemplateProcessing

from rct_jax.exports.source import Source

_HANDLING = """The scores are the run's for short, plain texts. The rest is up to the caller:

- **Long texts.** The model reads {length} tokens, so an insult after those is missed. rct-jax reads a text in
  overlapping windows{sentences}. Split long texts, and take the most offensive part.
- **Disguised letters.** rct-jax removes invisible characters, and turns full-width, styled and look-alike
  letters into plain ones. Unicode's NFKC does a part of that.
- **Emoji.** One that the vocabulary lacks hides the word that it touches. {emoji}
- **Empty texts, and those in a script that the model cannot read,** get scores that mean nothing. rct-jax
  gives them no label."""
_EMOJI = {
    "names": "Replace it with its name, with spaces between the words, as the package `emoji` can.",
    "unknown": "Put spaces around it.",
}


def framing_tokenizer(source: Source, knowledge: bool = False) -> Tokenizer:
    """It lower-cases, adds the template and the special tokens, cuts to the window and pads on the right."""
    vocabulary, config = source.model.vocabulary, source.config.model
    tokenizer = Tokenizer.from_str(vocabulary.tokenizer.to_str())
    start, *_, end = tokenizer.encode("a").ids
    before, after = ("", "") if knowledge else config.template.split("{text}")
    steps = [
        *[normalizers.Prepend(before)] * bool(before),
        *([normalizers.Replace(Regex(r"\z"), after)] if after else []),
        *[normalizers.Lowercase()] * source.manifest.lowercase,
        *filter(None, [tokenizer.normalizer]),
    ]
    if steps:
        tokenizer.normalizer = normalizers.Sequence(steps)
    tasks = len(source.tasks) * (config.has_task_tokens and not knowledge)
    frames: dict[str, Any] = {"start": [start], "end": [vocabulary.mask_id] * tasks + [end]}
    tokenizer.post_processor = TemplateProcessing(
        single="start $A end",
        pair="start $A $B end",
        special_tokens=[
            {"id": name, "ids": ids, "tokens": list(map(tokenizer.id_to_token, ids))}
            for name, ids in frames.items()
        ],
    )
    added = sorted(tokenizer.get_added_tokens_decoder().items())
    pad = next((at for at, own in added if own.special and "pad" in own.content.lower()), end)
    tokenizer.enable_truncation(config.max_length)
    tokenizer.enable_padding(pad_id=pad, pad_token=tokenizer.id_to_token(pad))
    return tokenizer


def text_handling(source: Source) -> str:
    config, usual = source.config.model, source.manifest.coverage.tokens
    sentences = f", and one of over {usual} tokens also sentence by sentence" * (usual < config.max_length)
    return _HANDLING.format(length=config.max_length, sentences=sentences, emoji=_EMOJI[config.emoji])
