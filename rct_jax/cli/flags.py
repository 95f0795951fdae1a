"""A command's flags, made from its signature, from that of the public function behind it, and from the
settings' schema. Cyclopts parses them."""

import ast
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from cyclopts import Parameter
from docstring_parser import parse

import rct_jax
from rct_jax.config import settings as schema
from rct_jax.config.loading import parse_yaml, setting_fields
from rct_jax.config.roles import settings_with
from rct_jax.config.section import Role
from rct_jax.config.variants import Variant
from rct_jax.errors import UserError

Command = Callable[..., int | None]
Argv = Annotated[list[str], Parameter(parse=False)]
"""The type of a command's parameter `argv`, which gets the words of the command line."""
AT_USE = settings_with(Role.AT_USE)
LAYOUT = [f"data.{name}" for name in schema.LAYOUT]
TRAINING = ["data", "tasks", "model", "train", "runtime", "knowledge"]
_KINDS = {"bool": bool, "int": int, "float": float, "Names": list[str], "Sequence[int]": list[int]}
_PYTHON_ONLY = ("settings", "texts", "tools", "dev", "test", "loss", "optimizer", "callbacks")


def command(
    public: str | None = None,
    settings: Sequence[str] = (),
    omit: Sequence[str] = (),
    short: str = "",
    profile: bool = False,
) -> Callable[[Command], Command]:
    """Return a decorator that gives a command the flags that it does not declare itself.

    The command gets the arguments of the `public` function in its `**options`, except those in `omit`. The
    `settings` are named singly or by section, and reach the command as one dict. The settings of the section
    `short` can also be spelt without the section's name. With `profile`, the command has the flag --profile.
    """

    def decorate(function: Command) -> Command:
        fields = {
            name: field
            for name, field in setting_fields()
            if name in settings or name.partition(".")[0] in settings
        }
        keys = {f"setting_{name.replace('.', '_')}": name for name in fields}

        @wraps(function)
        def run(*arguments: Any, **options: Any) -> int | None:
            texts = {name: options.pop(key) for key, name in keys.items() if key in options}
            overrides = {name: _setting(name, text, fields[name].annotation) for name, text in texts.items()}
            folder = options.pop("profile", None)
            with import_module("rct_jax.runtime.process").profiled(folder) if folder else nullcontext():
                return function(*arguments, settings=overrides, **options)

        declared = inspect.signature(function).parameters
        flags = [
            flag for flag in declared.values() if flag.kind != flag.VAR_KEYWORD and flag.name != "settings"
        ]
        flags += [
            flag for flag in _arguments_of(public) if flag.name not in (*declared, *_PYTHON_ONLY, *omit)
        ]
        if profile:
            flags.append(
                _flag(
                    "profile",
                    str,
                    None,
                    help="A folder for a profiler trace, which Perfetto or TensorBoard can open.",
                )
            )
        for key, name in keys.items():
            spellings = (name.removeprefix(f"{short}."), name)
            words = [f"--{word.replace('_', '-')}" for word in dict.fromkeys(spellings)]
            description = " ".join(str(fields[name].description).split())
            display = {"help": description, "group": "Settings", "metavar": ""}
            shown = Role.HIDDEN not in fields[name].metadata
            flags.append(_flag(key, str, None, name=words, show=shown, **display))
        del run.__wrapped__
        run.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
        run.__annotations__ = {flag.name: flag.annotation for flag in flags}
        return run

    return decorate


def _flag(key: str, kind: Any, default: Any, **details: Any) -> inspect.Parameter:
    """Return a keyword-only parameter that Cyclopts reads as a flag with these `details`."""
    annotation: Any = Annotated[kind if default is not None else kind | None, Parameter(**details)]
    return inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _arguments_of(public: str | None) -> Iterator[inspect.Parameter]:
    """Yield a flag for each argument of the public function of this name.

    The arguments are read from the function's source, since importing the function would load JAX.
    """
    if public is None:
        return
    source = (
        Path(rct_jax.__file__).parents[1].joinpath(*rct_jax.MODULES[public].split(".")).with_suffix(".py")
    )
    nodes = ast.parse(source.read_bytes()).body
    function = next(node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == public)
    help_texts = {
        entry.arg_name: entry.description for entry in parse(ast.get_docstring(function) or "").params
    }
    signature = function.args
    defaults = [
        *[None] * (len(signature.args) - len(signature.defaults)),
        *signature.defaults,
        *signature.kw_defaults,
    ]
    for argument, node in zip([*signature.args, *signature.kwonlyargs], defaults, strict=True):
        name = argument.arg
        kind = ast.unparse(argument.annotation or argument).removesuffix(" | None")
        default = inspect.Parameter.empty if node is None else getattr(node, "value", None)
        details: dict[str, Any] = {
            "help": help_texts[name],
            "show_default": default not in (None, False, inspect.Parameter.empty),
        }
        if kind == "bool" and default is not False:
            details["negative"] = f"--no-{name.replace('_', '-')}"
        if kind in ("Names", "Sequence[int]"):
            details["converter"] = _names if kind == "Names" else _numbers
        yield _flag(name, _KINDS.get(kind, str), default, **details)


def _names(_: type, tokens: Sequence[Any]) -> list[str]:
    """Return the names in a list that is written `a,b` or `[a, b]`."""
    lists = (token.value.strip().removeprefix("[").removesuffix("]") for token in tokens)
    return [name.strip() for name in ",".join(lists).split(",")]


def _numbers(kind: type, tokens: Sequence[Any]) -> list[int]:
    """Return the whole numbers in a list that is written `1,2` or `[1, 2]`."""
    if not all(name.isdecimal() for name in _names(kind, tokens)):
        raise UserError("It must be whole numbers, such as 42,256.")
    return list(map(int, _names(kind, tokens)))


def _setting(name: str, text: str, annotation: Any) -> Any:
    """Return a setting's value from its flag's text.

    Lists, maps and null are parsed as YAML. Any other text is left for the schema to convert.
    """

    def is_structured(kind: Any) -> bool:
        return get_origin(kind) in (tuple, dict) or kind is Variant or any(map(is_structured, get_args(kind)))

    return parse_yaml(text, f"--{name}") if text == "null" or is_structured(annotation) else text


def classifiers(
    flag: str, names: Sequence[str], labels: Sequence[str], argv: list[str]
) -> dict[str, str | None]:
    """Return each classifier that `flag` names, with its offensive labels or None.

    Each --offensive-labels is for the classifier that `flag` has named before it.
    """
    labels_by_name: dict[str, str | None] = {}
    unread = {flag: iter(names), "--offensive-labels": iter(labels)}
    for word in (word.partition("=")[0] for word in argv):
        if word == flag:
            if (name := next(unread[word])) in labels_by_name:
                raise UserError(f"{flag} {name} is given twice.")
            labels_by_name[name] = None
        elif word in unread:
            if not labels_by_name or labels_by_name[name] is not None:
                raise UserError(f"Each --offensive-labels must follow the {flag} that it is for.")
            labels_by_name[name] = next(unread[word])
    return labels_by_name
