"""Another system's build learns, and shares its files with this machine's. `scripts/test --ports` runs this."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

FIXTURES = Path(__file__).parents[1] / "fixtures"
BRIEF = "network.hidden=[16] eval.episodes=1 run.precision=fp32 run.schedule_steps=1e6"
SEARCH = "search.simulations=4 eval.simulations=2 search.precision=fp32"
RUNS = {
    "ppo": f"ppo pendulum ppo.envs=8 ppo.horizon=32 ppo.minibatch=128 ppo.epochs=2 {BRIEF}",
    "ppo on a game": f"ppo azul ppo.envs=8 ppo.horizon=32 ppo.minibatch=128 ppo.epochs=1 {BRIEF}",
    "ppo on proofs": f"ppo proof ppo.envs=8 ppo.horizon=16 ppo.minibatch=128 ppo.epochs=1 {BRIEF}",
    "sac": f"sac pendulum {BRIEF}",
    "dqn": f"dqn cartpole {BRIEF}",
    "alphazero": f"alphazero connect-four alphazero.games=8 alphazero.minibatch=64 {SEARCH} {BRIEF}",
    "muzero": f"muzero narde muzero.envs=8 muzero.horizon=16 muzero.minibatch=32 {SEARCH} {BRIEF}",
    "q-learning": "q-learning lake run.schedule_steps=1e6",
}


def test_it_solves_cartpole_and_the_policy_does_here_too(ported, native):
    assert ported.json("train ppo cartpole --out run")["best_return"] > 475
    assert native.json("eval run/best.safetensors --episodes 20")["mean_return"] > 475


def test_its_threads_and_pauses_change_nothing(ported, small):
    ported.run(f"{small} --steps 2048 --threads 1 --out whole")
    ported.run(f"{small} --steps 1024 --threads 2 --out paused")
    ported.run("resume paused --steps 2048")
    assert ported.outcome("paused")[1][0] == ported.outcome("whole")[1][0]


def test_it_plays_a_released_policy(ported):
    assert ported.json("eval --episodes 5", FIXTURES / "run-v1")["mean_return"] == 500


@pytest.mark.parametrize("direction", ["from it", "to it"])
@pytest.mark.parametrize("name", RUNS)
def test_a_run_goes_on_on_the_other_system_as_it_would_have_on_its_own(ported, native, name, direction):
    first, second = (ported, native) if direction == "from it" else (native, ported)
    steps = first.json(f"train {RUNS[name]} --steps 1500 --out stays")["steps"]
    shutil.copytree(first.folder / "stays", first.folder / "moves")
    at_home = first.json(f"resume stays --steps {steps + 1}")
    done = second.run(f"resume moves --steps {steps + 1}")
    assert f"from step {steps:,}" in done.stderr
    assert second.metrics("moves")[-1]["step"] == at_home["steps"] > steps
    stayed, moved = (load_file(first.folder / run / "policy.safetensors") for run in ("stays", "moves"))
    assert stayed.keys() == moved.keys()
    for key, array in stayed.items():  # Instruction sets and maths libraries round differently.
        np.testing.assert_allclose(moved[key], array, atol=5e-3, rtol=1e-3, err_msg=key)
