"""Actions of several parts, their units, and their masks."""

import subprocess

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv
from user_envs import Gates, Thermostat, Workshop

import rollick
import rollick.deploy
import rollick.gym

BRIEF = {"envs": 2, "horizon": 64, "epochs": 1, "eval_episodes": 2, "threads": 1}


def flags(*numbers):
    return np.array(numbers, np.int8)


@pytest.mark.parametrize(
    ("low", "high", "best"), [(15, 30, 21), (-1e6, 1e6, 4e5), (0, 1e-4, 2e-5), (-500, -400, -480), (10, np.inf, 12)]
)
def test_a_box_is_learnt_in_its_own_range(low, high, best):
    policy = rollick.train("ppo", lambda: Thermostat(low, high, best), 30_000, threads=1, quiet=True)
    assert policy.act(0)[0] == pytest.approx(best, abs=0.05 * min(high - low, 10 if high == np.inf else np.inf))


def test_an_initial_deviation_is_in_the_envs_units():
    rows = []
    rollick.train("ppo", Thermostat, 1, initial_std=3, learning_rate=0, callback=rows.append, **BRIEF)
    assert rows[0]["train/std"] == pytest.approx(3)


def test_mixed_actions_are_learnt_served_exported_and_distilled(command):
    policy = rollick.train("ppo", "user_envs:Workshop", 60_000, out="run", threads=1, quiet=True)
    assert rollick.evaluate(policy, episodes=60).mean_return > 0.85
    runner = rollick.deploy.Runner("run")
    graph = rollick.deploy.OnnxRunner(rollick.deploy.export(policy, "run.onnx").files[0])
    for job in range(3):
        for mask in (np.ones(3, bool), np.arange(3) != job):
            action = policy.act(job, mask)
            assert Workshop.action_space.contains(action)
            assert (action["tool"] == job + 1) == mask[job]
            served = runner.act(job, mask)
            assert (served["tool"], served["force"]) == (action["tool"], pytest.approx(action["force"]))
            assert graph.act([job], mask) == pytest.approx([action["tool"], *action["force"]], rel=1e-4)
    assert rollick.deploy.export(policy, "half.safetensors", precision="fp16").agreement == 1
    command.run("distill run --steps 60k --threads 1 --out student")
    assert rollick.evaluate("student", episodes=60).mean_return > 0.8


def test_nested_parts_arrive_in_their_own_places():
    space = spaces.Tuple(
        (
            spaces.Box(5, 6, (2, 2)),
            spaces.Dict(on=spaces.MultiBinary(2), count=spaces.Box(-9, -3, (), np.int32)),
            spaces.MultiDiscrete([2, 3], start=[10, 20]),
        )
    )
    policy = rollick.train("ppo", lambda: Gates(space, None), 256, **BRIEF)
    assert space.contains(policy.act(0))
    assert space.contains(rollick.deploy.Runner(policy.run).act(0))


PLUGIN = """
#include <math.h>
#include <rollick/plugin.h>
static void reset(void* state, RollickRandom* random) {}
static void observe(const void* state, float* observation) {}
static float step(void* state, const float* action, bool* terminated, RollickRandom* random) {
  *terminated = true;
  return action[0] - fabsf(action[1] - 70) / 50;
}
static void legal_actions(const void* state, bool* legal) { legal[0] = legal[1] = true; }
const RollickEnv* rollick_env(void) {
  static const int counts[] = {3, 0};
  static const float low[] = {0, 0}, high[] = {0, 100};
  static const RollickEnv env = {.version = ROLLICK_PLUGIN_VERSION, .state_size = 4, .observation = {1},
      .actions = {2, counts, low, high}, .reset = reset, .step = step, .observe = observe,
      .legal_actions = legal_actions};
  return &env;
}
"""


def test_a_plugin_may_mix_its_actions(command):
    compile_ = ["cc", "-shared", "-fPIC", "-I", rollick.get_include(), "-xc", "-", "-o", "libmixed.so"]
    subprocess.run(compile_, input=PLUGIN, text=True, check=True)
    assert command.json("check ./libmixed.so")["passed"]
    choices, values = rollick.train("ppo", "./libmixed.so", 30_000, quiet=True).act([0], [1, 1, 0])
    assert (choices.tolist(), values) == ([1], pytest.approx([70], abs=3))
    env = rollick.gym.Env("./libmixed.so")
    env.reset()
    assert env.action_space.contains((choices, values))
    assert env.step(([1], [45]))[1] == 0.5


CARDS = spaces.Dict([("pile", spaces.Discrete(2)), ("card", spaces.Discrete(3))])
MASKS = {
    "dict": (CARDS, {"card": flags(0, 0, 1), "pile": flags(1, 0)}),
    "nested": (spaces.MultiDiscrete([[2, 2], [2, 3]]), ((flags(1, 0), flags(0, 1)), (flags(1, 0), flags(0, 0, 1)))),
    "binary": (spaces.MultiBinary((2, 2)), np.int8([[1, 0], [0, 1]])),
    "deep": (
        spaces.Tuple((spaces.Box(1, 1), CARDS, spaces.MultiBinary(2))),
        (None, {"card": flags(0, 1, 0), "pile": flags(0, 1)}, flags(1, 0)),
    ),
}


def as_lists(mask):
    if isinstance(mask, dict):
        return {key: as_lists(part) for key, part in mask.items()}
    return [as_lists(part) for part in mask] if isinstance(mask, tuple) else getattr(mask, "tolist", lambda: None)()


@pytest.mark.parametrize("form", ["arrays", "lists", "vector"])
@pytest.mark.parametrize("name", MASKS)
def test_a_mask_means_what_it_means_to_gymnasium(name, form, capfd):
    space, mask = MASKS[name]
    only = spaces.flatten(space, space.sample(mask))
    mask = as_lists(mask) if form == "lists" else mask

    def make():
        return Gates(space, mask, only)

    policy = rollick.train("ppo", (lambda: SyncVectorEnv([make] * 2)) if form == "vector" else make, 128, **BRIEF)
    assert "flatten" not in capfd.readouterr().err
    for action in (policy.act(0, mask), rollick.deploy.Runner(policy.run).act(0, mask)):
        np.testing.assert_array_equal(spaces.flatten(space, action), only)
    batch = gymnasium.vector.utils.batch_space(space, 2)
    for action in gymnasium.vector.utils.iterate(batch, policy.act([0, 0], [mask, mask])):
        np.testing.assert_array_equal(spaces.flatten(space, action), only)


def test_none_and_two_allow_every_choice():
    space = spaces.Dict(card=spaces.Discrete(3), on=spaces.MultiBinary(2))
    mask = {"card": None, "on": flags(2, 1)}
    policy = rollick.train("ppo", lambda: Gates(space, mask), 1, **BRIEF)
    actions = [policy.act(0, mask, stochastic=True, seed=seed) for seed in range(100)]
    assert {(action["card"], *action["on"]) for action in actions} == {(c, on, 1) for c in range(3) for on in (0, 1)}


def test_a_flat_mask_follows_the_order_of_flatten_everywhere(capfd):
    wanted = {"pile": 1, "card": 0}
    mask = spaces.flatten(CARDS, wanted)
    policy = rollick.train("ppo", lambda: Gates(CARDS, mask, mask), 128, **BRIEF)
    assert "gymnasium.spaces.flatten, ['pile'], ['card'], which is not the sorted order" in capfd.readouterr().err
    runner = rollick.deploy.Runner(policy.run)
    assert policy.act(0, mask) == runner.act(0, mask) == runner.act(np.float32([0]), mask > 0) == wanted
    graph = rollick.deploy.OnnxRunner(rollick.deploy.export(policy, "run.onnx").files[0])
    assert graph.act([0], mask).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("space", "mask", "message"),
    [
        (CARDS, {"card": flags(1, 1, 1)}, r"with the keys \['card'\], not \['card', 'pile'\]"),
        (
            CARDS,
            {"card": flags(1, 1), "pile": None},
            r"for \['card'\] in the shape \(2,\), not one flag for each of the 3",
        ),
        (spaces.MultiBinary(2), [True, False], "0 for off, 1 for on and 2 for either"),
        (spaces.Discrete(2), "yes", "not flags: 'yes'"),
    ],
)
def test_a_wrong_mask_is_named(space, mask, message):
    with pytest.raises(rollick.Error, match=message):
        rollick.train("ppo", lambda: Gates(space, mask), 1, **BRIEF)
