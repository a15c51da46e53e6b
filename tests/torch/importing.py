"""Modules of torch and models of Stable-Baselines3, in and out. `scripts/test --optional` runs it."""

import copy
import inspect
import re
import sys
import tomllib
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import rollick
from rollick.deploy import OnnxRunner, Runner, export

ROOT = Path(__file__).parents[2]
sys.path += map(str, [*ROOT.glob("build/libtorch/lib/*/site-packages"), ROOT / "build/sb3", ROOT / "tests/python"])
torch = __import__("torch")
sb3 = __import__("stable_baselines3")
envs = __import__("user_envs")
nn, functional, vec_env = torch.nn, torch.nn.functional, sb3.common.vec_env

BRIEF = {"quiet": True, "threads": 1, "eval_episodes": 0}
VECTOR, IMAGE = spaces.Box(-3, 3, (6,)), spaces.Box(0, 255, (3, 16, 16), np.uint8)
MIXED = spaces.Dict(camera=spaces.Box(0, 255, (12, 12, 3), np.uint8), job=spaces.Discrete(4), state=VECTOR)
THREE = spaces.Discrete(3)


@pytest.fixture(autouse=True)
def in_a_folder_and_seeded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    torch.set_num_threads(1)


class Net(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, observation):
        return self.function(observation, *self.parts)


def batch_of(space, rows=32):
    space.seed(1)
    samples = [space.sample() for _ in range(rows)]
    if isinstance(space, spaces.Dict):
        return samples, {key: np.array([each[key] for each in samples]) for key in space}
    return samples, np.array(samples)


def tensors_of(batch):
    if isinstance(batch, dict):
        return {key: tensors_of(part) for key, part in batch.items()}
    return torch.as_tensor(batch, dtype=torch.int64 if batch.dtype == np.int64 else torch.float32)


def with_statistics(norm):
    for tensor in norm.weight.data, norm.bias.data, norm.running_mean, norm.running_var:
        tensor.uniform_(0.5, 1.5)
    return norm


def mlp(*middle):
    return lambda: nn.Sequential(nn.Linear(6, 20), *middle, nn.Linear(20, 3))


def cnn(width, *layers):
    return lambda: Net(lambda x, rest: rest(x / 255 - 0.5), nn.Sequential(*layers, nn.Flatten(), nn.Linear(width, 3)))


def duelling(x, body, value, advantage):
    hidden = body(x).relu()
    return value(hidden) + advantage(hidden) - advantage(hidden).mean(1, keepdim=True)


def gated(x, first, second, last):
    a, b = first(x[:, :4]).chunk(2, 1)
    return last(torch.cat([a * b.sigmoid() + second(x[:, 4:]), x], 1))


def residual(x, first, block, last):
    x = first(x / 255)
    return last((x + block(x)).relu().mean((2, 3)))


def of_mixed(x, convolution, embedding, last):
    seen = convolution(x["camera"].permute(0, 3, 1, 2) / 255).relu().flatten(1)
    return last(torch.cat([x["state"], seen, embedding(x["job"]), functional.one_hot(x["job"], 4).float()], 1))


def over_entities(x, each, last):
    return last(each(x.reshape(-1, 3, 2)).tanh().max(1).values)


ACTIVATIONS = [nn.ReLU(True), nn.Tanh(), nn.LeakyReLU(0.2), nn.ELU(0.5), nn.SELU(), nn.CELU(2), nn.GELU()]
ACTIVATIONS += [nn.GELU("tanh"), nn.SiLU(), nn.Mish(), nn.Sigmoid(), nn.Softplus(2), nn.ReLU6(), nn.Hardtanh()]
MODULES = {repr(each): (VECTOR, mlp(each)) for each in ACTIVATIONS} | {
    "norms": (VECTOR, mlp(nn.LayerNorm(20, 1e-3), nn.Dropout(), nn.ReLU(), with_statistics(nn.BatchNorm1d(20)))),
    "duelling": (VECTOR, lambda: Net(duelling, nn.Linear(6, 9), nn.Linear(9, 1), nn.Linear(9, 3))),
    "gated": (VECTOR, lambda: Net(gated, nn.Linear(4, 10), nn.Linear(2, 5, bias=False), nn.Linear(11, 3))),
    "entities": (VECTOR, lambda: Net(over_entities, nn.Linear(2, 8), nn.Linear(8, 3))),
    "convolutions": (IMAGE, cnn(5 * 5 * 5, nn.Conv2d(3, 8, 4, 2), nn.ReLU(), nn.Conv2d(8, 5, 3), nn.ELU())),
    "pools": (
        IMAGE,
        cnn(
            16,
            nn.Conv2d(3, 4, 3, padding="same"),
            with_statistics(nn.BatchNorm2d(4)),
            nn.MaxPool2d(3, 2, 1),
            nn.AvgPool2d(2),
            nn.AdaptiveMaxPool2d(2),
        ),
    ),
    "residual": (IMAGE, lambda: Net(residual, nn.Conv2d(3, 6, 3), nn.Conv2d(6, 6, 3, 1, 2, 2), nn.Linear(6, 3))),
    "dict": (MIXED, lambda: Net(of_mixed, nn.Conv2d(3, 2, 3, 3), nn.Embedding(4, 5), nn.Linear(47, 3))),
}


class Sampled(gymnasium.Env):
    def __init__(self, observation_space, action_space=THREE):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(np.sum(action)), self.np_random.random() < 0.2, False, {}


@pytest.mark.parametrize("name", MODULES)
def test_a_module_agrees_when_it_is_served_exported_and_given_back_and_it_trains(name):
    space, make = MODULES[name]
    module, (samples, batch) = make().eval(), batch_of(space)
    policy = rollick.from_torch(module, (space, THREE))
    logits = module(tensors_of(batch)).detach()
    np.testing.assert_allclose(policy.probabilities(batch), logits.softmax(1), atol=1e-5)
    np.testing.assert_allclose(policy.to_torch()(tensors_of(batch)).detach(), logits, atol=1e-5)
    policy.save("policy.safetensors")
    export(policy, "policy.onnx")
    for runner in Runner("policy.safetensors"), OnnxRunner("policy.onnx"):
        assert [runner.act(each) for each in samples] == logits.argmax(1).tolist()
    learning = {"envs": 4, "horizon": 64, "critic_warmup": 0, "learning_rate": 3e-3, "target_kl": 0, "gamma": 0.1}
    trained = rollick.train("ppo", lambda: Sampled(space), 1500, init=policy, **learning, **BRIEF)
    assert trained.probabilities(batch)[:, 2].mean() > policy.probabilities(batch)[:, 2].mean() + 0.05
    before, after = policy.get_weights(), trained.get_weights()
    learnt = [key for key in before if ".graph." in key and key.endswith("weight") and "parts" in key]
    assert not [key for key in learnt if np.array_equal(before[key], after[key])]


def test_an_extractor_learns_under_fresh_layers_and_a_frozen_layer_stays():
    extractor = nn.Sequential(nn.Linear(4, 32).requires_grad_(False), nn.GELU(), nn.Linear(32, 32), nn.Tanh())
    policy = rollick.from_torch(extractor, "cartpole", outputs="features", hidden=[32])
    trained = rollick.train("ppo", "cartpole", 60_000, init=policy, **BRIEF)
    assert rollick.evaluate(trained, episodes=10).mean_return > 150
    weights = trained.get_weights()
    for index, stays in (0, True), (2, False):
        own = [array for name, array in weights.items() if name.endswith(f".graph.{index}.weight")]
        assert {np.array_equal(array, extractor[index].weight.detach().T) for array in own} == {stays}


@pytest.mark.parametrize("algorithm", ["ppo", "sac", "td3"])
def test_a_continuous_actor_acts_in_the_envs_units_and_trains(algorithm):
    module = Net(lambda x, body: 2 * body(x).tanh(), nn.Sequential(nn.Linear(3, 8), nn.SiLU(), nn.Linear(8, 1)))
    policy, batch = rollick.from_torch(module, "pendulum", algorithm=algorithm), batch_of(spaces.Box(-1, 1, (3,)))[1]
    np.testing.assert_allclose(policy.act(batch), module(tensors_of(batch)).detach(), atol=1e-5)
    assert rollick.train(algorithm, "pendulum", 1500, init=policy, **BRIEF).steps >= 1500


def test_an_actor_critic_keeps_its_value():
    module = Net(lambda x, a, b, c: (b(a(x).tanh()).softmax(1), c(a(x).tanh())), *map(nn.Linear, (6, 8, 8), (8, 3, 1)))
    policy, batch = rollick.from_torch(module, (VECTOR, THREE)), batch_of(VECTOR)[1]
    chances, values = (each.detach() for each in module(tensors_of(batch)))
    np.testing.assert_allclose(policy.probabilities(batch), chances, atol=1e-5)
    np.testing.assert_allclose(policy.value(batch), values[:, 0], atol=1e-5)


class Odd(nn.Module):
    def forward(self, x):
        return torch.cumsum(x, 1)[:, :3]


def overwrite(x, layer):
    hidden = layer(x)
    hidden[:, 0] = 5
    return hidden


@pytest.mark.parametrize(
    "module, problem",
    [
        (Odd(), f"cumsum at .*importing.py:{inspect.getsourcelines(Odd.forward)[1] + 1}"),
        (mlp(nn.Hardswish())(), r"hardswish.*'1' \(Hardswish\)"),
        (Net(lambda x, a: a(x) if x.sum() > 0 else -a(x), nn.Linear(6, 3)), "cannot be traced"),
        (Net(lambda x, a: a(x) + torch.randn(3), nn.Linear(6, 3)), "random"),
        (Net(lambda x, a: a(x - x.mean(0)), nn.Linear(6, 3)), "mean"),
        (Net(lambda x, a: a(x[:, None])[0][:, 0], nn.LSTM(6, 3, batch_first=True)), "lstm"),
        (Net(overwrite, nn.Linear(6, 3)), "write into|cannot import"),
        (Net(lambda x, a: torch.distributions.Categorical(logits=a(x)), nn.Linear(6, 3)), "returns a Categorical"),
        (nn.Linear(5, 3), "does not take a batch"),
        (nn.Linear(6, 4), "3 are needed"),
    ],
)
def test_anything_else_is_refused_by_name_and_line(module, problem):
    with pytest.raises(rollick.InputError, match=problem):
        rollick.from_torch(module, (VECTOR, THREE))


@pytest.mark.parametrize(
    "algorithm, space, actions, keywords",
    [
        ("ppo", VECTOR, THREE, {"layer_norm": True, "residual_blocks": 1, "activation": "mish"}),
        ("ppo", VECTOR, spaces.Box(10, 30, (2,)), {}),
        ("ppo", MIXED, THREE, {}),
        ("ppo", IMAGE, THREE, {"architecture": "impala"}),
        ("ppo", spaces.Box(0, 1, (2, 5, 5)), THREE, {"architecture": "resnet"}),
        ("ppo", spaces.Box(0, 1, (4, 3)), THREE, {"architecture": "attention"}),
        ("sac", VECTOR, spaces.Box(10, 30, (2,)), {"hidden": [16]}),
        ("dqn", spaces.Discrete(5), THREE, {"hidden": [16]}),
    ],
)
def test_a_native_policy_becomes_a_module(algorithm, space, actions, keywords):
    policy = rollick.train(algorithm, lambda: Sampled(space, actions), 256, envs=2, **keywords, **BRIEF)
    batch, module = batch_of(space)[1], policy.to_torch()
    outputs = module(tensors_of(batch))
    if algorithm == "dqn":
        assert outputs.argmax(1).tolist() == policy.act(batch).tolist()
    elif actions is THREE:
        np.testing.assert_allclose(outputs.softmax(1).detach(), policy.probabilities(batch), atol=1e-5)
    else:
        np.testing.assert_allclose(outputs.detach(), policy.act(batch), rtol=1e-5)
    outputs.square().sum().backward()
    assert any(each.grad is not None and each.grad.any() for each in module.parameters())


def test_a_recurrent_policy_becomes_a_module_with_a_state():
    policy = rollick.train("ppo", "pendulum", 1, architecture="gru", **BRIEF)
    module, ours, theirs = policy.to_torch(), None, None
    for observation in batch_of(spaces.Box(-1, 1, (2, 3)), 4)[0]:
        wanted, ours = policy.predict(observation, ours, deterministic=True)
        action, theirs = module(tensors_of(observation), theirs)
        np.testing.assert_allclose(action.detach(), wanted, atol=1e-5)


ON_POLICY, OFF_POLICY = {"n_steps": 64}, {"buffer_size": 500, "learning_starts": 32, "batch_size": 16}
SMALL = OFF_POLICY | {"policy_kwargs": {"net_arch": [24, 16]}}
CAMERA = spaces.Box(0, 255, (40, 44, 3), np.uint8)
FORCES = spaces.Box(np.float32([-1, 10]), np.float32([3, 20]))
MODELS = [
    ("PPO", "Mlp", VECTOR, THREE, ON_POLICY),
    (
        "PPO",
        "Mlp",
        VECTOR,
        FORCES,
        ON_POLICY | {"policy_kwargs": {"net_arch": {"pi": [8], "vf": [9, 7]}, "activation_fn": nn.ELU}},
    ),
    ("PPO", "Mlp", VECTOR, spaces.Box(-1, 1, (2,)), ON_POLICY | {"use_sde": True}),
    ("PPO", "Mlp", spaces.Discrete(5), spaces.MultiBinary(3), ON_POLICY),
    ("PPO", "Cnn", CAMERA, THREE, ON_POLICY),
    ("PPO", "MultiInput", spaces.Dict(camera=CAMERA, job=spaces.Discrete(4), state=VECTOR), THREE, ON_POLICY),
    ("A2C", "Mlp", spaces.MultiDiscrete([3, 4]), spaces.MultiDiscrete([2, 3]), {}),
    ("SAC", "Mlp", VECTOR, FORCES, SMALL),
    ("SAC", "MultiInput", spaces.Dict(b=VECTOR, a=spaces.Box(-1, 1, (2, 2))), FORCES, SMALL),
    ("TD3", "Mlp", VECTOR, FORCES, SMALL),
    ("DQN", "Mlp", VECTOR, THREE, SMALL),
    ("DQN", "Cnn", CAMERA, THREE, SMALL),
]


@pytest.mark.parametrize("kind, network, space, actions, keywords", MODELS)
def test_a_model_of_sb3_acts_the_same_and_trains_on(kind, network, space, actions, keywords):
    keywords = copy.deepcopy(keywords)  # Stable-Baselines3 changes them.
    model = getattr(sb3, kind)(f"{network}Policy", Sampled(space, actions), seed=0, gamma=0.9, **keywords).learn(64)
    policy, (samples, batch) = rollick.from_sb3(model), batch_of(space)
    wanted, runner = model.predict(batch, deterministic=True)[0], Runner(policy)
    np.testing.assert_allclose(policy.act(batch), wanted, atol=1e-5)
    np.testing.assert_allclose([runner.act(each) for each in samples], wanted, atol=1e-5)
    observed = model.policy.obs_to_tensor(batch)[0]
    if kind in ("PPO", "A2C"):
        values = model.policy.predict_values(observed)[:, 0]
    elif kind == "DQN":
        values = model.q_net(observed).amax(1)
    else:
        values = torch.minimum(*model.critic(observed, model.policy._predict(observed, deterministic=True)))[:, 0]
    np.testing.assert_allclose(policy.value(batch), values.detach(), atol=1e-5)
    algorithm = {"A2C": "ppo"}.get(kind, kind.lower())
    briefly = {} if algorithm == "ppo" else {"warmup": 32}
    trained = rollick.train(algorithm, lambda: Sampled(space, actions), 128, init=policy, **briefly, **BRIEF)
    assert not np.array_equal(trained.get_weights()["policy.weight"], policy.get_weights()["policy.weight"])
    assert tomllib.loads((trained.run / "config.toml").read_text())[algorithm]["gamma"] == 0.9


def test_a_saved_model_and_its_vec_normalize_take_raw_observations():
    normalized = vec_env.VecNormalize(vec_env.DummyVecEnv([lambda: gymnasium.make("CartPole-v1")]), clip_obs=2)
    sb3.PPO("MlpPolicy", normalized, n_steps=512, seed=0).learn(2048).save("model.zip")
    model = sb3.PPO.load("model.zip")
    policy, batch = rollick.from_sb3(model, normalized, env="CartPole-v1"), batch_of(spaces.Box(-1, 1, (4,)))[1]
    observed = torch.as_tensor(normalized.normalize_obs(batch))
    chances = model.policy.get_distribution(observed).distribution.probs.detach()
    np.testing.assert_allclose(policy.probabilities(batch), chances, atol=1e-5)
    values = normalized.unnormalize_reward(model.policy.predict_values(observed).detach().numpy()[:, 0])
    np.testing.assert_allclose(policy.value(batch), values, rtol=1e-4, atol=1e-4)
    trained = rollick.train("ppo", "CartPole-v1", 20_000, init=policy, **BRIEF)
    assert rollick.compare(trained, policy, episodes=20).interval[0] > 0


def test_the_examples_of_the_docs_run():
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/importing.md").read_text(), re.S)), names)
    assert names["logits"].shape == (8, 2)
    assert rollick.evaluate(names["policy"], episodes=10).mean_return > 100
