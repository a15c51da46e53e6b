"""A run goes on wherever it and its files have moved."""

import shutil

import pytest

GRID = "train q-learning grid env.map=a/m.txt --steps 1k"


@pytest.fixture
def project(rollick):
    (rollick.folder / "a").mkdir()
    (rollick.folder / "a/m.txt").write_text("S..G")
    return rollick.folder / "a"


def test_a_run_resumes_exactly_after_its_project_has_moved(rollick, project):
    rollick.run(f"{GRID} --out a/runs/r")
    rollick.run(f"{GRID} --steps 3k --out whole")
    assert 'map = "../../m.txt"' in (project / "runs/r/config.toml").read_text()
    project.rename(rollick.folder / "b")
    rollick.run("resume b/runs/r --steps 3k")
    assert rollick.outcome_rows("b/runs/r") == rollick.outcome_rows("whole")


def test_a_run_or_its_config_that_moves_alone_still_finds_its_files(rollick, project):
    rollick.run(f"{GRID} --out a/runs/r")
    shutil.copy(project / "runs/r/config.toml", rollick.folder / "mine.toml")
    (project / "runs/r").rename(rollick.folder / "r")
    assert rollick.json("resume r --steps 2k")["steps"] >= 2000
    assert rollick.json("train q-learning grid --config mine.toml --out again")["steps"] >= 1000


def test_a_copy_of_a_project_uses_its_own_files(rollick, project):
    rollick.run(f"{GRID} --out a/r")
    shutil.copytree(project, rollick.folder / "b")
    (project / "m.txt").write_text("S.G")
    assert rollick.json("resume b/r --steps 2k")["steps"] >= 2000


def test_a_file_at_a_new_path_is_taken_only_with_the_same_contents(rollick, project):
    rollick.run(f"{GRID} --out r")
    (project / "m.txt").rename(rollick.folder / "same")
    (rollick.folder / "other").write_text("SG.H")
    assert "rollick resume r env.map=PATH" in rollick.refuses("resume r --steps 2k")
    assert "has changed since the run was trained" in rollick.refuses("resume r --steps 2k env.map=other")
    rollick.run("resume r --steps 2k env.map=same")
    assert rollick.json("resume r --steps 3k")["steps"] >= 3000


def test_the_maps_of_a_curriculum_move_too(rollick, project):
    (project / "c.toml").write_text('[curriculum]\nstages = [{env.map = "m.txt"}, {env.map = "m.txt", env.slip = 0.1}]')
    rollick.run("train ppo grid env.map=a/m.txt --config a/c.toml --steps 2k --out a/r")
    project.rename(rollick.folder / "b")
    assert rollick.json("resume b/r --steps 4k")["steps"] >= 4000


def test_a_graph_moves_with_the_run_that_is_evaluated_on_it(rollick, project, repository):
    shutil.copytree(repository / "examples/family", project / "family")
    rollick.run("train ppo proof env.graph=a/family --steps 1k --out a/r")
    before = rollick.json("eval a/r")
    project.rename(rollick.folder / "b")
    assert rollick.json("eval b/r") == rollick.json("eval b/r/policy.safetensors") == before


def test_a_sweep_goes_on_after_a_move(rollick, project):
    ranking = rollick.json("sweep q-learning grid env.map=a/m.txt q.epsilon=0.1,0.2 --steps 1k --out a/s")["ranking"]
    shutil.rmtree(project / "s/trials/002-seed1")
    project.rename(rollick.folder / "b")
    assert rollick.json("resume b/s")["ranking"] == ranking
    assert rollick.json("train q-learning grid --config b/s/best.toml --out again")["steps"] >= 1000
