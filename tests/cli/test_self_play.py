"""PPO against a pool of its past policies."""

import shutil

import pytest

POOL = "selfplay.share=0.5 selfplay.pool=3"


def test_the_rating_rises_as_it_beats_its_past_selves(rollick):
    rollick.run(f"train ppo tic-tac-toe {POOL} selfplay.every=100k --steps 400k --out run")
    rows = rollick.metrics("run")
    assert [rows[0]["selfplay/pool"], rows[-1]["selfplay/pool"]] == [1, 3]
    assert abs(rows[0]["selfplay/rating"]) < 50 and rows[-1]["selfplay/rating"] > 200
    assert rollick.json("match tic-tac-toe run random --games 400")["score"] > 0.85
    rollick.run("report run")
    assert "selfplay/rating" in (rollick.folder / "run/report.html").read_text()


def test_a_policy_that_does_not_learn_stays_level_and_its_rivals_steps_do_not_count(rollick):
    task = "train ppo connect-four ppo.learning_rate=0 ppo.envs=64 ppo.horizon=64 ppo.epochs=1 network.hidden=[8]"
    assert rollick.json(f"{task} selfplay.share=1 --steps 1")["steps"] == pytest.approx(64 * 64 / 2, rel=0.05)
    rollick.run(f"{task} selfplay.share=1 --steps 40k --out run")
    assert abs(rollick.metrics("run")[-1]["selfplay/rating"]) < 60


def test_resume_is_exact_on_any_threads(rollick):
    task = (
        f"train ppo azul env.players=3 {POOL} selfplay.every=300 ppo.envs=8 ppo.horizon=32 ppo.minibatch=128 "
        "network.hidden=[16] network.normalize_observations=true eval.every=500 eval.episodes=3 eval.opponents=[random]"
    )
    rollick.run(f"{task} --steps 2400 --threads 2 --out whole")
    rollick.run(f"{task} --steps 1000 --threads 1 --out parts")
    rollick.run("resume parts --steps 2400 --threads 3")
    assert rollick.outcome("parts") == rollick.outcome("whole")
    assert any("selfplay/score" in row for row in rollick.metrics("whole"))


def test_a_version_1_pool_resumes(rollick, repository):
    shutil.copytree(repository / "tests/fixtures/pool-run-v1", rollick.folder / "stored")
    last = rollick.metrics("stored")[-1]
    rollick.run(f"resume stored --steps {last['step'] + 1}")
    assert rollick.metrics("stored")[-1]["selfplay/rating"] == pytest.approx(last["selfplay/rating"], abs=50)
    assert last["selfplay/rating"] > 100


def test_an_env_needs_teams(rollick):
    assert "needs opposing teams" in rollick.refuses(f"train ppo cartpole {POOL}")
    assert "has 2" in rollick.refuses(f"train ppo tic-tac-toe {POOL} selfplay.teams=3")
    assert "less than one" in rollick.refuses("train ppo tic-tac-toe selfplay.share=0.0001")


def test_a_python_envs_agents_form_teams(command):
    (command.folder / "duel.py").write_text("""
from gymnasium import spaces
from pettingzoo import ParallelEnv

class Duel(ParallelEnv):
    # The team with the larger sum wins.
    metadata, possible_agents = {}, ["a1", "a2", "b1", "b2"]
    def observation_space(self, agent): return spaces.Discrete(2)
    def action_space(self, agent): return spaces.Discrete(5)
    def reset(self, seed=None, options=None):
        self.agents = self.possible_agents[:]
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}
    def step(self, actions):
        agents, self.agents = self.agents, []
        lead = float(actions["a1"] + actions["a2"] - actions["b1"] - actions["b2"])
        rewards = {agent: lead if agent[0] == "a" else -lead for agent in agents}
        seen, ended, cut, infos = (dict.fromkeys(agents, value) for value in (1, True, False, {}))
        return seen, rewards, ended, cut, infos
""")
    task = f"train ppo gym:duel:Duel {POOL} ppo.envs=4 ppo.horizon=32 network.layers=[gru(8)] ppo.learning_rate=3e-3"
    assert "set selfplay.teams" in command.refuses(task)
    command.run(f"{task} selfplay.teams=2 --steps 6000 --out run")
    assert command.metrics("run")[-1]["selfplay/score"] > 0.85
