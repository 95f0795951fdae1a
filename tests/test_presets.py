"""A preset that changes does not strand stored work: the command that started it goes on as it began."""

import json
import shutil
from operator import attrgetter

import pytest
import yaml

import rct_jax
from rct_jax import migrate
from rct_jax.config import Config, dump_config, load_config
from rct_jax.errors import UserError
from rct_jax.runs.folder import RunFolder
from tests import tiny
from tests.runs import assert_same_course, logged
from tests.test_stored import STORED


@pytest.fixture
def change(quick_config, tmp_path, monkeypatch):
    """There is a preset `own`, and this changes it."""
    folder = tmp_path / "presets"
    folder.mkdir()
    for module in ("config.loading", "evaluation.table_file"):
        monkeypatch.setattr(f"rct_jax.{module}.PRESETS", folder)
    (folder / "own.yaml").write_text(dump_config(quick_config))
    changes = {"model.head_width": 9, "train.learning_rate": 0.1, "runtime.dtype": "bfloat16"}
    other = dump_config(load_config(quick_config, changes))
    (folder / "other.yaml").write_text(other)
    earlier = {name: attrgetter(name)(quick_config) for name in changes}

    def upgrade():
        (folder / "own.yaml").write_text(other)
        monkeypatch.setitem(migrate._EARLIER, migrate.EDITION, {"own": earlier})

    return upgrade


@pytest.mark.parametrize("through_a_file", [False, True])
def test_a_run_resumes(change, quick_config, quick_run, tmp_path, through_a_file):
    (tmp_path / "mine.yaml").write_text("base: own")
    config, run = tmp_path / "mine.yaml" if through_a_file else "own", tmp_path / "run"
    rct_jax.train(config, out=run, resume=True)
    change()
    assert rct_jax.train(config, out=run, resume=True, settings={"train.epochs": 4}).steps == 36
    assert RunFolder(run).config() == load_config(quick_config, {"train.epochs": 4})
    assert logged(run)[:27] == logged(quick_run)
    with pytest.raises(UserError, match="head_width was 7 and is now 9"):
        rct_jax.train("other", out=run, resume=True)


def test_a_student_resumes(change, quick_run, tmp_path):
    options = {"config": "own", "out": tmp_path / "run", "resume": True}
    rct_jax.distill(quick_run, settings={"train.max_steps": 1}, **options)
    change()
    assert rct_jax.distill(quick_run, settings={"train.max_steps": 2}, **options).steps == 2


@pytest.mark.parametrize("database", [False, True])
def test_a_sweep_goes_on(change, quick_run, tmp_path, database):
    """With a database, the second worker has a folder of its own, as on another machine."""
    space, storage = {"train.seed": [1, 42]}, f"sqlite:///{tmp_path}/study.db" if database else None
    rct_jax.sweep("own", space, trials=1, out=tmp_path / "sweep", storage=storage)
    change()
    out = tmp_path / ("elsewhere/sweep" if database else "sweep")
    rct_jax.sweep("own", space, trials=2, out=out, storage=storage)
    assert_same_course(out / "trials/1", quick_run)
    with pytest.raises(UserError, match="holds another sweep"):
        rct_jax.sweep("other", space, trials=2, out=out, storage=storage)


def test_a_table_keeps_its_runs_and_trains_the_rest_alike(change, quick_run, tmp_path):
    section = {"title": "Own", "rows": [{"name": "Quick", "run": "quick"}]}
    (tmp_path / "table.yaml").write_text(yaml.safe_dump({"base": "own", "sections": [section]}))
    rct_jax.table(tmp_path / "table.yaml", out=tmp_path / "out", seeds=[1])
    change()
    assert rct_jax.table(tmp_path / "table.yaml", out=tmp_path / "out", seeds=[1, 42])["missing"] == []
    assert_same_course(tmp_path / "out/quick/seed-42", quick_run)


def test_the_first_presets_are_those_that_the_stored_run_began_under():
    stored = RunFolder(STORED / "run-format-1")
    flags = tiny.settings("TINY_ENCODER")
    del flags["runtime.dtype"]
    assert load_config("demo", flags, stored.edition()) == stored.config() != load_config("demo", flags)


def test_the_command_that_began_a_sweep_of_the_first_release_goes_on(tiny_encoder, tmp_path):
    out = shutil.copytree(STORED / "sweep-format-1", tmp_path / "sweep")
    for name in ("sweep.json", "journal.log"):
        (out / name).write_text((out / name).read_text().replace("TINY_ENCODER", str(tiny_encoder)))
    stored = json.loads((out / "sweep.json").read_text())["config"]
    preset = load_config("demo", edition=1).model_dump(mode="json")
    flags = {
        f"{section}.{name}": value
        for section in ("model", "train")
        for name, value in stored[section].items()
        if value != preset[section][name]
    }
    rct_jax.sweep(
        "demo", {"train.seed": [1, 2, 3]}, trials=3, out=out, settings=flags | {"tasks": stored["tasks"]}
    )
    assert load_config(out / "trials/2/config.yaml").runtime.dtype == "float32"


@pytest.mark.parametrize("name", ["demo", "fast", "paper"])
def test_the_second_releases_presets_are_known(name):
    """It fails when a preset or a default changes, until migrate.py has the earlier value."""
    copy = json.loads((STORED / "300fdb0/table/presets.json").read_text())[name]
    assert load_config(name, edition=2) == Config.model_validate(migrate.settings(copy))


def test_a_config_without_a_base_gets_the_recipe_and_a_stored_one_keeps_its_own(write):
    new, fast = load_config(write("own.yaml", "train: {epochs: 1}")), load_config("fast")
    old = load_config(STORED / "run-format-1/config.yaml")
    for name, value in migrate.earlier_values(2, None).items():
        assert attrgetter(name)(new) == attrgetter(name)(fast) != value == attrgetter(name)(old)


@pytest.mark.parametrize(
    "path", ["run-format-1/config.yaml", "300fdb0/run/config.yaml", "300fdb0/sweep/best.yaml"]
)
def test_a_stored_config_does_not_send_openais_key_elsewhere(path):
    assert "api_key_env: OPENAI_API_KEY" in (STORED / path).read_text()
    assert load_config(STORED / path).knowledge.api_key_env is None


@pytest.mark.parametrize("name", ["demo", "fast"])
def test_work_of_the_fourth_edition_goes_on_with_all_its_layers(name):
    then, now = load_config(name, edition=4), load_config(name)
    assert (then.train.frozen_layers, then.model.knowledge_layers) == (None, None)
    assert then.train.learning_rate == {"fast": 1e-4, "demo": 2.5e-4}[name]
    assert (now.train.frozen_layers, now.model.knowledge_layers) == ("half", "half")
