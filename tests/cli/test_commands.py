import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rct_jax.cli.main import COMMANDS, main
from tests.runs import saved_config

ROOT = Path(__file__).parents[2]


def run(capsys, *arguments):
    status = main(list(map(str, arguments)))
    return status, *capsys.readouterr()


def test_help_imports_no_heavy_library():
    script = f"""
import contextlib, sys
from rct_jax.cli.main import main
for command in {list(COMMANDS)}:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
print([name for name in ("jax", "transformers", "torch", "optuna", "openai") if name in sys.modules])
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert printed.count("Usage: rct-jax") == len(COMMANDS) and printed.endswith("[]\n")


@pytest.mark.parametrize("name", ["train", "evaluate"])
def test_the_scripts_are_the_commands(name):
    printed = subprocess.run([sys.executable, ROOT / f"{name}.py", "--help"], capture_output=True, text=True)
    assert printed.stdout.startswith(f"Usage: rct-jax {name}")


def test_train_makes_a_folder_prints_it_and_can_profile(quick_config, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    config = saved_config(quick_config, tmp_path)
    status, out, _ = run(capsys, "train", "--config", config, "--train.max-steps", 1, "--profile", "trace")
    assert status == 0 and Path(out.splitlines()[-1]) == next(Path("runs").iterdir())
    assert list(Path("trace").rglob("*.xplane.pb"))


def test_evaluate_prints_json(quick_run, capsys):
    status, out, _ = run(capsys, "evaluate", quick_run, "--json")
    report = json.loads(out)
    assert status == 0 and report["rows"] == 80
    assert report["tasks"]["toxic"].keys() >= {"precision", "recall", "f1", "macro_f1"}


def test_predict_takes_a_spreadsheets_export(quick_run, tmp_path, capsys):
    (tmp_path / "in.csv").write_text(
        "Report\r\n\r\nID;Text\r\n007;=1+1\r\nNA;\r\n3;null\r\n", encoding="utf-16"
    )
    assert (
        run(capsys, "predict", quick_run, "--input", tmp_path / "in.csv", "--output", tmp_path / "out.csv")[0]
        == 0
    )
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["id"], row["text"]) for row in rows] == [("007", "'=1+1"), ("NA", ""), ("3", "null")]


def test_predict_reads_standard_input_as_it_does_a_text(quick_run, monkeypatch, capsys):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(b'{"text": "one text", "knowledge": "kind"}\n'))
    )
    piped = run(capsys, "predict", quick_run, "--input", "-")
    assert piped == run(capsys, "predict", quick_run, "--text", "one text", "--knowledge", "kind")
    assert json.loads(piped[1])["used_knowledge"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --config demo --train.epoch 2", "Did you mean '--train.epochs'"),
        ("train --config demo --train.epochs 0", "train.epochs"),
        ("train --config fast", "There is no training data"),
        ("train --config demo --data.train absent.csv", "absent.csv"),
        ("train --config demo --model.encoder ./absent", "absent"),
        ("train --config demo --train.frozen-layers null --train.feature-cache x", "train.frozen_layers"),
        ("train --resume", "--out"),
        ("predict runs/absent --text a", "absent is not a run"),
        ("evaluate .", "no run.json"),
    ],
)
def test_a_mistake_exits_with_2_and_leaves_no_run(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, out, error = run(capsys, *arguments.split())
    assert (status, out) == (2, "") and message in error.splitlines()[-1]
    assert not list(tmp_path.glob("runs/*"))


def test_a_mistyped_run_that_looks_like_a_models_name_is_said_to_be_no_run(command, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError("401 Unauthorized")

    monkeypatch.setattr("rct_jax.encoders.download.get_hf_file_metadata", refuse)
    assert "absent is not a run" in command("predict", "absent", "--text", "a").stderr


@pytest.mark.parametrize(
    "text", ['["a", "b"]', '{"a": 1}', "-", "-1", "- you fool", "a=b", "", "null", "[b]x[/b]"]
)
def test_a_text_on_the_command_line_stays_text(quick_run, command, text):
    printed = command("predict", quick_run, "--text", text, "--text=--help").stdout
    assert [json.loads(line)["text"] for line in printed.splitlines()] == [text, "--help"]


def test_every_documented_flag_is_one_of_some_command(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    flag = r"--[a-z][\w.-]*\w"
    known = set(re.findall(flag, "".join(command(name, "--help").stdout for name in COMMANDS)))
    pages = "\n".join(page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")))
    lines = re.findall(r"^(?:\$ )?rct-jax .*", pages.replace("\\\n", " "), re.MULTILINE)
    assert len(lines) > 30 and set(re.findall(flag, " ".join(lines))) <= known
