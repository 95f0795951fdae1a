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
from rct_jax.errors import UserError

Command = Callable[..., int | None]
Argv = Annotated[list[str], Parameter(parse=False)]
"""A command that declares `argv` gets the words of the command line."""
AT_USE = settings_with(Role.AT_USE)
LAYOUT = [f"data.{name}" for name in schema.LAYOUT]
TRAINING = ["data", "tasks", "model", "train", "runtime", "knowledge"]
_KINDS = {"bool": bool, "int": int, "float": float, "Names": list[str], "Sequence[int]": list[int]}
_PYTHON_ONLY = ("settings", "texts", "tools", "dev", "test", "loss", "callbacks")


def command(
    public: str | None = None,
    settings: Sequence[str] = (),
    omit: Sequence[str] = (),
    short: str = "",
    profile: bool = False,
) -> Callable[[Command], Command]:
    """Give a command the flags that it does not declare itself.

    It gets the arguments of the `public` function in its `**options`, but for those to `omit`. The `settings`
    are named singly or by section, and come as one dict. Those of the section `short` also go without it.
    With `profile`, it has that flag.
    """

    def decorate(function: Command) -> Command:
        fields = {n: f for n, f in setting_fields() if n in settings or n.partition(".")[0] in settings}
        keys = {f"setting_{name.replace('.', '_')}": name for name in fields}

        @wraps(function)
        def run(*arguments: Any, **options: Any) -> int | None:
            texts = {name: options.pop(key) for key, name in keys.items() if key in options}
            given = {name: _setting(name, text, fields[name].annotation) for name, text in texts.items()}
            folder = options.pop("profile", None)
            with import_module("rct_jax.runtime.process").profiled(folder) if folder else nullcontext():
                return function(*arguments, settings=given, **options)

        declared = inspect.signature(function).parameters
        flags = [
            flag for flag in declared.values() if flag.kind != flag.VAR_KEYWORD and flag.name != "settings"
        ]
        flags += [
            flag for flag in _arguments_of(public) if flag.name not in (*declared, *_PYTHON_ONLY, *omit)
        ]
        flags += [
            _flag("profile", str, None, help="A folder for a trace, for Perfetto or TensorBoard.")
        ] * profile
        for key, name in keys.items():
            spellings = (name.removeprefix(f"{short}."), name)
            words = [f"--{word.replace('_', '-')}" for word in dict.fromkeys(spellings)]
            shown = {"help": fields[name].description, "group": "Settings", "metavar": ""}
            flags.append(_flag(key, str, None, name=words, **shown))
        del run.__wrapped__
        run.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
        run.__annotations__ = {flag.name: flag.annotation for flag in flags}
        return run

    return decorate


def _flag(key: str, kind: Any, default: Any, **details: Any) -> inspect.Parameter:
    annotation: Any = Annotated[kind if default is not None else kind | None, Parameter(**details)]
    return inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _arguments_of(public: str | None) -> Iterator[inspect.Parameter]:
    """From the function's source, since importing it would load JAX."""
    if public is None:
        return
    source = (
        Path(rct_jax.__file__).parents[1].joinpath(*rct_jax.MODULES[public].split(".")).with_suffix(".py")
    )
    nodes = ast.parse(source.read_bytes()).body
    function = next(node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == public)
    helps = {entry.arg_name: entry.description for entry in parse(ast.get_docstring(function) or "").params}
    given = function.args
    defaults = [*[None] * (len(given.args) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    for argument, node in zip([*given.args, *given.kwonlyargs], defaults, strict=True):
        name = argument.arg
        kind = ast.unparse(argument.annotation or argument).removesuffix(" | None")
        default = inspect.Parameter.empty if node is None else getattr(node, "value", None)
        details: dict[str, Any] = {"help": helps[name], "show_default": default not in (None, False)}
        if kind == "bool" and default is not False:
            details["negative"] = f"--no-{name.replace('_', '-')}"
        if kind in ("Names", "Sequence[int]"):
            details["converter"] = _names if kind == "Names" else _numbers
        yield _flag(name, _KINDS.get(kind, str), default, **details)


def _names(_: type, tokens: Sequence[Any]) -> list[str]:
    """A list is written `a,b` or `[a, b]`."""
    lists = (token.value.strip().removeprefix("[").removesuffix("]") for token in tokens)
    return [name.strip() for name in ",".join(lists).split(",")]


def _numbers(kind: type, tokens: Sequence[Any]) -> list[int]:
    if not all(name.isdecimal() for name in _names(kind, tokens)):
        raise UserError("It must be whole numbers, such as 42,256.")
    return list(map(int, _names(kind, tokens)))


def _setting(name: str, text: str, annotation: Any) -> Any:
    """Lists, maps and null are written as in YAML. The schema converts all else."""

    def is_structured(kind: Any) -> bool:
        return get_origin(kind) in (tuple, dict) or any(map(is_structured, get_args(kind)))

    return parse_yaml(text, f"--{name}") if text == "null" or is_structured(annotation) else text


def classifiers(
    flag: str, names: Sequence[str], labels: Sequence[str], argv: list[str]
) -> dict[str, str | None]:
    """Each --offensive-labels is for the classifier that `flag` has named before it."""
    given: dict[str, str | None] = {}
    unread = {flag: iter(names), "--offensive-labels": iter(labels)}
    for word in (word.partition("=")[0] for word in argv):
        if word == flag:
            if (name := next(unread[word])) in given:
                raise UserError(f"{flag} {name} is given twice.")
            given[name] = None
        elif word in unread:
            if not given or given[name] is not None:
                raise UserError(f"Each --offensive-labels must follow the {flag} that it is for.")
            given[name] = next(unread[word])
    return given
