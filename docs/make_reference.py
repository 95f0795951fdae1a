"""Write the generated pages of docs/reference/ from the docstrings: `python docs/make_reference.py`."""

import inspect
import re
from collections.abc import Iterator
from functools import reduce
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

import yaml
from cyclopts import Argument
from pydantic.fields import FieldInfo

from rct_jax.cli.main import COMMANDS, make_app
from rct_jax.config.loading import PRESETS, setting_fields
from rct_jax.config.section import Role
from rct_jax.data.formats.sheets import escaped

FOLDER = Path(__file__).with_name("reference")
_GENERATED = "This page is generated from the code, by `python docs/make_reference.py`."
_ABOUT_SETTINGS = """\
Settings come from a preset or a YAML file, and flags override them.
A file can build on a preset or on another file:

```yaml
base: fast
data:
  name: sample
train:
  epochs: 1
  learning_rate: 5e-5
```

```sh
rct-jax train --config mine.yaml --train.seed 1 --tasks '[toxic, target]'
```

- A flag may be spelt with `-` or `_`. Lists, maps and `null` are written as in YAML.
- Paths are relative to the working folder, and `base` is relative to its file.
- `data.name` replaces the base's folder and files. `data.train` replaces its corpus or folder, and
  `data.dir` its built-in rows or training file.
- The defaults below are the paper's model sizes with [our training recipe](training.md#the-recipe). Each
  [preset](../concepts.md#which-preset-to-take) changes some of them.
- A few settings exist only so that stored runs keep their behaviour, or are set by a command. They are not
  listed here, and their flags still work. [Tasks](data.md#tasks) describes the setting `tasks`.
"""

SECTIONS = {
    "Prediction": "rct_jax: Detector Detector.load Detector.predict Detector.score Detector.embed "
    "Detector.warm_up calibrate export explain",
    "Many machines": "rct_jax.datatrove: ToxicityFilter",
    "Training": "rct_jax: train distill sweep default_loss",
    "What training passes around": "rct_jax.training.job: TrainResult; rct_jax.training.loss: Targets; "
    "rct_jax.training.trial: Event Event.model Event.stop",
    "The model": "rct_jax: RCT RCT.from_run RCT.from_encoder RCT.pack RCT.batches RCT.__call__ RCT.save "
    "register_variant; "
    "rct_jax.model.network: Output",
    "Evaluation": "rct_jax: evaluate evaluate_tool compare table audit",
    "Knowledge": "rct_jax: fetch_knowledge; rct_jax.knowledge: estimate_knowledge",
    "Chains": "rct_jax: ChainScorer ChainScorer.load ChainScorer.score ChainScorer.warm_up propose_chains; "
    " rct_jax.chains.analysis: summarize",
    "Encoders": "rct_jax: register_encoder; rct_jax.encoders: EncoderSpec EncoderSpec.from_config "
    "EncoderSpec.unsupported EncoderSpec.names EncoderSpec.adapt EncoderSpec.make_embeddings "
    "EncoderSpec.make_layer EncoderSpec.make_shared EncoderSpec.make_norm EncoderSpec.make_head BertSpec "
    "BertSpec.from_config Names Names.but Embeddings Layer Layer.__call__ Layer.selected Head",
    "Layers": "rct_jax.nn: Dense LayerNorm param attend Dropout Dropout.at Dropout.drop Layout Compute",
    "The process, and errors": "rct_jax: configure UserError TrainingError",
}
_BUILT_BY_USERS = ("Dense", "LayerNorm", "Names", "Embeddings", "Head", "ToxicityFilter")
"""The classes that users construct, which are the only ones whose signature is shown."""


def entries(listed: str) -> Iterator[tuple[str, str, Any]]:
    """Yield the module, the name and the object of each entry in one of `SECTIONS`."""
    for part in listed.split(";"):
        module, names = map(str.strip, part.split(":"))
        for name in names.split():
            yield module, name, reduce(getattr, name.split("."), import_module(module))


def _signature(name: str, documented: Any) -> str:
    """Return the signature without annotations, or "" for a class that users do not construct."""
    if inspect.isclass(documented) and name not in _BUILT_BY_USERS:
        return ""
    parameters = inspect.signature(
        documented.__init__ if inspect.isclass(documented) else documented
    ).parameters.values()
    bare = [
        parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"
    ]
    return re.sub(
        r"<function (\w+) at \w+>|<built-in .*?>",
        lambda match: match[1] or "...",
        str(inspect.Signature(bare)),
    )


def _entry(module: str, name: str, documented: Any) -> str:
    """Return the Markdown for one name: its heading, its signature and its docstring."""
    text = re.sub(r"\n {8}", " ", inspect.cleandoc(documented.__doc__))
    text = re.sub(r"^    (\w+): ", r"- `\1`: ", text.replace("Args:\n", ""), flags=re.M)
    return f"### `{name}`\n\n`{module}.{name}{_signature(name, documented)}`\n\n{text}\n"


def api_page() -> str:
    parts = [f"# Python API\n\n{_GENERATED}\n"]
    for title, listed in SECTIONS.items():
        parts += [f"## {title}\n", *(_entry(*entry) for entry in entries(listed))]
    return "\n".join(parts)


def _prose(text: str) -> str:
    """Return a help text as the cell of a Markdown table. What is in backticks stays code."""
    pieces = re.split(r"(`[^`]*`)", " ".join(text.split()))
    return "".join(
        piece if piece.startswith("`") or not piece.strip() else piece.replace(piece.strip(), escaped(piece))
        for piece in pieces
    )


def _default(field: FieldInfo) -> str:
    """Return a setting's default as YAML writes it, or nothing where it is unset or empty."""
    value = field.get_default(call_default_factory=True)
    if value in (None, (), {}):
        return ""
    return f"`{value if isinstance(value, str) else yaml.safe_dump(value).splitlines()[0]}`"


def settings_page() -> str:
    lines = ["# Settings", "", _GENERATED, "", _ABOUT_SETTINGS.rstrip()]
    fields = [(name, field) for name, field in setting_fields() if "." in name]
    for section, members in groupby(fields, key=lambda pair: pair[0].partition(".")[0]):
        lines += ["", f"## {section}", "", "| Setting | Default | Meaning |", "|---|---|---|"]
        lines += [
            f"| `{name}` | {_default(field)} | {_prose(field.description)} |"
            for name, field in members
            if Role.HIDDEN not in field.metadata
        ]
    lines += ["", "## Presets"]
    for path in sorted(PRESETS.glob("*.yaml")):
        lines += ["", f"`{path.stem}`:", "", "```yaml", path.read_text("utf-8").strip(), "```"]
    return "\n".join([*lines, ""])


def _is_setting(argument: Argument) -> bool:
    return argument.field_info.name.startswith("setting_")


def _flag_line(argument: Argument) -> str:
    names = ", ".join(f"`{name}`" for name in argument.names)
    meaning = _prose(argument.parameter.help or "")
    if choices := argument.get_choices():
        meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
    if argument.parameter.show_default:
        meaning += f" The default is `{argument.field_info.default}`."
    return f"| {names} | {meaning.strip()} |"


def _settings_sentence(arguments: list[Argument]) -> str:
    """Return the sentence that says which settings a command takes as flags."""
    taken = [argument.names[-1].removeprefix("--").replace("-", "_") for argument in arguments]
    shown = [name for name, field in setting_fields() if Role.HIDDEN not in field.metadata]
    words = []
    for section, members in groupby(shown, key=lambda name: name.partition(".")[0]):
        names = list(members)
        is_whole = len(names) > 1 and set(names) <= set(taken)
        words += [f"{section}.*"] if is_whole else [name for name in names if name in taken]
    return (
        f"It also takes these [settings](settings.md) as flags: {', '.join(f'`{word}`' for word in words)}."
    )


def commands_page() -> str:
    lines = [
        "# Commands",
        "",
        f"{_GENERATED} `rct-jax COMMAND --help` prints the same.",
        "",
        "Results go to standard output, and progress and warnings to standard error. A mistake in the input",
        "exits with the status 2. A run that diverges, or a table that lacks some rows, exits with 1.",
    ]
    app = make_app()
    for name, (_, summary) in COMMANDS.items():
        collection = app[name].assemble_argument_collection(
            default_parameter=app.default_parameter, parse_docstring=True
        )
        arguments = [argument for argument in collection if argument.show]
        lines += ["", f"## {name}", "", f"{summary}.", "", "| Argument | Meaning |", "|---|---|"]
        lines += [_flag_line(argument) for argument in arguments if not _is_setting(argument)]
        if settings := list(filter(_is_setting, arguments)):
            lines += ["", _settings_sentence(settings)]
    return "\n".join([*lines, ""])


def pages() -> dict[str, str]:
    """Return the text of each generated page, by its file's name."""
    return {"api.md": api_page(), "settings.md": settings_page(), "commands.md": commands_page()}


if __name__ == "__main__":
    for file_name, text in pages().items():
        (FOLDER / file_name).write_text(text, encoding="utf-8")
