"""PettingZoo envs: turns, roles, and agents that come and go."""

import pytest
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.classic import tictactoe_v3
from pettingzoo.utils import parallel_to_aec
from safetensors.numpy import load_file
from user_envs import Guides, Relay

import rollick
import rollick.deploy

BRIEF = {"envs": 2, "horizon": 64, "threads": 1}


def test_turn_based_tic_tac_toe_learns_to_beat_a_random_player():
    policy = rollick.train("ppo", tictactoe_v3.env, 60_000, threads=1, quiet=True)
    env, score = tictactoe_v3.env(), 0
    env.action_space("player_2").seed(0)
    for game in range(100):
        env.reset(seed=game)
        for agent in env.agent_iter():
            observation, reward, done, _, _ = env.last()
            score += reward * (agent == "player_1")
            random_move = env.action_space(agent).sample(observation["action_mask"])
            env.step(None if done else policy.act(observation) if agent == "player_1" else random_move)
    assert score > 70  # Random play scores 30.


class Rounds(AECEnv):
    """Whoever moves, "a" earns 1 and "b" earns 10. "b" leaves after four moves in all, and "a" after seven."""

    metadata = {}  # noqa: RUF012
    possible_agents = ("a", "b")

    def observation_space(self, agent):
        return spaces.Discrete(1)

    action_space = observation_space

    def observe(self, agent):
        return 0

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.moves = ["a", "b"], "a", 0
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
            dict.fromkeys(self.agents, 0) for _ in range(4)
        )
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent]:
            return self._was_dead_step(action)
        self.moves += 1
        self._cumulative_rewards[agent] = 0
        self.rewards = {each: 1 if each == "a" else 10 for each in self.agents}
        self._accumulate_rewards()
        self.terminations = {each: self.moves == (7 if each == "a" else 4) for each in self.agents}
        self.agent_selection = "b" if agent == "a" and "b" in self.agents else "a"
        self._deads_step_first()


@pytest.mark.parametrize(("limit", "returns"), [(None, {"a": 7, "b": 40}), (3, {"a": 3, "b": 30})])
def test_a_turn_based_agent_gets_the_rewards_of_others_turns(limit, returns):
    rows = []
    options = {"env.policy_per": "agent", "env.max_steps": limit}
    policy = rollick.train("ppo", Rounds, 500, callback=rows.append, options=options, **BRIEF)
    assert {agent: rows[-1][f"{agent}/rollout/ep_rew_mean"] for agent in "ab"} == returns
    assert rollick.evaluate(policy, episodes=2).role_returns == returns


@pytest.mark.parametrize("make", [Guides, lambda: parallel_to_aec(Guides())], ids=["parallel", "turns"])
def test_roles_with_different_spaces_each_learn_a_policy(make, capfd):
    options = {"learning_rate": 3e-3, "entropy_bonus": 0.1, "horizon": 32, "eval_episodes": 0}
    options["precision"] = "fp32"  # Now and then two doors share a word for good, so the run is kept alike on each CPU.
    policy = rollick.train("ppo", make, 60_000, out="run", threads=1, **options)
    assert "walker (2 agents), guide (1 agent)" in capfd.readouterr().err
    assert rollick.evaluate("run", make, episodes=30).role_returns == {"walker": 1, "guide": 1}
    with pytest.raises(rollick.InputError, match="for_agent"):
        policy.act(0)
    walker = rollick.deploy.Runner("run/roles/walker.safetensors")
    for door, seen in enumerate([[1, 0, 0], [0, 1, 0], [0, 0, 1]]):
        word = policy.for_agent("guide").act(seen)
        assert policy.for_agent("walker_1").act(word) == walker.act(word) == door


def test_a_run_with_roles_resumes_and_starts_another_and_workers_change_nothing(command):
    train = "train ppo gym:user_envs:Guides ppo.envs=4 ppo.horizon=32 --steps 1000 --out"
    command.run(train, "run")
    command.run(train, "shared", "env.workers=2")
    assert command.outcome("run") == command.outcome("shared")
    assert command.json("resume run --steps 2000")["steps"] == 2304
    command.run(train, "next", "--init", "run", "ppo.learning_rate=0")
    guides = [load_file(f"{run}/roles/guide.safetensors") for run in ("run", "next")]
    assert (guides[0]["policy.weight"] == guides[1]["policy.weight"]).all()
    assert set(command.json("eval run")["role_returns"]) == {"walker", "guide"}
    assert command.json("check gym:user_envs:Guides")["passed"]
    command.run("export run/roles/guide.safetensors --out guide.onnx")
    assert "roles/" in command.refuses("export run --out all.onnx")
    assert "only ppo" in command.refuses("train q-learning gym:user_envs:Guides")
    assert "has the roles walker, guide" in command.refuses(
        "eval run/roles/guide.safetensors --env gym:user_envs:Guides"
    )


def test_agents_with_the_same_spaces_share_a_policy_unless_told_not_to(capfd):
    policy = rollick.train("ppo", Relay, 1, **BRIEF)
    assert "env.policy_per=role" in capfd.readouterr().err
    assert policy.for_agent("second") is policy
    policy = rollick.train("ppo", Relay, 1, options={"env.policy_per": "role"}, **BRIEF)
    assert set(rollick.evaluate(policy, episodes=1).role_returns) == {"first", "second", "third"}


class Arena(ParallelEnv):
    """Each of six steps pays 1 to whoever acted. The guest is done after step 2, and is back `away` steps later."""

    metadata = {}  # noqa: RUF012
    possible_agents = ("host", "guest")

    def __init__(self, away):
        self.away = away

    def observation_space(self, agent):
        return spaces.Discrete(2)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.time, self.agents = 0, ["host", "guest"]
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert set(actions) == set(self.agents)
        self.time += 1
        self.agents = [] if self.time == 6 else ["host"] if 2 <= self.time < 2 + self.away else ["host", "guest"]
        done = {agent: self.time == 6 or (agent, self.time) == ("guest", 2) for agent in actions}
        return dict.fromkeys(self.possible_agents, 0), dict.fromkeys(actions, 1), done, {}, {}


@pytest.mark.parametrize("away", [0, 2])
def test_an_agent_that_rejoins_or_respawns_counts_with_all_its_stays(away):
    rows = []
    policy = rollick.train("ppo", lambda: Arena(away), 1, callback=rows.append, **BRIEF | {"horizon": 66})
    assert rows[0]["step"] == 22 * (12 - away)
    assert rows[0]["rollout/ep_rew_mean"] == pytest.approx((12 - away) / 3)
    assert rollick.evaluate(policy, episodes=2).mean_return == (12 - away) / 2
