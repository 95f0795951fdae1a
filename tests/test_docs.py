"""The manual: its generated pages are current, and its first commands print what it shows."""

import inspect
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import rct_jax
from rct_jax.config import Config, apply_overrides
from rct_jax.config.loading import setting_fields
from rct_jax.config.roles import settings_with
from rct_jax.config.section import Role

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs/reference"


def test_the_generated_pages_are_current():
    # In a process of its own, since the tests' shape checks wrap the functions.
    code = "import json, make_reference; print(json.dumps(make_reference.pages()))"
    pages = json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "docs"))
    assert sorted(pages) == ["api.md", "commands.md", "settings.md"]
    for name, text in pages.items():
        assert (REFERENCE / name).read_text("utf-8") == text, "Run python docs/make_reference.py"


def test_the_reference_gives_every_argument_of_the_public_functions():
    page = (REFERENCE / "api.md").read_text("utf-8")
    for name in rct_jax.__all__:
        value = getattr(rct_jax, name)
        entry = page.split(f"### `{name}`\n")[1].split("###")[0]
        for argument in inspect.signature(value).parameters if inspect.isfunction(value) else ():
            assert f"- `{argument}`: " in entry, (name, argument)


def test_the_reference_lists_every_setting_with_its_default():
    listed = dict(
        re.findall(r"^\| `(\S+)` \| (.*?) \|", (REFERENCE / "settings.md").read_text(), re.MULTILINE)
    )
    assert set(listed) == {name for name, _ in setting_fields()} - {"tasks", *settings_with(Role.HIDDEN)}
    defaults = {name: value.strip("`") for name, value in listed.items() if value}
    assert apply_overrides(Config(), defaults) == Config()


def examples_in(page):
    """Yield the language, the code and the shown output of each command and each block of Python."""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.S | re.M):
        if language == "python":
            yield language, block, ""
        elif language == "console":
            yield from (("sh", *entry.split("\n", 1)) for entry in block.split("$ ")[1:])
        elif language == "sh":
            yield from (("sh", line, "") for line in block.splitlines())


def words_of(output, *, exact):
    """Return the output with single spaces. Unless `exact`, all decimals are the same."""
    return " ".join((output if exact else re.sub(r"\d\.\d+", "0.0", output)).split())


@pytest.mark.slow
def test_the_readme_and_the_quick_start_run_and_print_what_they_show(tmp_path):
    """Installing and testing are left to `.ci/run`. Training stops after a few steps."""
    examples = dict.fromkeys([*examples_in("docs/quickstart.md"), *examples_in("README.md")])
    environment = {name: value for name, value in os.environ.items() if name != "XLA_FLAGS"}
    ran = []
    for language, code, shown in examples:
        if language == "sh" and not code.startswith("rct-jax "):
            assert code.startswith(("pip install ", "make ")), code
            continue
        words = ["-c", code] if language == "python" else ["-m", "rct_jax.cli.main", *shlex.split(code)[1:]]
        trains = "train" in words
        words += ["--train.max-steps", "4"] if trains else []
        terminal, device = os.openpty()
        done = subprocess.run(
            [sys.executable, *words], cwd=tmp_path, env=environment, stdout=device, stderr=subprocess.PIPE
        )
        os.close(device)
        assert done.returncode == 0, done.stderr.decode()
        with open(terminal, "rb", buffering=0) as stream:
            printed = words_of(read_until_closed(stream).decode(), exact=not trains)
        for part in shown.split("...\n"):
            assert words_of(part, exact=not trains) in printed, code
        ran.append(code)
    assert len(ran) >= 5 and "Nobody wants you here" in (tmp_path / "page.html").read_text("utf-8")


def read_until_closed(terminal):
    """Return all that was written to a terminal. Once that is read, Linux raises an error."""
    written = b""
    with suppress(OSError):
        while chunk := terminal.read(4096):
            written += chunk
    return written
