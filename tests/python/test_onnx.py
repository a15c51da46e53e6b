"""Exported graphs pass ONNX's checker, and act under ONNX Runtime as the native runner does."""

import json
import sys
import types
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pytest
from gymnasium import spaces
from safetensors import safe_open
from safetensors.numpy import load_file

import rollick
from rollick import deploy

FIXTURES = Path(__file__).parents[1] / "fixtures"
GRID, ENTITIES, VECTOR = (spaces.Box(-1, 1, shape) for shape in ((3, 7, 6), (5, 4), (20,)))
BOX = spaces.Box(np.float32([-0.05, -1, -np.inf]), np.float32([0.05, 1, np.inf]))
MIXED = spaces.Dict(a=spaces.MultiDiscrete([3, 4], start=[-1, 2]), b=ENTITIES, c=spaces.Discrete(30))
CASES = {
    "dense": (VECTOR, BOX, {"layer_norm": True, "residual_blocks": 1}),
    "starts": (MIXED, spaces.MultiDiscrete([3, 5], start=[-1, 4]), {}),
    "whole": (VECTOR, spaces.Box(-3, 3, (2,), np.int32), {}),
    "masked": (VECTOR, spaces.Discrete(9, start=2), {}),
    **{name: (GRID, BOX, {"architecture": name, "width": 16}) for name in ("conv", "resnet", "multiscale")},
    "image": (
        spaces.Box(0, 1, (9, 8, 2)),
        BOX,
        {"layers": ["conv(8, 3, 1, 2)", "max_pool(2)", "transformer(2)", "max"]},
    ),
    "grid_mean": (GRID, BOX, {"layers": ["conv(8)", "mean", "gru(20)"]}),
    "attention": (MIXED, BOX, {"architecture": "attention", "width": 32}),
    **{name: (ENTITIES, BOX, {"layers": ["dense(16)", name]}) for name in ("max", "mean", "attention_pool")},
    "gru": (VECTOR, BOX, {"architecture": "gru", "width": 24, "shared": False}),
}


class Noise(gymnasium.Env):
    """Random observations, some of whose entities are padding, and random rewards."""

    def __init__(self, name):
        self.observation_space, self.action_space, _ = CASES[name]
        self.observation_space.seed(1)
        self.name = name

    def draw(self):
        observation = self.observation_space.sample()
        entities = observation["b"] if isinstance(observation, dict) else observation
        if entities.shape == ENTITIES.shape:
            entities[self.np_random.random(5) < self.np_random.random()] = 0
        mask = self.np_random.random(9) < 0.5
        mask[self.np_random.integers(9)] = True
        return observation, {"action_mask": mask} if self.name == "masked" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.draw()

    def step(self, action):
        observation, info = self.draw()
        return observation, self.np_random.normal(), self.np_random.random() < 0.1, False, info


def flat(observation):
    parts = observation.values() if isinstance(observation, dict) else [observation]
    return np.concatenate([np.ravel(part) for part in parts]).astype(np.float32)


def checked(path):
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    return model


@pytest.mark.parametrize("name", CASES)
def test_each_architecture_matches_the_native_runner_in_each_precision(name):
    env = Noise(name)
    options = {"envs": 4, "horizon": 32, "minibatch": 32, "epochs": 2, "learning_rate": 3e-3, "hidden": [32, 32]}
    policy = rollick.train(
        "ppo", lambda: Noise(name), steps=256, eval_episodes=0, quiet=True, **options | CASES[name][2]
    )
    resets = [env.reset(seed=seed) for seed in range(100)]
    observations = np.stack([flat(observation) for observation, _ in resets])
    masks = np.stack([info["action_mask"] for _, info in resets]) if name == "masked" else None
    for precision, tolerance in (("fp32", 1e-4), ("fp16", 5e-3), ("int8", 0.08)):
        deploy.export(policy.run, "native", precision=precision)
        deploy.export(policy, "graph.onnx", precision=precision)
        model = checked("graph.onnx")
        assert model.graph.output[0].name == "action"
        operators = {node.op_type for node in model.graph.node}
        assert ({"QuantizeLinear", "DequantizeLinear"} <= operators) == (precision == "int8")
        assert any(each.data_type == onnx.TensorProto.FLOAT16 for each in model.graph.initializer) == (
            precision == "fp16"
        )

        native, graph = deploy.Runner("native"), deploy.OnnxRunner("graph.onnx")
        recurrent = native.initial_state() is not None
        native_states, onnx_states = (np.stack([native.initial_state()] * 100) if recurrent else None for _ in range(2))
        for _ in range(3 if recurrent else 1):
            expected = np.array(
                [
                    native.act(observation, info.get("action_mask"), native_states[row] if recurrent else None)
                    for row, (observation, info) in enumerate(resets)
                ]
            )
            actions = graph.act(observations, masks, onnx_states)
            assert actions.shape == expected.shape
            if env.action_space is BOX:
                np.testing.assert_allclose(actions, expected, atol=tolerance * np.abs(expected).max())
            else:
                assert np.mean(actions == expected) >= 1 - tolerance - 0.01 * (precision == "fp16")
        assert all(env.action_space.contains(action.astype(env.action_space.dtype)) for action in actions)
        if recurrent:
            np.testing.assert_allclose(onnx_states, native_states, atol=tolerance)
        elif precision == "fp32":
            np.testing.assert_allclose(
                expected[0], policy.act(resets[0][0], resets[0][1].get("action_mask")), atol=1e-5
            )


def test_the_normaliser_clips_and_so_does_the_action():
    policy = rollick.train("ppo", "pendulum", steps=30_000, normalize_observations=True, quiet=True)
    deploy.export(policy, "graph.onnx")
    observations = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32) * np.float32([1, 30, 300])
    session = onnxruntime.InferenceSession("graph.onnx")
    actions, means = session.run(None, {"observation": observations})
    np.testing.assert_allclose(actions, policy.act(observations), atol=1e-4)
    assert np.abs(means).max() > 2 == np.abs(actions).max()


def test_a_table_is_a_graph_too():
    policy = rollick.train("q-learning", "lake", quiet=True)
    deploy.export(policy, "table.onnx")
    checked("table.onnx")
    runner, graph = deploy.Runner(policy.run), deploy.OnnxRunner("table.onnx")
    actions = [policy.act(state) for state in range(25)]
    assert [graph.act(state) for state in range(25)] == [runner.act(state) for state in range(25)] == actions


def forward(network, arrays, inputs):
    """The outputs by docs/files.md, for the layers that AlphaZero's and MuZero's dense networks have."""
    values = [inputs]
    for layer in network["layers"][1:]:
        read = [values[index] for index in layer["inputs"]]
        own = {key: arrays.get(f"{layer['name']}.{key}") for key in ("weight", "bias", "mean", "variance")}
        match layer["kind"]:
            case "dense":
                value = read[0] @ own["weight"] + own["bias"]
            case "add":
                value = read[0] + read[1]
            case "slice":
                value = inputs[:, layer["first"] : layer["first"] + layer["width"]]
            case "one_hot":
                value = np.eye(layer["width"])[read[0][:, 0].astype(int)]
            case "embedding":
                value = own["weight"][read[0][:, 0].astype(int)]
            case "batch_norm":
                value = (read[0] - own["mean"]) / np.sqrt(own["variance"] + 1e-5) * own["weight"] + own["bias"]
            case kind:
                assert kind == "layer_norm"
                centred = read[0] - read[0].mean(1, keepdims=True)
                value = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5) * own["weight"] + own["bias"]
        values.append({"none": value, "relu": np.maximum(value, 0), "tanh": np.tanh(value)}[layer["activation"]])
    return {name: values[index] for name, index in network["outputs"].items()}


@pytest.mark.parametrize("precision, tolerance", [("fp32", 1e-4), ("fp16", 0.01), ("int8", 0.1)])
@pytest.mark.parametrize("run", ["alphazero-run-v1", "muzero-run-v1"])
def test_alphazero_and_muzero_export_their_networks(run, precision, tolerance):
    def compare(actual, expected):
        for name, value in actual.items():
            wanted = expected[name.removeprefix("next_")]
            assert np.linalg.norm(value - wanted) <= tolerance * np.linalg.norm(wanted), name

    arrays = load_file(FIXTURES / run / "policy.safetensors")
    with safe_open(FIXTURES / run / "policy.safetensors", "np") as file:
        described = json.loads(file.metadata()["policy"])
    files = deploy.export(FIXTURES / run, "net.onnx", precision=precision).files
    assert [file.name for file in files] == ["net.onnx", "net.dynamics.onnx"][: 1 + ("model" in described)]
    shapes = [
        {each.name: each.type.tensor_type.shape.dim[-1].dim_value for each in checked(file).graph.input}
        for file in files
    ]
    random = np.random.default_rng(0)
    inputs = {name: random.random((50, size)) < 0.2 for name, size in shapes[0].items()}
    if "mask" in inputs:
        inputs["mask"][:, 3] = True
    else:
        inputs["observation"] = random.integers(0, 16, (50, 1))  # FrozenLake's cells.
    outputs = deploy.OnnxRunner(files[0]).run(**inputs)
    legal = np.where(inputs.get("mask", True), outputs["policy"], -np.inf)
    np.testing.assert_equal(outputs.pop("action"), legal.argmax(1))
    assert "value" in outputs
    compare(outputs, forward(described["network"], arrays, inputs["observation"].astype(np.float32)))
    if "model" in described:
        step = {"latent": outputs["latent"], "event": random.integers(0, legal.shape[1], 50)}
        if "code" in shapes[1]:
            step["code"] = np.zeros((50, shapes[1]["code"]))
        expected = forward(described["model"]["dynamics"], arrays, np.column_stack(list(step.values())))
        compare(deploy.OnnxRunner(files[1]).run(**step), expected)


def test_bad_input_and_a_missing_provider_are_errors():
    deploy.export(FIXTURES / "run-v1", "graph.onnx")
    Path("cut.onnx").write_bytes(Path("graph.onnx").read_bytes()[:500])
    runner = deploy.OnnxRunner("graph.onnx", batch=(4, 8))
    for call, message in (
        (lambda: deploy.OnnxRunner("graph.onnx", "tensorrt"), "no provider TensorrtExecutionProvider"),
        (lambda: deploy.OnnxRunner("graph.onnx", batch=(8, 4)), "batch takes"),
        (lambda: deploy.OnnxRunner("cut.onnx"), "cannot run cut.onnx"),
        (lambda: runner.act([0, 0, 0]), r"shape \(3,\), not \(4,\)"),
        (lambda: runner.act([0, 0, np.nan, 0]), "not finite"),
        (lambda: runner.act([0, 0, 0, 0], [1, 1]), "takes observation, but got"),
        (lambda: deploy.export(FIXTURES / "proof-run-v1", "proof.onnx"), "actions that its env lists"),
    ):
        with pytest.raises(rollick.InputError, match=message):
            call()
    assert runner.act([[0, 0, 0.1, 1], [0, 0, -0.1, -1]] * 5).tolist() == [1, 0] * 5


@pytest.mark.parametrize("starts", [True, False])
def test_tensorrt_gets_its_options_and_never_falls_back(monkeypatch, starts):
    """Uses a mock ONNX Runtime that offers TensorRT but runs on the CPU."""
    asked, batches = [], []

    class Session(onnxruntime.InferenceSession):
        def __init__(self, path, options, providers, **more):
            super().__init__(path, options, ["CPUExecutionProvider"], **more)
            asked.append(providers[0])

        def get_providers(self):
            return ["TensorrtExecutionProvider"] * starts + ["CPUExecutionProvider"]

        def run(self, names, feed):
            batches.append(len(feed["mask"]))
            return super().run(names, feed)

    deploy.export(FIXTURES / "alphazero-run-v1", "graph.onnx", precision="int8")
    stand_in = types.SimpleNamespace(
        InferenceSession=Session,
        SessionOptions=onnxruntime.SessionOptions,
        get_available_providers=lambda: ["TensorrtExecutionProvider"],
    )
    monkeypatch.setitem(sys.modules, "onnxruntime", stand_in)
    if not starts:
        with pytest.raises(rollick.InputError, match="could not start"):
            deploy.OnnxRunner("graph.onnx", "tensorrt")
        return
    deploy.OnnxRunner("graph.onnx", "tensorrt", workspace=5000, engine_cache="engines", warm_up=2)
    size = onnx.load("graph.onnx").graph.input[0].type.tensor_type.shape.dim[1].dim_value
    first_prefix = asked[-1][1].pop("trt_engine_cache_prefix")
    assert asked[-1][1] == {
        "trt_max_workspace_size": 5000,
        "trt_profile_min_shapes": f"observation:1x{size},mask:1x9",
        "trt_profile_opt_shapes": f"observation:1x{size},mask:1x9",
        "trt_profile_max_shapes": f"observation:32x{size},mask:32x9",
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": "engines",
    }
    assert batches == [1, 32, 1, 32]

    retrained = onnx.load("graph.onnx")
    weights = max(retrained.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    weights.raw_data = bytes(len(weights.raw_data))
    onnx.save(retrained, "graph.onnx")
    deploy.OnnxRunner("graph.onnx", "tensorrt", engine_cache="engines")
    assert asked[-1][1]["trt_engine_cache_prefix"] != first_prefix
