import os
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file


@pytest.fixture
def stored(rollick, repository):
    return shutil.copytree(repository / "tests/fixtures", rollick.folder / "stored")


def test_smaller_files_play_as_well_and_safetensors_reads_them(rollick):
    rollick.run("train ppo cartpole network.hidden=[128,128] ppo.learning_rate=1e-3 --out run")
    whole = load_file(rollick.folder / "run/policy.safetensors")
    for precision, kind, share in (("fp16", np.float16, 0.56), ("int8", np.int8, 0.34)):
        result = rollick.json(f"export run --format rollick --precision {precision} --out made/{precision}")
        assert result["visited"] and result["agreement"] > 0.97
        assert (
            result["bytes"] == (rollick.folder / "made" / precision).stat().st_size < share * result["original_bytes"]
        )
        assert rollick.json(f"eval made/{precision}")["mean_return"] > 0.98 * rollick.json("eval run")["mean_return"]
        arrays = load_file(rollick.folder / "made" / precision)
        assert arrays["policy.weight"].dtype == kind
        for name, expected in whole.items():
            step = arrays.get(f"{name}.scale")
            np.testing.assert_allclose(
                arrays[name] * (1 if step is None else step), expected, 1e-3, 1e-7 if step is None else step.max() / 2
            )


def test_agreement_falls_when_rounding_matters(rollick, stored):
    """Tic-tac-toe has many moves of near-equal worth."""
    half, byte = (
        rollick.json(f"export stored/alphazero-run-v1 --precision {each} --out a")["agreement"]
        for each in ("fp16", "int8")
    )
    assert 0.9 < byte < half <= 1


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_search_plays_from_a_version_1_file(rollick, stored, precision):
    result = rollick.json(f"match tic-tac-toe stored/{precision}-v1.safetensors mcts:200 --games 40")
    assert result["losses"] == 0


@pytest.mark.parametrize("run", ["muzero-run-v1", "proof-run-v1", "layers-run-v1"])
def test_other_kinds_of_policy_keep_their_return_in_int8(rollick, stored, run):
    assert rollick.json(f"export stored/{run} --precision int8 --out small")["agreement"] > 0.9
    before, after = (rollick.json(f"eval {each} --episodes 50")["mean_return"] for each in (f"stored/{run}", "small"))
    assert after == pytest.approx(before, rel=0.15, abs=0.1)


def test_without_its_env_it_compares_on_random_observations(rollick, command):
    command.run("train ppo gym:CartPole-v1 --steps 1 eval.episodes=0 --out run")
    done = rollick.run("export run --precision int8 --out graph.onnx")
    assert "random observations stand in" in done.stderr
    assert "random states" in done.stdout


def test_bad_requests_write_nothing(rollick, stored):
    os.mkfifo(rollick.folder / "pipe")
    before = rollick.files(".")
    for words, expected in (
        ("run-v1 --out stored/run-v1/policy.safetensors", "would replace"),
        ("run-v1 --out stored/q-run-v1/best.safetensors", "would replace"),
        ("int8-v1.safetensors --out stored/int8-v1.safetensors", "would replace"),
        ("run-v1 --out stored", "is a folder"),
        ("run-v1 --out pipe", "not a plain file"),
        ("run-v1 --out stored/narde-turns.tsv/a", "narde-turns.tsv"),
        ("run-v1 --out a --format tflite", "onnx or rollick"),
        ("run-v1 --out a --precision int4", "fp32, fp16 or int8"),
        ("run-v1 --out a --env pendulum", "observes"),
        ("run-v1", "--out is required"),
        ("q-run-v1 --out a --precision int8", "stays fp32"),
        ("proof-run-v1 --out a.onnx", "actions that its env lists"),
    ):
        assert expected in rollick.refuses(f"export stored/{words}")
    assert rollick.files(".") == before
