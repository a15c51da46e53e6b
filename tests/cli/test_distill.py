import shutil
import tomllib

import pytest


@pytest.mark.parametrize("env, random_return", [("acrobot", -500), ("pendulum", -1230), ("cartpole-hidden", 22)])
def test_a_quarter_of_the_size_keeps_the_teachers_gain(rollick, env, random_return):
    rollick.run(f"train ppo {env} --out teacher")
    result = rollick.json("distill teacher --steps 400k run.schedule_steps=400k --out student")
    teacher, student = result["teacher"], result["student"]
    assert 0.15 < student["parameters"] / teacher["parameters"] <= 0.25
    assert student["mean_return"] - random_return > 0.9 * (teacher["mean_return"] - random_return) > 300
    assert rollick.json("eval student --episodes 200")["mean_return"] == student["mean_return"]


def test_a_student_of_alphazero_searches_and_trains_on(rollick):
    rollick.run("train alphazero tic-tac-toe --out teacher")
    text = rollick.run("distill teacher --steps 300k run.schedule_steps=300k --out student").stdout
    assert all(word in text for word in ("teacher", "student", "parameters", "latency", "score"))
    assert rollick.json("match tic-tac-toe student mcts:200 --games 40")["losses"] == 0
    assert rollick.json("match tic-tac-toe student:0 random --games 200")["score"] > 0.85
    losses = [row["train/value_loss"] for row in rollick.metrics("student")]
    assert losses[-1] < losses[0] / 3
    rollick.run("train alphazero tic-tac-toe --init student --steps 1")


def test_resume_is_exact_on_any_threads_and_needs_no_teachers_folder(rollick, repository):
    shutil.copytree(repository / "tests/fixtures/layers-run-v1", rollick.folder / "teacher")
    small = "distill teacher distill.envs=8 distill.horizon=16 distill.minibatch=128 eval.every=128 eval.episodes=2"
    rollick.run(f"{small} --steps 512 --threads 2 --out whole")
    rollick.run(f"{small} --steps 256 --threads 1 --out parts")
    shutil.rmtree(rollick.folder / "teacher")
    rollick.run("resume parts --steps 512")
    assert rollick.outcome("parts") == rollick.outcome("whole")


def test_a_version_1_run_resumes(rollick, repository):
    shutil.copytree(repository / "tests/fixtures/distill-run-v1", rollick.folder / "stored")
    last = rollick.metrics("stored")[-1]
    assert rollick.json(f"resume stored --steps {last['step'] + 1}")["mean_return"] > last["rollout/ep_rew_mean"] > 200


def test_the_users_widths_and_the_teachers_env_are_kept(rollick):
    rollick.run("train ppo cartpole env.max_steps=77 --steps 1 --out teacher")
    rollick.run("distill teacher network.hidden=[5] --steps 1 --out student")
    config = tomllib.loads((rollick.folder / "student/config.toml").read_text())
    assert (config["network"]["hidden"], config["env"]["max_steps"]) == ([5], 77)


def test_bad_requests_are_refused(rollick, repository):
    shutil.copytree(repository / "tests/fixtures", rollick.folder / "stored")
    for words, expected in (
        ("q-run-v1", "ppo or alphazero"),
        ("muzero-run-v1", "ppo or alphazero"),
        ("proof-run-v1", "actions that its env lists"),
        ("run-v1 --out stored/run-v1", "already holds a run"),
        ("run-v1 distill.size=2", "distill.size"),
        ("run-v1 distill.minibatch=1M", "distill.minibatch"),
        ("run-v1 --env pendulum", "observes"),
    ):
        assert expected in rollick.refuses(f"distill stored/{words}")
    assert "needs a teacher" in rollick.refuses("train distill cartpole")
    assert not (rollick.folder / "runs").exists()
